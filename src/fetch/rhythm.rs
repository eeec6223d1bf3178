//! When the next burst of logs is due, if it follows the last as that followed the one before.

use crate::chain::Block;

/// Fewer blocks without a log are found as cheaply by halving.
const LEAST_SILENCE: u64 = 1000;

#[derive(Default)]
pub struct Rhythm {
    /// How many blocks of a burst fill an answer.
    pub reach: u64,
    /// The latest burst began when it was due.
    pub is_regular: bool,
    /// The first and the last block with logs since the latest silence.
    latest: Option<(u64, u64)>,
    /// The block after the highest that an answer has covered.
    seen_end: u64,
    /// Of the burst before that: its blocks, and the distance from its last to the first of the next.
    length: u64,
    silence: u64,
}

impl Rhythm {
    /// Notes an answer, and gives the index of the block with which a burst begins in it.
    pub fn see(&mut self, from: u64, to: u64, blocks: &[Block], is_busy: bool) -> Option<usize> {
        let (onset, last) = self.latest.get_or_insert((from, from));
        // Answers come in any order, and blocks that are still on their way are no silence.
        *last += from.saturating_sub(self.seen_end.max(*last));
        self.seen_end = self.seen_end.max(to + 1);
        let mut begins = None;
        for (index, block) in blocks.iter().enumerate() {
            if is_busy && block.number > *last + LEAST_SILENCE.max((to - from) / 2) {
                let silence = block.number - *last;
                self.is_regular = silence.abs_diff(self.silence) < self.reach / 8;
                (self.length, self.silence) = (*last - *onset, silence);
                (*onset, begins) = (block.number, Some(index));
            }
            *last = block.number.max(*last);
        }
        begins
    }

    /// One has ended, and another followed.
    pub fn has_bursts(&self) -> bool {
        self.length > 0
    }

    /// A range that takes the rest of this burst, the silence, and as much of the next burst as there is room for.
    /// With `must_guess`, a search is about to begin, and this is as good a first try as any.
    pub fn width(&self, from: u64, must_guess: bool) -> Option<f64> {
        let (onset, last) = self.latest.filter(|_| self.is_regular || must_guess)?;
        let last = if must_guess { last } else { last.max(onset + self.length) };
        let end = last + self.silence + (self.reach - self.reach / 16).checked_sub(last.saturating_sub(from))?;
        (self.silence > 0 && from < end && from > onset).then(|| (end - from) as f64)
    }
}
