//! Reads of a state: as it is, as it was, or as it will be.

use super::field::{self, Scalar};
use super::query::{Best, Page, Plan, Query};
use super::row::{Key, Row};
use super::schema::Entity;
use super::table::Table;
use super::writes::{Layer, Writes};
use super::{State, cell};
use crate::error::{Code, Result};
use crate::runtime::Pace;
use crate::value::{Integer, JsonSink, NUMBER_BITS};
use alloy_primitives::aliases::U320;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Sum,
    Min,
    Max,
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    state: &'a State,
    /// The journal from this block on counts as undone.
    before: u64,
    pending: &'a [&'a Writes],
}

/// A view whose reads report to a pace, and so may take many turns.
#[derive(Clone, Copy)]
pub struct PacedView<'a> {
    view: View<'a>,
    pace: &'a Pace,
}

/// An entity's table under layers of writes, of which later ones win.
struct Stack<'a> {
    entity: &'a Entity,
    base: &'a Table,
    /// The layers that are kept between reads, and then the last pending one.
    kept: [Option<Rc<Layer>>; 2],
    last: Option<&'a Layer>,
    pace: &'a Pace,
}

impl State {
    pub fn view(&self) -> View<'_> {
        self.view_with(&[])
    }

    /// As it was before block `next`. None if that is below the floor.
    pub fn view_before(&self, next: u64) -> Option<View<'_>> {
        (next >= self.floor).then_some(View { state: self, before: next, pending: &[] })
    }

    /// As it will be once `pending` is applied, in order.
    pub fn view_with<'a>(&'a self, pending: &'a [&'a Writes]) -> View<'a> {
        View { state: self, before: u64::MAX, pending }
    }
}

/// Each read is that of [`PacedView`], done in one go.
impl<'a> View<'a> {
    pub fn paced(self, pace: &'a Pace) -> PacedView<'a> {
        PacedView { view: self, pace }
    }

    pub fn get(&self, id: usize, key: &Key) -> Option<Row> {
        match self.before {
            u64::MAX => self.latest(id, key),
            _ => Pace::unbroken(async |pace| self.paced(pace).get(id, key).await),
        }
    }

    pub fn list(&self, query: &Query) -> Result<Page> {
        Pace::unbroken(async |pace| self.paced(pace).list(query).await)
    }

    pub fn first(&self, query: &Query, wanted: usize) -> (Vec<Row>, usize) {
        Pace::unbroken(async |pace| self.paced(pace).first(query, wanted).await)
    }

    pub fn count(&self, query: &Query) -> usize {
        Pace::unbroken(async |pace| self.paced(pace).count(query).await)
    }

    pub fn aggregate(&self, query: &Query, kind: Aggregate, name: &str) -> Result<String> {
        Pace::unbroken(async |pace| self.paced(pace).aggregate(query, kind, name).await)
    }

    /// The row with nothing undone.
    fn latest(&self, id: usize, Key(key): &Key) -> Option<Row> {
        let entity = &self.state.schema.entities()[id];
        let written = self.pending.iter().rev().find_map(|writes| writes.layer(id)?.get(entity, key));
        written.unwrap_or_else(|| self.state.tables[id].get(entity, key)).cloned()
    }
}

impl PacedView<'_> {
    pub async fn get(&self, id: usize, key: &Key) -> Option<Row> {
        for commit in self.view.state.journal(self.view.before) {
            for change in commit.changes_to(id) {
                if cell::compare(change.row().bytes(), &key.0).is_eq() {
                    return change.before.clone();
                }
                self.pace.step(Row::VISIT_WORK).await;
            }
            self.pace.step(1).await;
        }
        self.pace.count(Row::SEEK_WORK);
        self.view.latest(id, key)
    }

    pub async fn list(&self, query: &Query) -> Result<Page> {
        query.page(self.first(query, query.page_size() + 1).await.0)
    }

    /// The first `wanted` rows of a query, whatever its limit, and how many rows were looked at to find them.
    pub async fn first(&self, query: &Query, wanted: usize) -> (Vec<Row>, usize) {
        let (pace, stack) = (self.pace, self.stack(query.entity()).await);
        let (mut best, mut seen) = (Best::new(query, wanted), 0);
        for (depth, table) in stack.tables().enumerate() {
            let plan = Plan::new(stack.entity, table, query, Some(wanted), pace).await;
            for (walk, scan) in plan.walks() {
                for row in walk {
                    seen += 1;
                    pace.step(Row::VISIT_WORK).await;
                    if best.is_out_of_reach(row, scan.sorted) {
                        break;
                    }
                    let is_candidate = scan.accepts(row, pace) && query.is_past_cursor(row);
                    if is_candidate && best.offer(row, &|| !stack.hides(depth, row)) {
                        best.trim(pace).await;
                    }
                }
            }
        }
        (best.finish(pace).await, seen)
    }

