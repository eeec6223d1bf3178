//! Measures the time between blocks, which decides how often the head is read and how far behind a backend may be.

use crate::chain::Header;
use crate::fetch::context::FetchSettings;
use crate::timeline::{ChainHeights, MIN_UNDO_WINDOW};
use std::cell::Cell;

/// Timestamps are whole seconds, so one measurement spans at least this many blocks.
const BLOCKS_A_MEASUREMENT: u64 = 8;

/// The head is read twice for each block, within these bounds, and at the first rate until the block time is known.
const FIRST_POLL_MS: f64 = 1_000.0;
const FASTEST_POLL_MS: f64 = 250.0;
const SLOWEST_POLL_MS: f64 = 4_000.0;
/// Blocks that are due to be read again shorten the wait, but to no less than this.
const SHORTEST_REVIEW_WAIT_MS: f64 = 200.0;
/// With no tab visible, the head is read this many times less often, within these bounds.
const HIDDEN_SLOWDOWN: f64 = 10.0;
const FASTEST_HIDDEN_POLL_MS: f64 = 5_000.0;
const SLOWEST_HIDDEN_POLL_MS: f64 = 60_000.0;

/// A backend can be this far behind the others and still be in service.
const PLAUSIBLE_LAG_MS: f64 = 120_000.0;
const MOST_LAGGING_BLOCKS: u64 = 2_048;
/// Further back than that, silences are read again in the last twentieth of a catch-up, and in as many blocks more as
/// one request reads, up to a limit.
const DOUBTED_SHARE_OF_CATCH_UP: u64 = 20;
const MOST_DOUBTED_BLOCKS_A_REQUEST: u64 = 4_096;

#[derive(Default)]
pub struct ChainTiming {
    block_time_ms: Cell<Option<f64>>,
    /// The head that the next measurement starts from.
    measured_from: Cell<Option<BlockTime>>,
    /// How many blocks the catch-up that is under way has to cover.
    catch_up_blocks: Cell<u64>,
    /// The whole undo window was mined within one second, so its block time cannot be measured.
    is_too_fast_to_measure: Cell<bool>,
}

#[derive(Clone, Copy)]
struct BlockTime {
    number: u64,
    timestamp: u64,
}

impl From<&Header> for BlockTime {
    fn from(header: &Header) -> Self {
        Self { number: header.number, timestamp: header.timestamp }
    }
}

impl ChainTiming {
    pub fn measure(&self, earlier: &Header, later: &Header) {
        self.measure_between(earlier.into(), later.into());
    }

    pub fn note_head(&self, head: &Header) {
        if let Some(earlier) = self.measured_from.get() {
            if (earlier.number..earlier.number + BLOCKS_A_MEASUREMENT).contains(&head.number) {
                return;
            }
            self.measure_between(earlier, head.into());
        }
        self.measured_from.set(Some(head.into()));
    }

    /// History is about to be fetched from the block `from` up to `witness`.
    pub fn begin_catch_up(&self, from: u64, witness: &Header, head: &Header) {
        self.measure(witness, head);
        self.catch_up_blocks.update(|blocks| blocks.max(head.number.saturating_sub(from)));
        self.is_too_fast_to_measure.set(witness.timestamp == head.timestamp);
    }

    pub fn end_catch_up(&self) {
        self.catch_up_blocks.set(0);
    }

    /// The wait until the next round. `review_due_ms` is the time until provisional blocks must be read again.
    pub fn poll_interval_ms(&self, settings: FetchSettings, review_due_ms: Option<f64>) -> f64 {
        let twice_a_block = |block_time_ms: f64| (block_time_ms / 2.0).clamp(FASTEST_POLL_MS, SLOWEST_POLL_MS);
        let usual = settings.poll_interval.or(self.block_time_ms.get().map(twice_a_block)).unwrap_or(FIRST_POLL_MS);
        let interval = if settings.visible {
            review_due_ms.map_or(usual, |due| usual.min(due.max(SHORTEST_REVIEW_WAIT_MS)))
        } else {
            (usual * HIDDEN_SLOWDOWN).clamp(FASTEST_HIDDEN_POLL_MS, SLOWEST_HIDDEN_POLL_MS).max(usual)
        };
        settings.slowed_if_offline(interval)
    }

    /// The first block for which an answer may have come from a backend that did not have it yet.
    pub fn first_provisional(&self, heights: ChainHeights) -> u64 {
        let lag = self.block_time_ms.get().map_or(0, |block_time_ms| (PLAUSIBLE_LAG_MS / block_time_ms) as u64);
        let lag = lag.clamp(MIN_UNDO_WINDOW, MOST_LAGGING_BLOCKS);
        heights.undo_window_start().min((heights.head + 1).saturating_sub(lag))
    }

    /// The first block whose silence is worth reading again, if one request reads `blocks_a_request` blocks.
    pub fn first_doubted(&self, heights: ChainHeights, blocks_a_request: u64) -> u64 {
        let affordable = self.catch_up_blocks.get() / DOUBTED_SHARE_OF_CATCH_UP
            + blocks_a_request.min(MOST_DOUBTED_BLOCKS_A_REQUEST);
        let at_least = if self.is_too_fast_to_measure.get() { MOST_LAGGING_BLOCKS } else { 0 };
        self.first_provisional(heights).saturating_sub(affordable.max(at_least))
    }

    fn measure_between(&self, earlier: BlockTime, later: BlockTime) {
        // The timestamp of a genesis block is often made up.
        if earlier.number > 0 && later.number > earlier.number && later.timestamp > earlier.timestamp {
            let elapsed_ms = (later.timestamp - earlier.timestamp) as f64 * 1000.0;
            self.block_time_ms.set(Some(elapsed_ms / (later.number - earlier.number) as f64));
        }
    }
}
