//! What is offered to the receiver, and what it answers.

use super::Anchor;
use crate::chain::{B256, Block, block_at};
use crate::source::Child;
use crate::timeline::ChainHeights;
use std::ops::Range;

/// Every wanted log from `from` up to `end`. With no blocks in between, it only brings hashes.
pub struct Batch {
    pub from: u64,
    /// Exclusive.
    pub end: u64,
    /// May hold more than the source wants.
    pub blocks: Vec<Block>,
    /// From headers that were read after the logs.
    pub hashes: Vec<Anchor>,
    /// The stream's revision when the range was asked for.
    pub revision: u64,
    pub asked: Asked,
    pub tip: ChainHeights,
    pub origin: Origin,
}

/// The factory children whose logs a batch holds.
#[derive(Clone, Default)]
pub struct Asked {
    /// So many of the stream's list, from its start.
    pub known: usize,
    pub extra: Vec<Child>,
}

impl Asked {
    /// The batch was fetched by topic, whatever the address.
    pub const ALL: usize = usize::MAX;
}

#[derive(Clone, PartialEq, Eq)]
pub enum Origin {
    /// From a node. Blocks from `provisional_from` on will be read again, and so will `silences`.
    Fetched { provisional_from: u64, silences: Vec<Range<u64>> },
    /// From the app, which has no more to give than it gave.
    Pushed,
}

impl Origin {
    pub(super) fn silences(&self) -> &[Range<u64>] {
        match self {
            Self::Fetched { silences, .. } => silences,
            Self::Pushed => &[],
        }
    }
}

/// Only `Accepted` has written the batch.
#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Accepted,
    /// The receiver wants another range, or first a fork found.
    Elsewhere,
    /// Offer it again with this.
    Lacks(Lack),
    /// Its logs and headers are from different branches at this block.
    Mixed(u64),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Lack {
    Children(Vec<Child>),
    Hashes(Vec<u64>),
    Details { timestamps: Vec<u64>, transactions: Vec<B256> },
}

impl Batch {
    pub(super) fn hash_at(&self, number: u64) -> Option<B256> {
        self.hashes.iter().find(|anchor| anchor.number == number).map(|anchor| anchor.hash)
    }

    /// A block at which its headers disagree with each other or with its logs.
    pub fn mixed_at(&self) -> Option<u64> {
        let disagrees = |anchor: &&Anchor| {
            self.hash_at(anchor.number) != Some(anchor.hash)
                || block_at(&self.blocks, anchor.number).is_some_and(|block| block.hash != anchor.hash)
        };
        self.hashes.iter().find(disagrees).map(|anchor| anchor.number)
    }

    pub(super) fn lacks_hashes(&self, numbers: impl IntoIterator<Item = u64>) -> Option<Verdict> {
        let lacking: Vec<u64> = numbers.into_iter().filter(|number| self.hash_at(*number).is_none()).collect();
        (!lacking.is_empty()).then_some(Verdict::Lacks(Lack::Hashes(lacking)))
    }
}
