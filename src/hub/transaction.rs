//! What is known of one transaction, for every tab that asks.

use crate::chain::{Address, B256};
use crate::fold::{EventBlocks, Fold};
use crate::protocol::{Inclusion, TransactionStatus};
use std::cell::Cell;

pub struct TransactionWatch {
    pub hash: B256,
    /// Its sender and nonce.
    pub sender: Cell<Option<(Address, u64)>>,
    pub fate: Cell<Fate>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    /// The stored logs are still being searched.
    Sought,
    Unknown,
    Pending,
    Replaced,
    /// By the node's word.
    Included {
        block: u64,
        success: bool,
        /// The block was settled before the node was asked. An older answer may be of an orphaned block.
        settled: bool,
        /// Its receipt has a log that the processor wants, which the fold has not had.
        awaited: bool,
    },
    /// The fold has applied a log of it, so the node need not be asked.
    Logged {
        block: u64,
    },
}

impl TransactionWatch {
    pub fn look_in(&self, trail: &EventBlocks) {
        if let Some(block) = trail.block_of(&self.hash) {
            self.fate.set(Fate::Logged { block });
        }
    }

    pub fn take_back(&self, from: u64) {
        if self.block().is_some_and(|(block, _)| block >= from) {
            self.fate.set(Fate::Pending);
        }
    }

    /// Another fold is canonical, which need not report the loss of a log that it never had.
    pub fn doubt(&self, canonical: Option<&Fold>) {
        if let Fate::Logged { block } = self.fate.get()
            && self.status(canonical).status != Inclusion::Final
        {
            self.fate.set(Fate::Included { block, success: true, settled: false, awaited: false });
        }
    }

    pub fn status(&self, canonical: Option<&Fold>) -> TransactionStatus {
        let (fate, block) = (self.fate.get(), self.block().map(|(block, _)| block));
        let is_below = |end: Option<u64>| block.zip(end).is_some_and(|(block, end)| block < end);
        let unsettled =
            canonical.and_then(|fold| Some(fold.timeline().progress().heights?.unsettled.min(fold.valid_next())));
        let status = match fate {
            Fate::Sought | Fate::Unknown => Inclusion::Unknown,
            Fate::Pending => Inclusion::Pending,
            Fate::Replaced => Inclusion::Replaced,
            Fate::Included { settled: true, .. } => Inclusion::Final,
            Fate::Logged { .. } if is_below(unsettled) => Inclusion::Final,
            _ => Inclusion::Included,
        };
        let success = self.block().map(|(_, success)| success);
        let indexed = is_below(canonical.map(Fold::next)) && !matches!(fate, Fate::Included { awaited: true, .. });
        TransactionStatus { status, block_number: block, success, indexed }
    }

    fn block(&self) -> Option<(u64, bool)> {
        match self.fate.get() {
            Fate::Included { block, success, .. } => Some((block, success)),
            Fate::Logged { block } => Some((block, true)),
            _ => None,
        }
    }
}
