//! Notices where logs begin again after many blocks with none. It makes no guess at when that will happen next.

use crate::chain::Block;

/// Fewer blocks without a log are only a pause within one burst.
const SHORTEST_GAP: u64 = 1000;

#[derive(Default)]
pub struct Bursts {
    /// The first and the last block with logs of the latest burst.
    latest: Option<(u64, u64)>,
    /// The block after the highest that any answer has covered.
    covered_end: u64,
    has_recurred: bool,
}

impl Bursts {
    /// Whether a burst has ended and another has followed. A single one may only be a contract coming into use.
    pub fn has_recurred(&self) -> bool {
        self.has_recurred
    }

    /// Takes in the answer for `from..=to`. If a burst begins in it, gives the index of that burst's first block.
    /// A few logs make no burst, so none begins unless the answer `is_busy`.
    pub fn find_start(&mut self, from: u64, to: u64, blocks: &[Block], is_busy: bool) -> Option<usize> {
        let (first, last) = self.latest.get_or_insert((from, from));
        // Answers come in any order, and the blocks that are still on their way must not count as a gap.
        let unanswered = from.saturating_sub(self.covered_end.max(*last));
        *last += unanswered;
        self.covered_end = self.covered_end.max(to + 1);

        let shortest_gap = SHORTEST_GAP.max((to - from) / 2);
        let mut start = None;
        for (index, block) in blocks.iter().enumerate() {
            if is_busy && block.number > *last + shortest_gap {
                self.has_recurred = *last > *first;
                *first = block.number;
                start = Some(index);
            }
            *last = block.number.max(*last);
        }
        start
    }
}
