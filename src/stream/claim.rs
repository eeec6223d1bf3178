//! The record that says what a stream covers. It commits with every change to the logs.

use super::provisional::Provisional;
use super::revisions::Revisions;
use crate::chain::{B256, Header};
use crate::store::record::Format;
use crate::timeline::ChainHeights;
use serde::{Deserialize, Serialize};

pub const CLAIM: Format = Format { kind: "claim", migrations: &[] };

/// Anchors this close to the newest are all kept.
const DENSE_ANCHORS: u64 = 32;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Claim {
    pub identity: u64,
    /// The head when the stream began. Absent until a source that starts behind the head has seen one.
    pub origin: Option<u64>,
    /// Every wanted log of the blocks below this is in `segments`.
    pub next: u64,
    pub segments: Vec<SegmentRef>,
    pub children: usize,
    /// Hashes known from headers, ascending. Unless there is a witness, the last is that of the last block covered.
    pub anchors: Vec<Anchor>,
    pub witness: Option<Witness>,
    pub provisional: Provisional,
    pub revisions: Revisions,
    /// The chain on which the coverage was last seen to lie.
    pub tip: Option<ChainHeights>,
    /// The last batch came from the app, not from a fetcher.
    pub pushed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct SegmentRef {
    /// The first and last of its blocks that have logs.
    pub first: u64,
    pub last: u64,
    pub logs: u32,
    pub bytes: u32,
    pub checksum: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    pub number: u64,
    pub hash: B256,
    /// Zero if not known.
    pub timestamp: u64,
}

/// History is fetched without headers. A block at or past its end vouches for it: if that block is on the chain before
/// and after, all that came in between is too.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Witness {
    /// The first block that depends on it.
    pub from: u64,
    pub anchor: Anchor,
}

impl Anchor {
    pub fn bare(number: u64, hash: B256) -> Self {
        Self { number, hash, timestamp: 0 }
    }

    /// The two hashes that a header gives.
    pub fn both_of(header: &Header) -> impl Iterator<Item = Anchor> + use<> {
        let parent = header.number.checked_sub(1).filter(|_| !header.parent_hash.is_zero());
        [Some(header.into()), parent.map(|number| Self::bare(number, header.parent_hash))].into_iter().flatten()
    }
}

impl From<&Header> for Anchor {
    fn from(header: &Header) -> Self {
        Self { number: header.number, hash: header.hash, timestamp: header.timestamp }
    }
}

impl Claim {
    /// The block whose hash stands for the whole coverage.
    pub fn top(&self) -> Option<Anchor> {
        self.witness.map(|witness| witness.anchor).or(self.anchors.last().copied())
    }

    pub fn add_anchor(&mut self, anchor: Anchor) {
        match self.anchors.binary_search_by_key(&anchor.number, |known| known.number) {
            Ok(index) => self.anchors[index].timestamp = self.anchors[index].timestamp.max(anchor.timestamp),
            Err(index) => self.anchors.insert(index, anchor),
        }
    }

    /// Keeps the oldest anchor of each doubling of age, so that the record stays small and a fork is still found near.
    pub fn thin_anchors(&mut self) {
        let newest = self.anchors.last().map_or(0, |anchor| anchor.number);
        let age = |anchor: &Anchor| newest - anchor.number;
        self.anchors
            .dedup_by(|later, earlier| age(later) >= DENSE_ANCHORS && age(later).ilog2() == age(earlier).ilog2());
    }

    /// The index of the first segment with logs at or past `block`.
    pub fn segment_from(&self, block: u64) -> usize {
        self.segments.partition_point(|segment| segment.last < block)
    }
}
