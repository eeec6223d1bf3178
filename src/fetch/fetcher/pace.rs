//! How often to look at the head.

use crate::chain::Header;
use crate::timeline::{ChainHeights, MIN_UNDO_WINDOW};
use std::cell::Cell;

/// For nodes that have no `finalized` block.
const SAFE_DEPTH: u64 = 256;
/// A backend can be this many milliseconds behind the others and still be in service.
const PLAUSIBLE_LAG: f64 = 120_000.0;
const MOST_LAGGING_BLOCKS: u64 = 2_048;
/// Further back, silences are read again in this share of a catch-up, and in one more call's worth, up to so many blocks.
const DOUBTFUL_SHARE: u64 = 20;
const MOST_DOUBTFUL_BLOCKS: u64 = 4_096;

/// What the attached tabs have set, and what they see.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Conditions {
    pub poll_interval: Option<f64>,
    pub finality: Option<u64>,
    /// Some tab is.
    pub visible: bool,
    pub online: bool,
}

impl Conditions {
    /// A browser can call itself offline while a node on the same machine answers, so it is still asked now and then.
    pub(super) fn slowed(&self, wait: f64) -> f64 {
        if self.online { wait } else { wait.max(60_000.0) }
    }

    pub fn tip(&self, head: u64, finalized: Option<u64>) -> ChainHeights {
        let unsettled = match (self.finality, finalized) {
            (None, Some(finalized)) => finalized.min(head) + 1,
            (depth, _) => (head + 1).saturating_sub(depth.unwrap_or(SAFE_DEPTH)),
        };
        ChainHeights { head, unsettled }
    }
}

#[derive(Default)]
pub struct Pace {
    /// Milliseconds.
    block_time: Cell<Option<f64>>,
    /// The number and time of the block that the next measurement starts from.
    mark: Cell<Option<(u64, u64)>>,
    /// The blocks that this catch-up spans.
    catch_up: Cell<u64>,
    /// The whole undo window was mined within one second, too fast for its pace to be measured.
    is_burst: Cell<bool>,
}

impl Pace {
    pub fn measure(&self, earlier: &Header, later: &Header) {
        self.measure_from((earlier.number, earlier.timestamp), later);
    }

    /// History is about to be fetched from `from` on, up to `witness`.
    pub fn begin_history(&self, from: u64, witness: &Header, head: &Header) {
        self.measure(witness, head);
        self.catch_up.update(|blocks| blocks.max(head.number.saturating_sub(from)));
        self.is_burst.set(witness.timestamp == head.timestamp);
    }

    pub fn end_history(&self) {
        self.catch_up.set(0);
    }

    /// The first block whose silence is worth reading again, where one call reads `reach` blocks.
    pub fn doubtful_from(&self, tip: ChainHeights, reach: u64) -> u64 {
        let affordable = self.catch_up.get() / DOUBTFUL_SHARE + reach.min(MOST_DOUBTFUL_BLOCKS);
        let recent = if self.is_burst.get() { MOST_LAGGING_BLOCKS } else { 0 };
        self.provisional_from(tip).saturating_sub(affordable.max(recent))
    }

    /// Timestamps are whole seconds, so a measurement spans several blocks.
    pub fn see(&self, head: &Header) {
        match self.mark.get() {
            Some((number, _)) if (number..number + 8).contains(&head.number) => return,
            Some(mark) => self.measure_from(mark, head),
            None => {}
        }
        self.mark.set(Some((head.number, head.timestamp)));
    }

    /// Milliseconds until the next round. `due` is the time until provisional blocks must be read again.
    pub fn interval(&self, conditions: Conditions, due: Option<f64>) -> f64 {
        let own = self.block_time.get().map_or(1_000.0, |block_time| (block_time / 2.0).clamp(250.0, 4_000.0));
        let interval = conditions.poll_interval.unwrap_or(own);
        conditions.slowed(match conditions.visible {
            true => due.map_or(interval, |due| interval.min(due.max(200.0))),
            false => (interval * 10.0).clamp(5_000.0, 60_000.0).max(interval),
        })
    }

    /// The first block for which an answer may have come from a node that did not have it.
    pub fn provisional_from(&self, tip: ChainHeights) -> u64 {
        let lag = self.block_time.get().map_or(0, |block_time| (PLAUSIBLE_LAG / block_time) as u64);
        tip.undo_window_start().min((tip.head + 1).saturating_sub(lag.clamp(MIN_UNDO_WINDOW, MOST_LAGGING_BLOCKS)))
    }

    fn measure_from(&self, (number, timestamp): (u64, u64), later: &Header) {
        // The time of a genesis block is often made up.
        if number > 0 && later.number > number && later.timestamp > timestamp {
            self.block_time.set(Some((later.timestamp - timestamp) as f64 * 1000.0 / (later.number - number) as f64));
        }
    }
}
