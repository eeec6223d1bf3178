//! Estimates how many logs the next blocks will have, from the answers so far.
//!
//! Logs often come in bursts with long quiet ranges between them, so an average over all history would mislead. The
//! estimate rests on the latest answer, and on the end of that answer where a burst begins or ends inside it.

use crate::chain::Block;
use crate::stream::segment::count_logs;

/// Fewer logs than this say little about density.
pub const ENOUGH_LOGS: f64 = 200.0;
/// The tail of an answer is about this share of its logs, and at least `FEWEST_TAIL_LOGS`.
const TAIL_SHARE: usize = 8;
const FEWEST_TAIL_LOGS: usize = 32;
/// A burst has ended if the blocks after its last log are this many times the usual distance between its logs.
const GAPS_THAT_END_A_BURST: f64 = 32.0;
/// Logs are getting denser if the tail of an answer is this many times as dense as the whole.
const RISING_DENSITY: f64 = 1.15;

/// So many logs were found in so many blocks. Both are zero before the first answer.
#[derive(Clone, Copy, Default)]
pub struct Density {
    logs: f64,
    blocks: f64,
}

/// The answer for one range, as far as it tells about density.
pub struct Sample<'a> {
    pub from: u64,
    pub to: u64,
    pub blocks: &'a [Block],
    /// How many of its logs count against the endpoint's cap on one answer.
    pub logs: f64,
    /// It held about as many logs as an answer should.
    pub is_full: bool,
    /// It is the start of a range that was refused for too many logs, so more logs follow.
    pub precedes_more_logs: bool,
    /// The index of the block with which a burst begins, if one begins in it.
    pub start_of_burst: Option<usize>,
}

impl Density {
    pub fn is_unknown(self) -> bool {
        self.blocks == 0.0
    }

    /// How many blocks the estimate rests on.
    pub fn blocks(self) -> f64 {
        self.blocks
    }

    pub fn logs_a_block(self) -> f64 {
        if self.is_unknown() { 0.0 } else { self.logs / self.blocks }
    }

    /// The estimate for the blocks that follow `sample`.
    pub fn after(self, sample: &Sample) -> Self {
        let mut blocks = sample.blocks;
        let mut measured = Self { logs: sample.logs, blocks: (sample.to - sample.from + 1) as f64 };
        let has_dropped = self.logs_a_block() * measured.blocks > ENOUGH_LOGS * 4.0;
        let mut is_in_burst = sample.precedes_more_logs;
        if let Some(start) = sample.start_of_burst {
            // The quiet blocks before a burst say nothing about the burst.
            blocks = &blocks[start..];
            measured.logs = measured.logs.min(count_logs(blocks) as f64);
            measured.blocks = (sample.to - blocks[0].number + 1) as f64;
            is_in_burst = true;
        }

        if let Some(tail) = Tail::of(blocks, sample.to) {
            if tail.ends_a_burst(measured.blocks) {
                return Self { logs: 0.0, blocks: tail.empty_blocks_at_end };
            }
            if (is_in_burst || sample.is_full) && tail.is_rising(measured.blocks) {
                return Self { logs: measured.logs * tail.share_of_logs, blocks: tail.blocks };
            }
        }
        // A short range with few logs, as at the head, is weak evidence. It replaces only its share of the estimate,
        // unless so many logs were expected in it that their absence is news.
        let is_weak = measured.logs < ENOUGH_LOGS && measured.blocks < self.blocks;
        if is_weak && !is_in_burst && !has_dropped {
            let kept_logs = self.logs * (1.0 - measured.blocks / self.blocks);
            return Self { logs: kept_logs + measured.logs, blocks: self.blocks };
        }
        measured
    }
}

/// The end of a range: from the block where the last eighth or so of its logs begin, to the last block asked for.
struct Tail {
    share_of_logs: f64,
    blocks: f64,
    blocks_with_logs: f64,
    empty_blocks_at_end: f64,
}

impl Tail {
    /// `None` if there are too few logs to tell anything.
    fn of(blocks: &[Block], to: u64) -> Option<Self> {
        let all_logs = count_logs(blocks);
        let mut tail_logs = 0;
        let start = blocks.iter().rposition(|block| {
            tail_logs += block.logs.len();
            tail_logs >= (all_logs / TAIL_SHARE).max(FEWEST_TAIL_LOGS)
        })?;
        Some(Self {
            share_of_logs: tail_logs as f64 / all_logs as f64,
            blocks: (to - blocks[start].number + 1) as f64,
            blocks_with_logs: (blocks.len() - start) as f64,
            empty_blocks_at_end: (to - blocks.last()?.number) as f64,
        })
    }

    /// Whether the empty blocks at the end are far too many to be chance, and a fair part of the whole range.
    fn ends_a_burst(&self, blocks_in_range: f64) -> bool {
        let usual_gap = (self.blocks - self.empty_blocks_at_end) / self.blocks_with_logs;
        self.empty_blocks_at_end > GAPS_THAT_END_A_BURST * usual_gap && self.empty_blocks_at_end > blocks_in_range / 8.0
    }

    /// Whether the tail is denser than the whole range, and its logs go on to the very end.
    fn is_rising(&self, blocks_in_range: f64) -> bool {
        self.share_of_logs / self.blocks > RISING_DENSITY / blocks_in_range && self.empty_blocks_at_end < 2.0
    }
}
