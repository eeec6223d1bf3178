//! The first rows of one query, kept up from the rows that change.

use super::moves;
use crate::runtime::Pace;
use crate::state::{Commit, Query, Row, State};
use std::rc::Rc;

/// Rows kept beyond the page, so that one leaving it rarely calls for a new read.
const SPARE_ROWS: usize = 16;
/// Moving this many rows of the window costs about as much as looking at one.
const MOVES_PER_ROW: usize = 256;

pub struct Window {
    pub query: Rc<Query>,
    /// Unless stale: every match up to the last of these, in order.
    rows: Vec<Row>,
    /// Whether no match lies beyond `rows`.
    whole: bool,
    stale: bool,
    /// What the last read cost, in rows looked at. Keeping up may cost as much before a new read is cheaper.
    cost: usize,
    spent: usize,
}

impl Window {
    pub fn new(query: Rc<Query>) -> Self {
        Self { query, rows: Vec::new(), whole: false, stale: true, cost: 0, spent: 0 }
    }

    fn capacity(&self) -> usize {
        self.query.page_size() + 1 + SPARE_ROWS
    }

    /// No row whose [`Query::head`] is above this bears on the window.
    pub fn reach(&self) -> u64 {
        self.rows.last().filter(|_| !self.whole).map_or(u64::MAX, |last| self.query.head(last))
    }

    /// Whether it is, or now becomes, cheaper to read again than to look at this many changes.
    pub fn gives_up_on(&mut self, changes: usize) -> bool {
        self.stale |= self.spent + changes > self.cost + SPARE_ROWS;
        self.stale
    }

    /// The next call of `first` reads afresh.
    pub fn forget(&mut self) {
        self.stale = true;
    }

    pub async fn take_in(&mut self, commit: &Commit, reverted: bool, pace: &Pace) {
        let changes = commit.changes_to(self.query.entity());
        if self.gives_up_on(changes.len()) {
            return;
        }
        for (row, comes) in moves(changes, reverted) {
            self.note(row, comes, pace);
            pace.step(Row::VISIT_WORK).await;
        }
    }

    /// Takes a row that comes into the state, or goes from it. False if that leaves the window as it is.
    pub fn note(&mut self, row: &Row, comes: bool, pace: &Pace) -> bool {
        if self.stale || !self.query.test(row, pace) || !self.query.is_past_cursor(row) {
            return false;
        }
        pace.count(Row::SEEK_WORK + self.rows.len() / MOVES_PER_ROW);
        match self.rows.binary_search_by(|other| self.query.compare(other, row)) {
            Ok(at) if comes => self.rows[at] = row.clone(),
            Ok(at) => drop(self.rows.remove(at)),
            Err(at) if comes && (self.whole || at < self.rows.len()) => self.rows.insert(at, row.clone()),
            Err(_) => return false,
        }
        if self.rows.len() > self.capacity() {
            self.rows.pop();
            self.whole = false;
        }
        self.spent += 1 + self.rows.len() / MOVES_PER_ROW;
        self.gives_up_on(0);
        true
    }

    /// The rows of the page, and one more if there is one.
    pub async fn first(&mut self, state: &State, pace: &Pace) -> Vec<Row> {
        let wanted = self.query.page_size() + 1;
        if self.stale || (!self.whole && self.rows.len() < wanted) {
            (self.rows, self.cost) = state.view().paced(pace).first(&self.query, self.capacity()).await;
            self.whole = self.rows.len() < self.capacity();
        }
        (self.stale, self.spent) = (false, 0);
        let first = &self.rows[..wanted.min(self.rows.len())];
        pace.step(first.len() * Row::VISIT_WORK).await;
        first.to_vec()
    }
}
