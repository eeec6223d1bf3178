//! Whether the size of an answer suggests that the endpoint has cut it short without saying so.
//!
//! A cap may be any number, of logs or of bytes. What gives it away is that no answer is ever larger.

use crate::chain::Block;

/// No endpoint cuts an answer that is smaller than this in both logs and bytes.
const SMALLEST_CAP: AnswerSize = AnswerSize { logs: 32, bytes: 32 << 10 };
/// So many answers that equal the largest are checked in any case. After that, the size counts as usual.
const CHECKED_TIES: u32 = 2;
/// About what a log takes as JSON, without its topics and data; and what a topic takes.
const LOG_BYTES: usize = 420;
const TOPIC_BYTES: usize = 69;

/// The size of an answer to `eth_getLogs`, in both the measures that a node may cap.
#[derive(Clone, Copy, Default)]
pub struct AnswerSize {
    pub logs: u64,
    /// An estimate, made from the logs.
    pub bytes: u64,
}

impl AnswerSize {
    pub fn of(blocks: &[Block], logs_sent: usize) -> Self {
        let logs = blocks.iter().flat_map(|block| &block.logs);
        let bytes: usize = logs.map(|log| LOG_BYTES + log.topics.len() * TOPIC_BYTES + log.data.len() * 2).sum();
        Self { logs: logs_sent as u64, bytes: bytes as u64 }
    }

    pub fn may_be_cut(self) -> bool {
        self.reaches(SMALLEST_CAP)
    }

    /// Whether a cap that cut `other` could have cut this too. A cap on bytes cuts at a different size each time, by up
    /// to the size of one log, so a quarter fewer bytes still count.
    pub fn nearly_reaches(self, other: Self) -> bool {
        self.reaches(Self { logs: other.logs, bytes: other.bytes - other.bytes / 4 })
    }

    /// Whether it is at least as large in either measure.
    fn reaches(self, other: Self) -> bool {
        self.logs >= other.logs || self.bytes >= other.bytes
    }
}

/// How strongly its size suggests that an answer was cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CutSuspicion {
    None,
    /// The endpoint often sends just this much, and never more, as on a chain whose blocks are all alike.
    UsualMaximum,
    /// It has never sent so much, or seldom.
    NewMaximum,
    /// It has been caught cutting an answer of this size.
    KnownCut,
}

/// The largest answer of one endpoint, and the answers that it was caught cutting.
#[derive(Default)]
pub struct AnswerSizes {
    largest: AnswerSize,
    /// How often `largest` has been equalled.
    ties: u32,
    cuts: Option<KnownCuts>,
}

#[derive(Clone, Copy)]
struct KnownCuts {
    smallest: AnswerSize,
    latest: AnswerSize,
}

impl AnswerSizes {
    /// Counts an answer in, and says how suspect its size is.
    pub fn note_answer(&mut self, size: AnswerSize) -> CutSuspicion {
        let largest = self.largest;
        self.largest = AnswerSize { logs: largest.logs.max(size.logs), bytes: largest.bytes.max(size.bytes) };
        let is_tie = size.logs == largest.logs || size.bytes.abs_diff(largest.bytes) <= largest.bytes / 64;
        if !size.may_be_cut() {
            CutSuspicion::None
        } else if self.cuts.is_some_and(|cuts| size.nearly_reaches(cuts.smallest)) {
            CutSuspicion::KnownCut
        } else if is_tie {
            self.ties += 1;
            let is_usual = self.ties > CHECKED_TIES && size.logs <= largest.logs;
            if is_usual { CutSuspicion::UsualMaximum } else { CutSuspicion::NewMaximum }
        } else if size.reaches(largest) {
            self.ties = 0;
            CutSuspicion::NewMaximum
        } else {
            CutSuspicion::None
        }
    }

    pub fn forget_ties(&mut self) {
        self.ties = 0;
    }

    /// Whether the last answer that was cut had just this size.
    pub fn matches_last_cut(&self, size: AnswerSize) -> bool {
        self.cuts.is_some_and(|KnownCuts { latest, .. }| {
            size.logs == latest.logs || size.bytes.abs_diff(latest.bytes) <= size.bytes / 16
        })
    }

    pub fn note_cut(&mut self, size: AnswerSize) {
        let smallest = self.cuts.map_or(size, |cuts| cuts.smallest);
        let smallest = AnswerSize { logs: smallest.logs.min(size.logs), bytes: smallest.bytes.min(size.bytes) };
        self.cuts = Some(KnownCuts { smallest, latest: size });
    }
}
