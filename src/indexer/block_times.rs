//! Finds the blocks that were mined since a moment at which no head was known.
//!
//! Only timestamps can tell, and neither they nor this machine's clock need be right. Every doubt is settled in favour
//! of an earlier block, since an event too many does less harm than one that is lost.

use super::moment::Moment;
use crate::error::Result;
use crate::rpc::Pool;
use crate::runtime::Lock;
use crate::stream::Anchor;
use crate::timeline::MIN_UNDO_WINDOW;
use std::cell::{Cell, RefCell};

/// A block is stamped in whole seconds, and a little before it is published.
const STAMP_SLACK_SECONDS: f64 = 2.0;
/// If the head's timestamp is further than this from the clock, one of them is wrong or the chain is idle.
const MOST_SKEW_SECONDS: f64 = 120.0;
/// No clock in use is this wrong, so the chain's time is made up, or it has stood idle.
const MADE_UP_SECONDS: f64 = 2.0 * 86_400.0;
/// A dev chain's time may leap with each block, so where it is in doubt this many earlier blocks count too.
const DOUBTFUL_BLOCKS: u64 = MIN_UNDO_WINDOW;
/// A height may have no block. After this many in a row, the node is taken to have pruned them.
const MOST_EMPTY_HEIGHTS: u64 = 8;

/// Remembers its answers, so that the subscriptions of a page share their requests.
#[derive(Default)]
pub struct BlockTimes {
    searching: Lock,
    /// With the moment at which it came.
    head: Cell<Option<(Anchor, Moment)>>,
    /// Block numbers below that head, with their timestamps.
    timestamps: RefCell<Vec<(u64, u64)>>,
}

impl BlockTimes {
    /// No block below `earliest` is looked at. If the result is above it, all below the result are older than `moment`.
    pub async fn first_block_since(&self, pool: &Pool, moment: Moment, earliest: u64) -> Result<u64> {
        let _searching = self.searching.acquire().await;
        let (runtime, head) = (&*pool.runtime, self.head_after(pool, moment).await?);
        let (chain_now, clock_now) = (head.timestamp as f64, runtime.wall_clock() / 1000.0);
        let skew = (chain_now - clock_now).abs();
        let a_head_was_known = earliest > 0;
        if skew > MADE_UP_SECONDS && a_head_was_known {
            return Ok(earliest);
        }
        let clocks_agree = skew <= MOST_SKEW_SECONDS;
        // Counting back from the head's own timestamp is right however wrong this machine's clock is.
        let now = if clocks_agree { chain_now.min(clock_now) } else { chain_now };
        let since = now - moment.age(runtime) / 1000.0 - STAMP_SLACK_SECONDS;
        let first = self.first_stamped_since(pool, since as u64, earliest, head.number).await?;
        Ok(if clocks_agree { first } else { first.saturating_sub(DOUBTFUL_BLOCKS) })
    }

    async fn head_after(&self, pool: &Pool, moment: Moment) -> Result<Anchor> {
        let runtime = &*pool.runtime;
        if let Some((head, _)) = self.head.get().filter(|(_, read)| read.age(runtime) < moment.age(runtime)) {
            return Ok(head);
        }
        let head = Anchor::from(&pool.latest().await?);
        self.head.set(Some((head, Moment::now(runtime))));
        self.timestamps.take();
        Ok(head)
    }

    /// Steps back from the head by doubling, since the answer is mostly near it, and then bisects.
    async fn first_stamped_since(&self, pool: &Pool, since: u64, earliest: u64, head: u64) -> Result<u64> {
        let (mut low, mut high, mut step) = (earliest, head, 1u64);
        while low < high {
            let probe = high.saturating_sub(step).max(low + (high - low) / 2);
            if self.timestamp(pool, probe).await? >= since {
                high = probe;
                step = step.saturating_mul(2);
            } else {
                low = probe + 1;
            }
        }
        Ok(high)
    }

    /// That of the first block at or above this height. Zero for one that has been pruned.
    async fn timestamp(&self, pool: &Pool, height: u64) -> Result<u64> {
        if let Some((_, timestamp)) = self.timestamps.borrow().iter().find(|(known, _)| *known == height) {
            return Ok(*timestamp);
        }
        let mut timestamp = 0;
        for number in height..height + MOST_EMPTY_HEIGHTS {
            if let Some(header) = pool.headers(&[number]).await?.pop().flatten() {
                timestamp = header.timestamp;
                break;
            }
        }
        self.timestamps.borrow_mut().push((height, timestamp));
        Ok(timestamp)
    }
}
