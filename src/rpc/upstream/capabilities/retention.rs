//! How far back an endpoint is known to have logs and headers. `ops::logs::retention` finds that out.

use crate::chain::Header;
use crate::rpc::wire::{Answer, Cause, Refusal};

/// After so many refusals in a row to give all the logs of a block, an endpoint is not asked for that again.
const MAX_UNFILTERED_REFUSALS: u32 = 4;

/// The oldest of what an endpoint is known to have. History is pruned from its start, so it has all that came later.
/// A block of `u64::MAX` stands for none.
pub struct Retention {
    logs_from: u64,
    headers_from: u64,
    /// The lowest block whose header showed that it has logs, and which can therefore serve for a test.
    lowest_with_logs: u64,
    /// The highest block that it was found to have pruned, though it answers for it with success.
    pruned_at: Option<u64>,
    has_failed_test: bool,
    /// How often in a row it has refused to give all the logs of a block.
    unfiltered_refusals: u32,
}

/// The result of testing whether an endpoint has the logs from some block on.
pub enum RetentionFinding {
    /// It has the logs of this block, which is the tested one or a later one.
    Kept(u64),
    /// With the evidence.
    Pruned(Box<Refusal>),
    Unknown,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            logs_from: u64::MAX,
            headers_from: u64::MAX,
            lowest_with_logs: u64::MAX,
            pruned_at: None,
            has_failed_test: false,
            unfiltered_refusals: 0,
        }
    }
}

impl Retention {
    pub fn has_logs_from(&self, block: u64) -> bool {
        self.logs_from <= block
    }

    pub fn has_headers_from(&self, block: u64) -> bool {
        self.headers_from <= block
    }

    pub fn lowest_with_logs(&self) -> u64 {
        self.lowest_with_logs
    }

    pub fn is_known_to_prune(&self) -> bool {
        self.pruned_at.is_some()
    }

    pub fn has_failed_test(&self) -> bool {
        self.has_failed_test
    }

    /// Whether it is still worth asking for all the logs of a block.
    pub fn may_serve_unfiltered(&self) -> bool {
        self.unfiltered_refusals < MAX_UNFILTERED_REFUSALS
    }

    pub fn note_header(&mut self, header: &Header) {
        self.headers_from = self.headers_from.min(header.number);
        if header.has_logs {
            self.lowest_with_logs = self.lowest_with_logs.min(header.number);
        }
    }

    /// The endpoint has given a log of this block.
    pub fn note_log(&mut self, block: u64) {
        self.logs_from = self.logs_from.min(block);
    }

    pub fn forget_lowest_with_logs(&mut self) {
        self.lowest_with_logs = u64::MAX;
    }

    pub fn note_unfiltered_served(&mut self) {
        self.unfiltered_refusals = 0;
    }

    pub fn note_unfiltered_refused(&mut self) {
        self.unfiltered_refusals += 1;
    }

    pub fn note_failed_test(&mut self) {
        self.has_failed_test = true;
    }

    /// Takes in the result of a test, and fails if the endpoint is not to be asked for logs from block `from`.
    pub fn conclude(&mut self, from: u64, finding: RetentionFinding, has_other_endpoints: bool) -> Answer<()> {
        // An answer with such old logs may have come while the test ran.
        let is_proven = self.has_logs_from(from);
        // A backend that was failing looks pruned for a while, so a better finding for the same blocks replaces that.
        if is_proven || !matches!(finding, RetentionFinding::Pruned(_)) {
            self.pruned_at = self.pruned_at.filter(|pruned| *pruned < from);
        }
        if is_proven {
            return Ok(());
        }
        // Where another endpoint can serve, one that is known to prune gets no benefit of the doubt.
        let needs_proof = self.is_known_to_prune() && has_other_endpoints;
        match finding {
            RetentionFinding::Pruned(evidence) => {
                self.pruned_at = self.pruned_at.max(Some(from));
                Err(evidence)
            }
            RetentionFinding::Kept(block) if block > from && needs_proof => {
                self.note_log(block);
                Err(Refusal::new(Cause::Pruned, format!("its logs begin somewhere before block {block}"))
                    .with_block(block))
            }
            RetentionFinding::Unknown if needs_proof => Err(Refusal::new(Cause::Pruned, "it has pruned old logs")),
            RetentionFinding::Kept(_) | RetentionFinding::Unknown => {
                self.logs_from = from;
                Ok(())
            }
        }
    }
}
