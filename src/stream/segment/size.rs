//! How large a segment gets.

use crate::chain::Block;

/// A segment ends with the block that reaches either limit. A usual full answer from a node fits in one.
const MAX_LOGS: usize = 10_240;
const MAX_DATA_BYTES: usize = 2 << 20;

/// How many blocks from the start of `blocks` go into one segment.
#[inline(never)]
pub fn blocks_that_fit(blocks: &[Block]) -> usize {
    let (mut logs, mut bytes) = (0, 0);
    let last = blocks.iter().position(|block| {
        logs += block.logs.len();
        for log in &block.logs {
            bytes += log.data.len() + log.transaction.as_ref().map_or(0, |transaction| transaction.input.len());
        }
        logs >= MAX_LOGS || bytes >= MAX_DATA_BYTES
    });
    last.map_or(blocks.len(), |last| last + 1)
}

/// How many logs these blocks have in all.
#[inline(never)]
pub fn count_logs(blocks: &[Block]) -> usize {
    blocks.iter().map(|block| block.logs.len()).sum()
}
