//! The block hashes that tie a stream to one chain.

use crate::chain::{B256, Block, Header};
use serde::{Deserialize, Serialize};

/// A block's number and hash. If a chain has this block, it also has every block that came before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    pub number: u64,
    pub hash: B256,
    /// Zero if not known.
    pub timestamp: u64,
}

/// A block that vouches for history, which is fetched without headers.
///
/// It lies at or past the end of that history. If it is on the node's chain both before and after the fetching, then
/// no reorg has touched the blocks below it meanwhile, and all the logs that came are of one chain.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Witness {
    /// The first block that depends on it.
    pub from: u64,
    pub anchor: Anchor,
}

impl Anchor {
    /// An anchor whose timestamp is not known.
    pub fn bare(number: u64, hash: B256) -> Self {
        Self { number, hash, timestamp: 0 }
    }

    /// The anchor that a block's logs give. It has no timestamp, since not every source stores those.
    pub fn of_logs(block: &Block) -> Self {
        Self::bare(block.number, block.hash)
    }

    /// The two anchors that a header gives: its own, and its parent's if it names one.
    pub fn both_of(header: &Header) -> impl Iterator<Item = Anchor> + use<> {
        let has_parent = header.number > 0 && !header.parent_hash.is_zero();
        let parent = has_parent.then(|| Self::bare(header.number - 1, header.parent_hash));
        [Some(header.into()), parent].into_iter().flatten()
    }
}

impl From<&Header> for Anchor {
    fn from(header: &Header) -> Self {
        Self { number: header.number, hash: header.hash, timestamp: header.timestamp }
    }
}
