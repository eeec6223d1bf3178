//! A draft: the rows that handlers have written for a range of blocks, before they are applied to the state.

use super::event_blocks::EventBlocks;
use crate::state::Writes;

/// Dropping one leaves the state as it was.
pub struct Draft {
    /// The first block.
    pub from: u64,
    /// The block after the last.
    pub end: u64,
    /// Those of the range that have events.
    pub blocks: EventBlocks,
    /// One entry for each block with writes. History has one for all its blocks, under the last that has events.
    pub writes: Vec<(u64, Writes)>,
}

/// What decides where a draft must end.
#[derive(Clone, Copy)]
pub struct DraftLimits {
    /// The blocks below this are history, which is never undone. No draft has blocks of both kinds.
    pub undoable_from: u64,
    /// A block that is known to fail.
    pub halt: Option<u64>,
}

impl Draft {
    pub fn empty(from: u64) -> Self {
        Self { from, end: from, blocks: EventBlocks::default(), writes: Vec::new() }
    }

    /// It covers no block, because damaged logs are in the way or a handler has left a stray.
    pub fn is_empty(&self) -> bool {
        self.end == self.from
    }
}
