//! The reads that a view answers.

use super::overlays::OverlayCache;
use super::stack::LayerStack;
use crate::error::{Code, Result};
use crate::runtime::WorkBudget;
use crate::state::encoding::{Column, Key, Row, Scalar, cell, field};
use crate::state::journal::Journal;
use crate::state::query::{Demand, Page, Query, QueryPlan, TopRows};
use crate::state::table::Tables;
use crate::state::writes::Writes;
use crate::value::{Integer, JsonSink, NUMBER_BITS};
use alloy_primitives::aliases::U320;

/// No block has this number, so a view before it has nothing undone.
const AFTER_ALL_BLOCKS: u64 = u64::MAX;

/// A value that sums up one field of all matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Sum,
    Min,
    Max,
}

/// The first rows of a query.
pub struct FirstRows {
    pub rows: Vec<Row>,
    /// How many rows were looked at to find them.
    pub visited: usize,
}

/// A state as of some moment. Its reads are those of [`BudgetedView`], each done without a pause.
#[derive(Clone, Copy)]
pub struct View<'a> {
    tables: &'a Tables,
    journal: &'a Journal,
    overlays: &'a OverlayCache,
    /// The journal from this block on counts as undone.
    before: u64,
    /// These count as applied, in order.
    pending: &'a [&'a Writes],
}

/// A view whose reads count their work against a budget, and so may take many turns.
#[derive(Clone, Copy)]
pub struct BudgetedView<'a> {
    view: View<'a>,
    budget: &'a WorkBudget,
}

impl<'a> View<'a> {
    pub(in crate::state) fn new(tables: &'a Tables, journal: &'a Journal, overlays: &'a OverlayCache) -> Self {
        Self { tables, journal, overlays, before: AFTER_ALL_BLOCKS, pending: &[] }
    }

    pub(in crate::state) fn before(self, block: u64) -> Self {
        Self { before: block, ..self }
    }

    pub(in crate::state) fn with(self, pending: &'a [&'a Writes]) -> Self {
        Self { pending, ..self }
    }

    pub fn with_budget(self, budget: &'a WorkBudget) -> BudgetedView<'a> {
        BudgetedView { view: self, budget }
    }

    pub fn get(&self, id: usize, key: &Key) -> Option<Row> {
        match self.before {
            // Handlers ask this very often, so it is spared the making of a future.
            AFTER_ALL_BLOCKS => self.get_latest(id, key),
            _ => WorkBudget::run_without_pause(async |budget| self.with_budget(budget).get(id, key).await),
        }
    }

    pub fn list(&self, query: &Query) -> Result<Page> {
        WorkBudget::run_without_pause(async |budget| self.with_budget(budget).list(query).await)
    }

    pub fn first_rows(&self, query: &Query, count: usize) -> FirstRows {
        WorkBudget::run_without_pause(async |budget| self.with_budget(budget).first_rows(query, count).await)
    }

    pub fn count(&self, query: &Query) -> usize {
        WorkBudget::run_without_pause(async |budget| self.with_budget(budget).count(query).await)
    }

    pub fn aggregate(&self, query: &Query, kind: Aggregate, field_name: &str) -> Result<String> {
        WorkBudget::run_without_pause(async |budget| self.with_budget(budget).aggregate(query, kind, field_name).await)
    }

    /// The row with this key, with the pending writes applied and nothing undone.
    fn get_latest(&self, id: usize, key: &Key) -> Option<Row> {
        let entity = self.tables.entity(id);
        let last_write = self.pending.iter().rev().find_map(|writes| writes.layer(id)?.get(entity, key.bytes()));
        match last_write {
            Some(write) => write.row(),
            None => self.tables.get(id, key.bytes()),
        }
        .cloned()
    }
}

