//! Remembers which blocks had events for a reader, so that a reorg of other blocks need not disturb it.

use std::collections::VecDeque;

/// How many blocks are remembered one by one. Reorgs are nearly always far shallower.
const MAX_RECENT_BLOCKS: usize = 1024;

/// The blocks from which a reader was given at least one event.
#[derive(Clone, Default)]
pub struct DeliveredBlocks {
    /// The newest of them, ascending.
    recent: VecDeque<u64>,
    /// Any block below this may be one of them too. It is at or below all of `recent`.
    unknown_below: u64,
}

impl DeliveredBlocks {
    /// For a reader that resumes, and has kept only its [`DeliveredBlocks::end`].
    pub fn up_to(end: u64) -> Self {
        Self { recent: VecDeque::new(), unknown_below: end }
    }

    /// The block after the last one that may have been delivered.
    pub fn end(&self) -> u64 {
        self.recent.back().map_or(self.unknown_below, |block| block + 1)
    }

    /// Blocks must be added in ascending order. Adding one twice does nothing.
    pub fn add(&mut self, block: u64) {
        if block < self.end() {
            return;
        }
        self.recent.push_back(block);
        if self.recent.len() > MAX_RECENT_BLOCKS {
            self.unknown_below = self.recent.pop_front().map_or(0, |oldest| oldest + 1);
        }
    }

    /// Forgets the blocks from `from` on, and says whether any of them may have been delivered.
    pub fn remove_from(&mut self, from: u64) -> bool {
        let had_any = self.end() > from;
        self.recent.truncate(self.recent.partition_point(|block| *block < from));
        self.unknown_below = self.unknown_below.min(from);
        had_any
    }
}
