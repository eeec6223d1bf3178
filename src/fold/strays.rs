//! Halts a fold whose handler has finished and left work behind, such as a callback that writes a row later.
//!
//! That write is lost, so the handler's block is wrong. It may have been applied by the time that this shows.

use super::{Fold, Stray};

impl Fold {
    /// Takes back the blocks that stray work was meant for.
    pub(super) fn heed_stray(&self) {
        let handlers = self.handlers.borrow().clone();
        let Some(Stray { block, failure }) = handlers.and_then(|handlers| handlers.take_stray()) else { return };
        self.forget_rows();
        if block < self.next() {
            self.undo_from(block);
        }
        let halts_earlier = self.halt.borrow().as_ref().is_some_and(|(halt, _)| *halt <= block);
        if let Some(failure) = failure.filter(|_| !halts_earlier) {
            self.stop_at(block, failure);
        }
    }
}