impl BudgetedView<'_> {
    /// The row with this key, of the entity with this id.
    pub async fn get(&self, id: usize, key: &Key) -> Option<Row> {
        // If an undone block changed the key, the oldest such change says what it held.
        for commit in self.view.journal.since(self.view.before) {
            for change in commit.changes_to(id) {
                // A row starts with its key, and `compare` stops at the end of the shorter slice.
                if cell::compare(change.row().bytes(), key.bytes()).is_eq() {
                    return change.before.clone();
                }
                self.budget.step(Row::VISIT_WORK).await;
            }
            self.budget.step(1).await;
        }
        self.budget.count(Row::SEEK_WORK);
        self.view.get_latest(id, key)
    }

    /// One page of a query.
    pub async fn list(&self, query: &Query) -> Result<Page> {
        // One row more than fits shows whether there is a next page.
        query.page(self.first_rows(query, query.page_size() + 1).await.rows)
    }

    /// The first `count` rows of a query after its cursor, whatever its limit.
    pub async fn first_rows(&self, query: &Query, count: usize) -> FirstRows {
        let (budget, stack) = (self.budget, self.stack(query.entity()).await);
        let (mut top, mut visited) = (TopRows::new(query, count), 0);
        for (level, table) in stack.tables().enumerate() {
            let plan = QueryPlan::new(stack.entity, table, query, Demand::First(count), budget).await;
            for (walk, scan) in plan.walks() {
                for row in walk {
                    visited += 1;
                    budget.step(Row::VISIT_WORK).await;
                    if top.can_stop_at(row, scan.sorted_columns()) {
                        break;
                    }
                    if scan.accepts(row, budget) && query.is_past_cursor(row) {
                        top.offer(row, &|| !stack.hides(level, row, budget));
                        if top.needs_trim() {
                            top.trim(budget).await;
                        }
                    }
                }
            }
        }
        FirstRows { rows: top.finish(budget).await, visited }
    }

    /// How many rows match `where`.
    pub async fn count(&self, query: &Query) -> usize {
        // The table alone is counted first, which often needs no look at any row.
        let (budget, stack) = (self.budget, self.stack(query.entity()).await);
        let mut count = 0;
        if query.has_where() {
            let plan = QueryPlan::new(stack.entity, stack.base, query, Demand::All, budget).await;
            match plan.known_count(budget) {
                Some(known) => count = known,
                None => self.each_match(&plan, &mut |_| count += 1).await,
            }
        } else {
            count = stack.base.by_key().len();
        }
        // Then each key that a layer writes corrects the count once, by its highest write.
        let one_if_match = |row: Option<&Row>| usize::from(row.is_some_and(|row| query.matches_counted(row, budget)));
        for (index, layer) in stack.layers().enumerate() {
            for (key, row) in layer.writes(stack.entity) {
                if !stack.hides_key(index + 1, key, budget) {
                    count = count + one_if_match(row) - one_if_match(stack.base.get(stack.entity, key));
                }
                budget.step(Row::SEEK_WORK).await;
            }
        }
        count
    }

    /// An aggregate of the rows that match `where`, as tagged JSON. Absent values are left out, and the least or the
    /// greatest of no values is null.
    pub async fn aggregate(&self, query: &Query, kind: Aggregate, field_name: &str) -> Result<String> {
        let entity = self.view.tables.entity(query.entity());
        let field = field::find(&entity.fields, field_name, Code::InvalidQuery)
            .map_err(|error| error.at(&entity.name).with_entity(&entity.name))?;
        let ty = entity.fields[field].ty;
        match (kind, ty.scalar) {
            (Aggregate::Min | Aggregate::Max, scalar) if scalar != Scalar::Json => {
                let column = Column { field, descending: kind == Aggregate::Max };
                let extreme = self.first_rows(&query.for_extreme(entity, column), 1).await;
                Ok(JsonSink::render(|sink| match extreme.rows.first() {
                    Some(row) => cell::emit(ty, entity.cell(row, field), sink),
                    None => sink.null(),
                }))
            }
            (Aggregate::Sum, Scalar::Float) if !ty.list => {
                let mut sum = 0.0;
                self.each_value(query, field, &mut |cell| sum += cell::float(cell)).await;
                Ok(JsonSink::render(|sink| sink.number(sum)))
            }
            (Aggregate::Sum, Scalar::Integer { bits, .. }) if !ty.list => {
                let mut sum = IntegerSum::default();
                self.each_value(query, field, &mut |cell| sum.add(cell::integer(cell))).await;
                Ok(sum.to_json(bits.into()))
            }
            _ => {
                let message =
                    format!("{}.{field_name} is of type {ty}. Name an integer or float64 field.", entity.name);
                Err(Code::InvalidQuery.error(message).with_entity(&entity.name))
            }
        }
    }

    /// Visits the field's value in every row that matches `where` and has one, in no set order.
    async fn each_value(&self, query: &Query, field: usize, visit: &mut dyn FnMut(&[u8])) {
        let (budget, stack) = (self.budget, self.stack(query.entity()).await);
        let layout = stack.entity.layout();
        for (level, table) in stack.tables().enumerate() {
            let visit_row = &mut |row: &Row| {
                if let Some(value) = cell::present(layout.ty(field), layout.counted_cell(row, field, budget))
                    && !stack.hides(level, row, budget)
                {
                    visit(value);
                }
            };
            self.each_match(&QueryPlan::new(stack.entity, table, query, Demand::All, budget).await, visit_row).await;
        }
    }

    /// Visits the matches in one table, whether or not a layer hides them.
    async fn each_match(&self, plan: &QueryPlan<'_>, visit: &mut dyn FnMut(&Row)) {
        for (walk, scan) in plan.walks() {
            for row in walk {
                if scan.accepts(row, self.budget) {
                    visit(row);
                }
                self.budget.step(Row::VISIT_WORK).await;
            }
        }
    }

    async fn stack(&self, id: usize) -> LayerStack<'_> {
        let View { tables, journal, overlays, before, pending } = self.view;
        let entity = tables.entity(id);
        let undo = overlays.undo_layer(journal, entity, id, before, self.budget).await;
        let (earlier_writes, last_writes) = match pending {
            [earlier @ .., last] => (overlays.merged_layer(entity, id, earlier), last.layer(id)),
            [] => (None, None),
        };
        LayerStack { entity, base: tables.table(id), undo, earlier_writes, last_writes }
    }
}

/// An exact sum of 256-bit integers. The 64 further bits have room for the carries of any number of rows.
#[derive(Default)]
struct IntegerSum {
    positive: U320,
    /// The magnitudes of the negative values.
    negative: U320,
}

impl IntegerSum {
    #[inline]
    fn add(&mut self, value: Integer) {
        let sum = if value.negative { &mut self.negative } else { &mut self.positive };
        *sum += U320::from(value.magnitude);
    }

    /// A number if the field's values are numbers and the sum is a safe integer, and otherwise a bigint.
    fn to_json(&self, field_bits: usize) -> String {
        let sign = if self.negative > self.positive { "-" } else { "" };
        let magnitude = self.positive.abs_diff(self.negative);
        let is_number = field_bits <= NUMBER_BITS && magnitude.bit_len() <= f64::MANTISSA_DIGITS as usize;
        if is_number { format!("{sign}{magnitude}") } else { format!(r#"{{"$bigint":"{sign}{magnitude}"}}"#) }
    }
}
