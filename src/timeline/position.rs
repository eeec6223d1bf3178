//! Where a reader stands on a timeline.

use serde::{Deserialize, Serialize};

/// The reader has seen every block below `next`, as they were at `revision`. Checkpoints and cursors store it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// Tells a timeline from an earlier one of the same source that was deleted.
    pub identity: u64,
    /// Grows whenever blocks change that a reader may have seen.
    pub revision: u64,
    pub next: u64,
}
