//! The errors of a processor's code that keep its fold from going on.

use crate::error::Error;
use std::cell::RefCell;

/// A block that cannot be folded, and why.
pub struct BlockError {
    pub block: u64,
    pub error: Error,
}

/// None of this is stored, so the next worker tries again.
#[derive(Default)]
pub struct Halts {
    load_error: RefCell<Option<Error>>,
    block_error: RefCell<Option<BlockError>>,
}

impl Halts {
    /// Why the code cannot run at all.
    pub fn load_error(&self) -> Option<Error> {
        self.load_error.borrow().clone()
    }

    pub fn set_load_error(&self, error: Option<Error>) {
        self.load_error.replace(error);
    }

    /// The block that the fold cannot get past. It may still have earlier blocks to fold.
    pub fn failed_block(&self) -> Option<u64> {
        self.block_error.borrow().as_ref().map(|failure| failure.block)
    }

    /// The error of the failed block, if a fold whose next block is `next` has come up to it.
    pub fn error_at(&self, next: u64) -> Option<Error> {
        let failure = self.block_error.borrow();
        failure.as_ref().filter(|failure| next >= failure.block).map(|failure| failure.error.clone())
    }

    pub fn set_block_error(&self, failure: BlockError) {
        self.block_error.replace(Some(failure));
    }

    pub fn clear_block_error(&self) {
        self.block_error.take();
    }
}
