//! Finds the blocks that were mined since a time at which no head was known.
//!
//! Only timestamps can tell, and neither they nor this machine's clock need be right. When in doubt, this chooses the
//! earlier block, since an event too many does less harm than one that is lost.

use crate::error::Result;
use crate::indexer::clock::ClockReading;
use crate::rpc::Pool;
use crate::runtime::Lock;
use crate::stream::Anchor;
use crate::timeline::MIN_UNDO_WINDOW;
use std::cell::{Cell, RefCell};

/// A block's timestamp is in whole seconds, and is set a little before the block is published.
const TIMESTAMP_SLACK_SECONDS: f64 = 2.0;
/// If the head's timestamp is further than this from the clock, one of them is wrong or the chain is idle.
const MAX_SKEW_SECONDS: f64 = 120.0;
/// No clock in use is two days wrong. With a larger skew the chain's time is made up, or the chain has stood idle.
const IMPLAUSIBLE_SKEW_SECONDS: f64 = 2.0 * 86_400.0;
/// A dev chain's time may leap with each block. So if the clocks disagree, this many earlier blocks count too.
const MARGIN_BLOCKS: u64 = MIN_UNDO_WINDOW;
/// On some chains a height may have no block. After this many in a row, the node is taken to have pruned them.
const MAX_EMPTY_HEIGHTS: u64 = 8;

/// Searches by timestamp. It caches what it reads, so that the subscriptions of a page share their requests.
#[derive(Default)]
pub struct BlockTimes {
    searching: Lock,
    head: Cell<Option<CachedHead>>,
    /// The blocks below that head which have been read.
    timestamps: RefCell<Vec<CachedTimestamp>>,
}

#[derive(Clone, Copy)]
struct CachedHead {
    block: Anchor,
    read_at: ClockReading,
}

struct CachedTimestamp {
    height: u64,
    timestamp: u64,
}

impl BlockTimes {
    /// No block below `earliest` is looked at. If the result is above that, all blocks below it are older than `time`.
    pub async fn first_block_since(&self, pool: &Pool, time: ClockReading, earliest: u64) -> Result<u64> {
        let _searching = self.searching.acquire().await;
        let (runtime, head) = (&*pool.runtime, self.head_read_after(pool, time).await?);
        let (chain_now, clock_now) = (head.timestamp as f64, runtime.wall_clock() / 1000.0);
        let skew = (chain_now - clock_now).abs();
        let a_head_was_known = earliest > 0;
        if skew > IMPLAUSIBLE_SKEW_SECONDS && a_head_was_known {
            return Ok(earliest);
        }
        let clocks_agree = skew <= MAX_SKEW_SECONDS;
        // Counting back from the head's own timestamp is right however wrong this machine's clock is.
        let now = if clocks_agree { chain_now.min(clock_now) } else { chain_now };
        let since = now - time.age(runtime) / 1000.0 - TIMESTAMP_SLACK_SECONDS;
        let first = self.search(pool, since as u64, earliest, head.number).await?;
        Ok(if clocks_agree { first } else { first.saturating_sub(MARGIN_BLOCKS) })
    }

    async fn head_read_after(&self, pool: &Pool, time: ClockReading) -> Result<Anchor> {
        let runtime = &*pool.runtime;
        if let Some(cached) = self.head.get().filter(|cached| cached.read_at.age(runtime) < time.age(runtime)) {
            return Ok(cached.block);
        }
        let block = Anchor::from(&pool.latest().await?);
        self.head.set(Some(CachedHead { block, read_at: ClockReading::now(runtime) }));
        self.timestamps.take();
        Ok(block)
    }

    /// The first block from `earliest` to `head` whose timestamp is at least `since`. That is mostly near the head, so
    /// the search steps back from there by doubling, and then bisects.
    async fn search(&self, pool: &Pool, since: u64, earliest: u64, head: u64) -> Result<u64> {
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

    /// The timestamp of the first block at or above `height`, or zero if that has been pruned.
    async fn timestamp(&self, pool: &Pool, height: u64) -> Result<u64> {
        if let Some(cached) = self.timestamps.borrow().iter().find(|cached| cached.height == height) {
            return Ok(cached.timestamp);
        }
        let mut timestamp = 0;
        for number in height..height + MAX_EMPTY_HEIGHTS {
            if let Some(header) = pool.headers(&[number]).await?.pop().flatten() {
                timestamp = header.timestamp;
                break;
            }
        }
        self.timestamps.borrow_mut().push(CachedTimestamp { height, timestamp });
        Ok(timestamp)
    }
}
