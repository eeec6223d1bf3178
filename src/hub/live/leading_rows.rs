//! The first rows of one query, kept up to date from the rows that change.

use crate::runtime::WorkBudget;
use crate::state::{Change, Commit, Query, Row, State};
use std::rc::Rc;

/// How many rows are kept beyond the page, so that one leaving it rarely calls for a new read.
const SPARE_ROWS: usize = 16;
/// Shifting this many rows of the list costs about as much as looking at one.
const SHIFTS_PER_VISIT: usize = 256;

/// A cache of the first matches of a query. When it cannot be kept right, it is read again from the state.
pub struct LeadingRows {
    query: Rc<Query>,
    /// Unless `needs_read`, this is every match up to the last of these, in order.
    rows: Vec<Row>,
    /// Whether no match lies beyond `rows`.
    has_all_matches: bool,
    needs_read: bool,
    /// How many rows the last read looked at. Once updates have cost as much, another read is cheaper.
    read_cost: usize,
    /// What updates have cost since the last call of [`LeadingRows::page_rows`], in the same unit.
    update_cost: usize,
}

/// A row that enters the state or leaves it. An update is the old row leaving, and the new one entering.
#[derive(Clone, Copy)]
pub struct RowMove<'a> {
    pub row: &'a Row,
    pub enters: bool,
}

/// The moves that `changes` make, or with `reverted`, the moves that undo them.
pub fn row_moves(changes: &[Change], reverted: bool) -> impl Iterator<Item = RowMove<'_>> {
    changes.iter().flat_map(move |change| {
        let (leaving, entering) = change.sides(reverted);
        let leaving = leaving.map(|row| RowMove { row, enters: false });
        leaving.into_iter().chain(entering.map(|row| RowMove { row, enters: true }))
    })
}

impl LeadingRows {
    pub fn new(query: Rc<Query>) -> Self {
        Self { query, rows: Vec::new(), has_all_matches: false, needs_read: true, read_cost: 0, update_cost: 0 }
    }

    pub fn query(&self) -> &Query {
        &self.query
    }

    /// No row whose [`Query::sort_prefix`] is above this can change the list.
    pub fn bound(&self) -> u64 {
        self.rows.last().filter(|_| !self.has_all_matches).map_or(u64::MAX, |last| self.query.sort_prefix(last))
    }

    /// Decides whether another read is cheaper than looking at this many more changes. If so, changes are ignored until
    /// that read.
    pub fn prefers_read_to(&mut self, changes: usize) -> bool {
        self.needs_read |= self.update_cost + changes > self.read_cost + SPARE_ROWS;
        self.needs_read
    }

    /// Makes the next call of [`LeadingRows::page_rows`] read the state.
    pub fn invalidate(&mut self) {
        self.needs_read = true;
    }

    pub async fn note_commit(&mut self, commit: &Commit, reverted: bool, budget: &WorkBudget) {
        let changes = commit.changes_to(self.query.entity());
        if self.prefers_read_to(changes.len()) {
            return;
        }
        for row_move in row_moves(changes, reverted) {
            self.note_move(row_move, budget);
            budget.step(Row::VISIT_WORK).await;
        }
    }

    /// Returns whether the list has changed.
    pub fn note_move(&mut self, RowMove { row, enters }: RowMove, budget: &WorkBudget) -> bool {
        if self.needs_read || !self.query.matches_counted(row, budget) || !self.query.is_past_cursor(row) {
            return false;
        }
        budget.count(Row::SEEK_WORK + self.rows.len() / SHIFTS_PER_VISIT);
        match self.rows.binary_search_by(|other| self.query.compare(other, row)) {
            Ok(at) if enters => self.rows[at] = row.clone(),
            Ok(at) => {
                self.rows.remove(at);
            }
            // A row after the last one can be added only if no unknown match lies between the two.
            Err(at) if enters && (self.has_all_matches || at < self.rows.len()) => self.rows.insert(at, row.clone()),
            Err(_) => return false,
        }
        if self.rows.len() > self.capacity() {
            self.rows.pop();
            self.has_all_matches = false;
        }
        self.update_cost += 1 + self.rows.len() / SHIFTS_PER_VISIT;
        self.prefers_read_to(0);
        true
    }

    /// The rows of the page, and one more if there is one, which shows that a next page exists.
    pub async fn page_rows(&mut self, state: &State, budget: &WorkBudget) -> Vec<Row> {
        let wanted = self.query.page_size() + 1;
        let has_too_few = !self.has_all_matches && self.rows.len() < wanted;
        if self.needs_read || has_too_few {
            let read = state.view().with_budget(budget).first_rows(&self.query, self.capacity()).await;
            self.rows = read.rows;
            self.read_cost = read.visited;
            self.has_all_matches = self.rows.len() < self.capacity();
        }
        self.needs_read = false;
        self.update_cost = 0;
        let rows = &self.rows[..wanted.min(self.rows.len())];
        budget.step(rows.len() * Row::VISIT_WORK).await;
        rows.to_vec()
    }

    fn capacity(&self) -> usize {
        self.query.page_size() + 1 + SPARE_ROWS
    }
}
