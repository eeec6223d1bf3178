//! Whether the size of an answer suggests that the endpoint has cut it short without saying so.
//!
//! A cap may be any number, of logs or of bytes. What gives it away is that no answer is ever larger.

use crate::chain::Block;

/// No endpoint cuts an answer that is smaller than this in both ways.
const LEAST_CAP: Size = Size { logs: 32, bytes: 32 << 10 };
const CHECKED_TIES: u32 = 2;
/// About what a log takes as JSON, without its topics and data; and what a topic takes.
const LOG_BYTES: usize = 420;
const TOPIC_BYTES: usize = 69;

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub logs: u64,
    pub bytes: u64,
}

impl Size {
    pub fn of(blocks: &[Block], sent: usize) -> Self {
        let logs = blocks.iter().flat_map(|block| &block.logs);
        let bytes: usize = logs.map(|log| LOG_BYTES + log.topics.len() * TOPIC_BYTES + log.data.len() * 2).sum();
        Self { logs: sent as u64, bytes: bytes as u64 }
    }

    pub fn may_be_cut(self) -> bool {
        self.reaches(LEAST_CAP)
    }

    pub fn reaches(self, other: Self) -> bool {
        self.logs >= other.logs || self.bytes >= other.bytes
    }

    /// A cap on bytes cuts at a different size each time, by up to the size of one log.
    pub fn with_slack(self) -> Self {
        Self { logs: self.logs, bytes: self.bytes - self.bytes / 4 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Suspicion {
    None,
    /// The endpoint often sends just this much, and never more, as on a chain whose blocks are all alike.
    Usual,
    /// It has never sent so much, or seldom.
    Record,
    /// It has been caught cutting an answer of this size.
    Caught,
}

#[derive(Default)]
pub struct Cuts {
    largest: Size,
    /// How often that has been equalled.
    ties: u32,
    /// The smallest answer that was found to be cut, and the latest.
    caught: Option<(Size, Size)>,
}

impl Cuts {
    pub fn see(&mut self, size: Size) -> Suspicion {
        let largest = self.largest;
        self.largest = Size { logs: largest.logs.max(size.logs), bytes: largest.bytes.max(size.bytes) };
        let ties_bytes = size.bytes.abs_diff(largest.bytes) <= largest.bytes / 64;
        match self.caught {
            _ if !size.may_be_cut() => Suspicion::None,
            Some((smallest, _)) if size.reaches(smallest.with_slack()) => Suspicion::Caught,
            _ if size.logs == largest.logs || ties_bytes => {
                self.ties += 1;
                if self.ties > CHECKED_TIES && size.logs <= largest.logs { Suspicion::Usual } else { Suspicion::Record }
            }
            _ if size.reaches(largest) => {
                self.ties = 0;
                Suspicion::Record
            }
            _ => Suspicion::None,
        }
    }

    pub fn forget_ties(&mut self) {
        self.ties = 0;
    }

    /// Whether it is just the size at which the last answer was cut.
    pub fn is_at_cap(&self, size: Size) -> bool {
        self.caught
            .is_some_and(|(_, latest)| size.logs == latest.logs || size.bytes.abs_diff(latest.bytes) <= size.bytes / 16)
    }

    /// Says whether the last one that was caught had about the same size. Once may have been a backend that lagged.
    pub fn note_cut(&mut self, size: Size) -> bool {
        let is_again = self.is_at_cap(size);
        let smallest = self.caught.map_or(size, |(smallest, _)| smallest);
        let smallest = Size { logs: smallest.logs.min(size.logs), bytes: smallest.bytes.min(size.bytes) };
        self.caught = Some((smallest, size));
        is_again
    }
}
