//! Reads of a state: as it is, as it was, or as it will be.

use super::field::{self, Scalar};
use super::query::{Best, Page, Plan, Query};
use super::row::{Key, Row};
use super::schema::Entity;
use super::table::Table;
use super::writes::{Layer, Writes};
use super::{State, cell};
use crate::error::{Code, Result};
use crate::value::{Integer, JsonSink, NUMBER_BITS};
use alloy_primitives::aliases::U320;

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

/// An entity's table under layers of writes, of which later ones win.
struct Stack<'a> {
    entity: &'a Entity,
    base: &'a Table,
    layers: &'a [&'a Layer],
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

impl View<'_> {
    pub fn get(&self, id: usize, Key(key): &Key) -> Option<Row> {
        let entity = &self.state.schema.entities()[id];
        if let Some(written) = self.pending.iter().rev().find_map(|writes| writes.layer(id)?.get(entity, key)) {
            return written.cloned();
        }
        let mut undone = self.state.journal(self.before).flat_map(|commit| commit.changes_to(id));
        match undone.find(|change| cell::compare(change.row().bytes(), key).is_eq()) {
            Some(change) => change.before.clone(),
            None => self.state.tables[id].get(entity, key).cloned(),
        }
    }

    pub fn list(&self, query: &Query) -> Result<Page> {
        query.page(self.first(query, query.page_size() + 1).0)
    }

    /// The first `wanted` rows of a query, whatever its limit, and how many rows were looked at to find them.
    pub fn first(&self, query: &Query, wanted: usize) -> (Vec<Row>, usize) {
        let mut best = Best::new(query, wanted);
        let mut seen = 0;
        self.with_stack(query.entity(), &mut |stack| {
            for (table, above) in stack.tables() {
                Plan::new(stack.entity, table, query, Some(wanted)).run(&mut |row, scan| {
                    seen += 1;
                    if best.is_out_of_reach(row, scan.sorted) {
                        return false;
                    }
                    if scan.accepts(row) && query.is_past_cursor(row) {
                        best.offer(row, &|| !stack.hides(above, stack.entity.key_bytes(row)));
                    }
                    true
                });
            }
        });
        (best.finish(), seen)
    }

    /// Of all rows that match `where`.
    pub fn count(&self, query: &Query) -> usize {
        let mut count = 0;
        self.with_stack(query.entity(), &mut |stack| {
            let matches = |row: Option<&Row>| usize::from(row.is_some_and(|row| query.matches(row)));
            count = match query.has_filter() {
                true => Plan::new(stack.entity, stack.base, query, None).count(),
                false => stack.base.by_key().len(),
            };
            for (depth, layer) in stack.layers.iter().enumerate() {
                for (key, row) in layer.writes(stack.entity) {
                    if !stack.hides(&stack.layers[depth + 1..], key) {
                        count = count + matches(row) - matches(stack.base.get(stack.entity, key));
                    }
                }
            }
        });
        count
    }

    /// As tagged JSON. Absent values are left out, and the least or greatest of nothing is null.
    pub fn aggregate(&self, query: &Query, kind: Aggregate, name: &str) -> Result<String> {
        let entity = &self.state.schema.entities()[query.entity()];
        let field = field::find(&entity.fields, name, Code::InvalidQuery).map_err(|error| error.at(&entity.name))?;
        let ty = entity.fields[field].ty;
        let values = |add: &mut dyn FnMut(&[u8])| {
            self.each(query, &mut |row| {
                cell::present(ty, entity.layout.cell(row, field)).into_iter().for_each(&mut *add)
            })
        };
        match (kind, ty.scalar) {
            (Aggregate::Min | Aggregate::Max, scalar) if scalar != Scalar::Json => {
                let (rows, _) = self.first(&query.ranked_by(entity, field, kind == Aggregate::Max), 1);
                Ok(JsonSink::render(|sink| match rows.first() {
                    Some(row) => cell::emit(ty, entity.layout.cell(row, field), sink),
                    None => sink.null(),
                }))
            }
            (Aggregate::Sum, Scalar::Float) if !ty.list => {
                let mut sum = 0.0;
                values(&mut |cell| sum += cell::float(cell));
                Ok(JsonSink::render(|sink| sink.number(sum)))
            }
            (Aggregate::Sum, Scalar::Integer { bits, .. }) if !ty.list => {
                let mut sums = [U320::ZERO; 2];
                values(&mut |cell| {
                    let Integer { negative, magnitude } = cell::integer(cell);
                    sums[usize::from(negative)] += U320::from(magnitude);
                });
                let (sign, sum) = (if sums[1] > sums[0] { "-" } else { "" }, sums[0].abs_diff(sums[1]));
                let number = usize::from(bits) <= NUMBER_BITS && sum.bit_len() <= 53;
                Ok(if number { format!("{sign}{sum}") } else { format!(r#"{{"$bigint":"{sign}{sum}"}}"#) })
            }
            _ => Err(Code::InvalidQuery
                .error(format!("{}.{name} is of type {ty}. Name an integer or float64 field.", entity.name))),
        }
    }

    /// Every row that matches `where`, in no set order.
    fn each(&self, query: &Query, visit: &mut dyn FnMut(&Row)) {
        self.with_stack(query.entity(), &mut |stack| {
            for (table, above) in stack.tables() {
                Plan::new(stack.entity, table, query, None).run(&mut |row, scan| {
                    if scan.accepts(row) && (above.is_empty() || !stack.hides(above, stack.entity.key_bytes(row))) {
                        visit(row);
                    }
                    true
                });
            }
        });
    }

    fn with_stack(&self, id: usize, read: &mut dyn FnMut(&Stack)) {
        let entity = &self.state.schema.entities()[id];
        let overlays = &self.state.overlays;
        let past = overlays.borrow_mut().past(self.state, id, self.before);
        let (last, earlier) = self.pending.split_last().unzip();
        let merged = overlays.borrow_mut().merged(entity, id, earlier.unwrap_or_default());
        let layers = [past.as_deref(), merged.as_deref(), last.and_then(|writes| writes.layer(id))];
        let layers: Vec<&Layer> = layers.into_iter().flatten().collect();
        read(&Stack { entity, base: &self.state.tables[id], layers: &layers });
    }
}

impl Stack<'_> {
    /// Each table, with the layers above it.
    fn tables(&self) -> impl Iterator<Item = (&Table, &[&Layer])> {
        let tables = std::iter::once(self.base).chain(self.layers.iter().map(|layer| &layer.puts));
        tables.enumerate().map(|(depth, table)| (table, &self.layers[depth..]))
    }

    fn hides(&self, above: &[&Layer], key: &[u8]) -> bool {
        above.iter().any(|layer| layer.get(self.entity, key).is_some())
    }
}
