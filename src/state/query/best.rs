//! Keeps the first rows of a query out of any number offered, without sorting them all.

use super::Query;
use crate::runtime::Pace;
use crate::state::Row;
use crate::state::order::{Entry, Order};
use crate::state::sort::sorted;

pub struct Best<'a> {
    order: &'a Order,
    wanted: usize,
    entries: Vec<Entry>,
    /// The last of the first `wanted`, when they were last counted out.
    bar: Option<Entry>,
}

impl<'a> Best<'a> {
    pub fn new(query: &'a Query, wanted: usize) -> Self {
        Self { order: &query.order, wanted, entries: Vec::with_capacity(wanted.min(64)), bar: None }
    }

    /// For a scan that follows the order's first `sorted` columns: whether this row and all later ones come too late.
    pub fn is_out_of_reach(&self, row: &Row, sorted: usize) -> bool {
        let Some(bar) = self.bar.as_ref().filter(|_| sorted > 0) else { return false };
        let rank = self.order.compare_leading(sorted, row, &bar.row);
        rank.is_gt() || (rank.is_eq() && sorted == self.order.columns.len())
    }

    /// `is_visible` is asked only about a row that would be kept. True if `trim` is due.
    pub fn offer(&mut self, row: &Row, is_visible: &dyn Fn() -> bool) -> bool {
        let head = self.order.head(row);
        let beats = |bar: &Entry| head.cmp(&bar.head).then_with(|| self.order.compare(row, &bar.row)).is_lt();
        if self.bar.as_ref().is_none_or(beats) && is_visible() {
            self.entries.push(Entry { head, row: row.clone() });
        }
        self.entries.len() == self.wanted * if self.bar.is_some() { 2 } else { 1 }
    }

    pub async fn trim(&mut self, pace: &Pace) {
        let offered = &mut std::mem::take(&mut self.entries).into_iter();
        self.entries.reserve(offered.len());
        for entry in sorted(self.order, offered, pace).await {
            if self.entries.len() < self.wanted {
                self.entries.push(entry);
            }
            pace.step(1).await;
        }
        self.bar = self.entries.last().cloned();
    }

    pub async fn finish(mut self, pace: &Pace) -> Vec<Row> {
        if self.entries.len() != self.wanted {
            self.trim(pace).await;
        }
        self.entries.into_iter().map(|entry| entry.row).collect()
    }
}
