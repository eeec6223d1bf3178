//! Gathers the ranges of a scan until they are worth offering to the stream as one batch.

use crate::chain::{Block, merge_blocks};
use crate::error::{Code, Error, Result};
use crate::fetch::scan::ScannedRange;
use crate::rpc::Silence;
use crate::stream::{RequestedChildren, segment};

/// Near the head each batch costs a request for headers, so ranges are gathered until they have this many logs.
const FULL_BATCH_LOGS: usize = 8_192;

/// The logs of the blocks `from..end` so far.
pub struct BatchBuilder {
    pub from: u64,
    pub end: u64,
    pub blocks: Vec<Block>,
    /// The stream's revision when fetching began. The receiver refuses a batch from before a reorg.
    pub revision: u64,
    /// How many of a factory's children every one of the requests covered.
    pub children_covered: usize,
    /// The highest block of each answer. If that block is on the chain, the whole answer is.
    pub highest_blocks: Vec<u64>,
    pub silences: Vec<Silence>,
}

impl BatchBuilder {
    pub fn starting_at(from: u64, revision: u64) -> Self {
        let (blocks, highest_blocks, silences) = Default::default();
        Self { from, end: from, blocks, revision, children_covered: RequestedChildren::ALL, highest_blocks, silences }
    }

    pub fn is_full(&self) -> bool {
        segment::count_logs(&self.blocks) >= FULL_BATCH_LOGS
    }

    pub fn add(&mut self, range: ScannedRange) -> Result<()> {
        self.end = range.to + 1;
        self.children_covered = self.children_covered.min(range.tag);
        self.highest_blocks.extend(range.highest_blocks.iter().map(|(number, _)| number));
        self.silences.extend(range.silences);
        self.blocks = merge_blocks(std::mem::take(&mut self.blocks), range.blocks).map_err(conflicting_hashes)?;
        Ok(())
    }
}

/// Two answers are of different branches, as when a reorg came between them or two backends disagree.
pub fn conflicting_hashes(block: u64) -> Error {
    let message = format!(
        "The endpoint's logs and headers give different hashes for block {block}. If this lasts, use another endpoint."
    );
    Code::NodeBehind.error(message).with_block(block)
}
