//! A merge sort that pauses, and needs little more memory than the entries themselves.

use super::order::{Entry, Order};
use crate::runtime::Pace;

/// This many entries are sorted in one go.
const BLOCK: usize = 2048;
/// The work of sorting an entry within its block, and that of a comparison which has to look at two rows.
const SORT_WORK: usize = 24;
const TIE_WORK: usize = 8;

/// Entries in order, in blocks that are freed as they are merged. No block is empty.
type Run = Vec<Vec<Entry>>;

pub async fn sorted(
    order: &Order,
    entries: &mut dyn Iterator<Item = Entry>,
    pace: &Pace,
) -> impl Iterator<Item = Entry> + use<> {
    let mut runs: Vec<Run> = Vec::new();
    loop {
        let mut block: Vec<Entry> = entries.take(BLOCK).collect();
        if block.is_empty() {
            break;
        }
        block.sort_unstable_by(|a, b| order.rank(a, b));
        pace.step(block.len() * SORT_WORK).await;
        runs.push(vec![block]);
    }
    while runs.len() > 1 {
        let mut shorter = std::mem::take(&mut runs).into_iter();
        while let Some(first) = shorter.next() {
            runs.push(merge(order, first, shorter.next().unwrap_or_default(), pace).await);
        }
    }
    runs.pop().unwrap_or_default().into_iter().flatten()
}

async fn merge(order: &Order, mut first: Run, second: Run, pace: &Pace) -> Run {
    let end = first.last().and_then(|block| block.last());
    if end.zip(second.first()).is_none_or(|(end, next)| order.rank(end, &next[0]).is_le()) {
        first.extend(second);
        return first;
    }
    let [mut first, mut second] = [first, second].map(|run| run.into_iter().flatten().peekable());
    let mut next = || match (first.peek(), second.peek()) {
        (Some(a), Some(b)) => {
            pace.count(if a.head == b.head { TIE_WORK } else { 0 });
            if order.rank(a, b).is_le() { first.next() } else { second.next() }
        }
        _ => first.next().or_else(|| second.next()),
    };
    let mut merged = Run::new();
    loop {
        let mut block = Vec::with_capacity(BLOCK);
        block.extend(std::iter::from_fn(&mut next).take(BLOCK));
        if block.is_empty() {
            return merged;
        }
        pace.step(block.len()).await;
        merged.push(block);
    }
}