    /// Of all rows that match `where`.
    pub async fn count(&self, query: &Query) -> usize {
        let (pace, stack) = (self.pace, self.stack(query.entity()).await);
        let mut count = 0;
        if query.has_filter() {
            let plan = Plan::new(stack.entity, stack.base, query, None, pace).await;
            match plan.known_count(pace) {
                Some(known) => count = known,
                None => self.each_match(&plan, &mut |_| count += 1).await,
            }
        } else {
            count = stack.base.by_key().len();
        }
        let matches = |row: Option<&Row>| usize::from(row.is_some_and(|row| query.test(row, pace)));
        for (depth, layer) in stack.layers().enumerate() {
            for (key, row) in layer.writes(stack.entity) {
                if !stack.hides_key(depth + 1, key) {
                    count = count + matches(row) - matches(stack.base.get(stack.entity, key));
                }
                pace.step(Row::SEEK_WORK).await;
            }
        }
        count
    }

    /// As tagged JSON. Absent values are left out, and the least or greatest of nothing is null.
    pub async fn aggregate(&self, query: &Query, kind: Aggregate, name: &str) -> Result<String> {
        let entity = &self.view.state.schema.entities()[query.entity()];
        let field = field::find(&entity.fields, name, Code::InvalidQuery).map_err(|error| error.at(&entity.name))?;
        let ty = entity.fields[field].ty;
        match (kind, ty.scalar) {
            (Aggregate::Min | Aggregate::Max, scalar) if scalar != Scalar::Json => {
                let (rows, _) = self.first(&query.ranked_by(entity, field, kind == Aggregate::Max), 1).await;
                Ok(JsonSink::render(|sink| match rows.first() {
                    Some(row) => cell::emit(ty, entity.layout.cell(row, field), sink),
                    None => sink.null(),
                }))
            }
            (Aggregate::Sum, Scalar::Float) if !ty.list => {
                let mut sum = 0.0;
                self.each_value(query, field, &mut |cell| sum += cell::float(cell)).await;
                Ok(JsonSink::render(|sink| sink.number(sum)))
            }
            (Aggregate::Sum, Scalar::Integer { bits, .. }) if !ty.list => {
                let mut sums = [U320::ZERO; 2];
                self.each_value(query, field, &mut |cell| {
                    let Integer { negative, magnitude } = cell::integer(cell);
                    sums[usize::from(negative)] += U320::from(magnitude);
                })
                .await;
                let (sign, sum) = (if sums[1] > sums[0] { "-" } else { "" }, sums[0].abs_diff(sums[1]));
                let number = usize::from(bits) <= NUMBER_BITS && sum.bit_len() <= 53;
                Ok(if number { format!("{sign}{sum}") } else { format!(r#"{{"$bigint":"{sign}{sum}"}}"#) })
            }
            _ => Err(Code::InvalidQuery
                .error(format!("{}.{name} is of type {ty}. Name an integer or float64 field.", entity.name))),
        }
    }

    /// The field's value in every row that matches `where` and has one, in no set order.
    async fn each_value(&self, query: &Query, field: usize, visit: &mut dyn FnMut(&[u8])) {
        let (pace, stack) = (self.pace, self.stack(query.entity()).await);
        let layout = &stack.entity.layout;
        for (depth, table) in stack.tables().enumerate() {
            let visit = &mut |row: &Row| {
                let value = cell::present(layout.ty(field), layout.counted_cell(row, field, pace));
                value.filter(|_| !stack.hides(depth, row)).into_iter().for_each(&mut *visit);
            };
            self.each_match(&Plan::new(stack.entity, table, query, None, pace).await, visit).await;
        }
    }

    async fn each_match(&self, plan: &Plan<'_>, visit: &mut dyn FnMut(&Row)) {
        for (walk, scan) in plan.walks() {
            for row in walk {
                if scan.accepts(row, self.pace) {
                    visit(row);
                }
                self.pace.step(Row::VISIT_WORK).await;
            }
        }
    }

    async fn stack(&self, id: usize) -> Stack<'_> {
        let View { state, before, pending } = self.view;
        let entity = &state.schema.entities()[id];
        let past = state.past(id, before, self.pace).await;
        let (last, earlier) = pending.split_last().unzip();
        let merged = state.overlays.borrow_mut().merged(entity, id, earlier.unwrap_or_default());
        let last = last.and_then(|writes| writes.layer(id));
        Stack { entity, base: &state.tables[id], kept: [past, merged], last, pace: self.pace }
    }
}

impl Stack<'_> {
    fn layers(&self) -> impl Iterator<Item = &Layer> {
        [self.kept[0].as_deref(), self.kept[1].as_deref(), self.last].into_iter().flatten()
    }

    /// From the bottom up. A table's place among them is its depth.
    fn tables(&self) -> impl Iterator<Item = &Table> {
        std::iter::once(self.base).chain(self.layers().map(|layer| &layer.puts))
    }

    /// Whether a layer above the table at `depth` writes the row's key.
    fn hides(&self, depth: usize, row: &Row) -> bool {
        self.layers().nth(depth).is_some() && self.hides_key(depth, self.entity.key_bytes(row))
    }

    fn hides_key(&self, depth: usize, key: &[u8]) -> bool {
        self.pace.count(Row::SEEK_WORK);
        self.layers().skip(depth).any(|layer| layer.get(self.entity, key).is_some())
    }
}
