//! A merge sort that pauses between turns, and needs little more memory than the rows themselves.

use crate::runtime::WorkBudget;
use crate::state::encoding::{Order, RankedRow};

/// This many rows are sorted, or merged, without a pause.
const SLICE_ROWS: usize = 2048;
/// The work of sorting one row within its slice.
const SORT_WORK: usize = 24;
/// The work of a comparison that the sort prefixes do not decide, so that it has to look at two rows.
const TIE_WORK: usize = 8;

/// Rows in order. They are held in slices, none of them empty, so that a merge frees its input as it goes.
type SortedRun = Vec<Vec<RankedRow>>;

/// Takes all of `rows`, and returns them in `order`.
pub async fn sorted(
    order: &Order,
    rows: &mut dyn Iterator<Item = RankedRow>,
    budget: &WorkBudget,
) -> impl Iterator<Item = RankedRow> + use<> {
    let mut runs: Vec<SortedRun> = Vec::new();
    loop {
        let mut slice: Vec<RankedRow> = rows.take(SLICE_ROWS).collect();
        if slice.is_empty() {
            break;
        }
        slice.sort_unstable_by(|a, b| order.compare_ranked(a, b));
        budget.step(slice.len() * SORT_WORK).await;
        runs.push(vec![slice]);
    }
    while runs.len() > 1 {
        let mut unmerged = std::mem::take(&mut runs).into_iter();
        while let Some(first) = unmerged.next() {
            runs.push(merge(order, first, unmerged.next().unwrap_or_default(), budget).await);
        }
    }
    runs.pop().unwrap_or_default().into_iter().flatten()
}

async fn merge(order: &Order, mut first: SortedRun, second: SortedRun, budget: &WorkBudget) -> SortedRun {
    let is_in_order = match (first.last().and_then(|slice| slice.last()), second.first()) {
        (Some(last), Some(next_slice)) => order.compare_ranked(last, &next_slice[0]).is_le(),
        _ => true,
    };
    if is_in_order {
        first.extend(second);
        return first;
    }
    let [mut first, mut second] = [first, second].map(|run| run.into_iter().flatten().peekable());
    let mut take_lowest = || match (first.peek(), second.peek()) {
        (Some(a), Some(b)) => {
            budget.count(if a.prefix == b.prefix { TIE_WORK } else { 0 });
            if order.compare_ranked(a, b).is_le() { first.next() } else { second.next() }
        }
        _ => first.next().or_else(|| second.next()),
    };
    let mut merged = SortedRun::new();
    loop {
        let mut slice = Vec::with_capacity(SLICE_ROWS);
        slice.extend(std::iter::from_fn(&mut take_lowest).take(SLICE_ROWS));
        if slice.is_empty() {
            return merged;
        }
        budget.step(slice.len()).await;
        merged.push(slice);
    }
}
