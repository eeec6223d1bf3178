//! The head of a chain, and how far below it blocks may still be replaced.

use serde::{Deserialize, Serialize};

/// The undo window holds at least this many blocks, settled or not.
pub const MIN_UNDO_WINDOW: u64 = 128;
/// The undo window holds at most this many blocks, since some nodes' `finalized` block never moves.
pub const MAX_UNDO_WINDOW: u64 = 16_384;

/// The head of the chain and its first unsettled block, at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChainHeights {
    pub head: u64,
    /// The first block that is not settled.
    pub unsettled: u64,
}

impl ChainHeights {
    /// The first block of the undo window.
    pub fn undo_window_start(&self) -> u64 {
        let end = self.head + 1;
        self.unsettled.clamp(end.saturating_sub(MAX_UNDO_WINDOW), end.saturating_sub(MIN_UNDO_WINDOW))
    }

    /// As `unsettled`, but it moves on even where the node's `finalized` block does not.
    pub fn unconfirmed(&self) -> u64 {
        self.unsettled.max((self.head + 1).saturating_sub(MAX_UNDO_WINDOW))
    }
}
