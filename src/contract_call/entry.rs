//! One provisional answer, and when it is to be verified next.

use super::record::{KeyedCall, ProvisionalRecord};
use crate::chain::CallOutcome;
use crate::error::{Code, Result};
use crate::runtime::Runtime;
use crate::store::Write;
use std::cell::{Cell, RefCell};

/// The wait before an answer is first verified, and the shortest between two later checks.
const FIRST_CHECK_MS: f64 = 1_500.0;
const NEXT_CHECK_MS: f64 = 12_000.0;
/// The longest wait after checks that have failed.
const LONGEST_RETRY_MS: f64 = 60_000.0;
/// The same where a next check is unlikely to help: the block's state is pruned, or the answers keep differing.
const LONGEST_HOPELESS_RETRY_MS: f64 = 3_600_000.0;

/// An answer that may be wrong.
pub struct ProvisionalAnswer {
    keyed: KeyedCall,
    outcome: RefCell<CallOutcome>,
    /// How many times a node has given this outcome again.
    confirmations: Cell<u8>,
    is_stored: Cell<bool>,
    /// The outcome has been replaced, and the folds that used the old one have yet to be told.
    has_untold_correction: Cell<bool>,
    /// How many checks in a row have ended with an error.
    failures: Cell<u32>,
    /// How many checks have got answers that did not even agree with each other.
    disputes: Cell<u32>,
    due_at: Cell<f64>,
}

impl ProvisionalAnswer {
    /// It counts as not stored until [`ProvisionalAnswer::mark_stored`] is called.
    pub fn new(record: ProvisionalRecord, now: f64) -> Self {
        Self {
            keyed: record.keyed,
            outcome: RefCell::new(record.outcome),
            confirmations: Cell::new(record.confirmations),
            is_stored: Cell::new(false),
            has_untold_correction: Cell::new(false),
            failures: Cell::new(0),
            disputes: Cell::new(0),
            due_at: Cell::new(now + FIRST_CHECK_MS),
        }
    }

    pub fn keyed(&self) -> &KeyedCall {
        &self.keyed
    }

    pub fn block(&self) -> u64 {
        self.keyed.call.block
    }

    pub fn outcome(&self) -> CallOutcome {
        self.outcome.borrow().clone()
    }

    /// What stores it as it is now, with the stream that has this digest.
    pub fn writes(&self, digest: &str) -> Vec<Write> {
        self.keyed.put_provisional(digest, &self.outcome.borrow(), self.confirmations.get())
    }

    pub fn is_stored(&self) -> bool {
        self.is_stored.get()
    }

    pub fn mark_stored(&self) {
        self.is_stored.set(true);
    }

    /// A node has given the same outcome again.
    pub fn confirm(&self) {
        self.confirmations.update(|count| count.saturating_add(1));
    }

    pub fn is_confirmed(&self) -> bool {
        self.confirmations.get() > 0
    }

    /// Whether it has had all the checks that are made before its block is settled.
    pub fn awaits_settling(&self) -> bool {
        // A node that lacks the block answers with no data, or with a revert, so those are checked once more.
        let has_data = matches!(&*self.outcome.borrow(), CallOutcome::Returned(data) if !data.is_empty());
        self.confirmations.get() >= if has_data { 1 } else { 2 }
    }

    /// Replaces an outcome that has proved wrong.
    pub fn correct(&self, outcome: CallOutcome) {
        self.outcome.replace(outcome);
        self.confirmations.set(0);
        self.has_untold_correction.set(true);
    }

    pub fn has_untold_correction(&self) -> bool {
        self.has_untold_correction.get()
    }

    pub fn mark_correction_told(&self) {
        self.has_untold_correction.set(false);
    }

    /// A check has got three different outcomes, counting this one.
    pub fn note_dispute(&self) {
        self.disputes.update(|count| count + 1);
    }

    /// How many checks in a row have ended with an error.
    pub fn failures(&self) -> u32 {
        self.failures.get()
    }

    pub fn is_due(&self, now: f64) -> bool {
        self.is_stored.get() && self.due_at.get() <= now
    }

    /// Sets the time of the next check by how the last one has ended.
    pub fn schedule_after(&self, check: Result<()>, runtime: &(dyn Runtime + 'static)) {
        let wait_ms = match check {
            Ok(()) => {
                self.failures.set(0);
                runtime.backoff(self.disputes.get(), NEXT_CHECK_MS, LONGEST_HOPELESS_RETRY_MS)
            }
            Err(error) => {
                self.failures.update(|count| count + 1);
                let is_pruned = error.code == Code::HistoryPruned;
                let longest_ms = if is_pruned { LONGEST_HOPELESS_RETRY_MS } else { LONGEST_RETRY_MS };
                runtime.backoff(self.failures.get(), NEXT_CHECK_MS, longest_ms)
            }
        };
        self.due_at.set(runtime.now() + wait_ms);
    }
}
