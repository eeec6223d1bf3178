//! How far a subscription with `confirmations` may see.

use crate::error::{Code, Result};
use crate::fold::Fold;
use crate::timeline::{MAX_UNDO_WINDOW, MIN_UNDO_WINDOW};
use crate::value::{Integer, Options};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Confirmations {
    Depth(u64),
    Final,
}

impl Confirmations {
    pub fn parse(options: Options) -> Result<Self> {
        let parsed = options.read("confirmations", "a number of blocks, or 'final'", |value| match value == "final" {
            true => Some(Self::Final),
            false => Integer::count_of(value).map(Self::Depth),
        });
        Ok(parsed?.unwrap_or(Self::Depth(0)))
    }

    /// The first block that is held back. It goes by the head that the stream has checked, not one that it has only seen.
    pub fn gate(self, fold: &Fold) -> u64 {
        let confirmed = match (self, fold.timeline().progress().heights) {
            (Self::Depth(0), _) => u64::MAX,
            (Self::Depth(depth), Some(tip)) => (tip.head + 1).saturating_sub(depth),
            (Self::Final, Some(tip)) => tip.unsettled,
            (_, None) => 0,
        };
        confirmed.min(fold.valid_next())
    }

    /// Rows can be held back only as far as each block's changes are sure to be kept apart.
    pub fn check_for_rows(self, fold: &Fold, finality: Option<u64>) -> Result<()> {
        let kept = finality.unwrap_or(0).clamp(MIN_UNDO_WINDOW, MAX_UNDO_WINDOW).max(fold.definition().history);
        match self {
            Self::Depth(depth) if depth > kept => Err(Code::BlockUnavailable.error(format!(
                "Rows cannot wait for {depth} confirmations, since changes are kept for {kept} blocks. \
                 Ask for fewer or for 'final', or set the processor's `history`."
            ))),
            _ => Ok(()),
        }
    }
}
