//! Keeps a failure that lasts from costing the node much: each try asks for few blocks, and the tries grow rare.

use crate::error::{Code, Error};
use crate::runtime::Runtime;
use std::cell::RefCell;
use std::rc::Rc;

/// The first tries follow one another quickly, with waits that double up to this.
const FIRST_WAIT_MS: f64 = 40.0;
const LONGEST_QUICK_WAIT_MS: f64 = 2_000.0;
/// Later, a wait is this share of the time that the stall has lasted, up to a limit.
const WAIT_SHARE: f64 = 0.25;
const LONGEST_WAIT_MS: f64 = 60_000.0;
/// Backends of one balancer disagree for a moment all the time, so that is reported only after so many failures.
const UNREPORTED_DISAGREEMENTS: u32 = 5;
/// A reorg redirects a fetcher a few times in a row. Only after more than these does it wait between tries.
const ORDINARY_REDIRECTIONS: u32 = 3;
const FIRST_REDIRECTED_WAIT_MS: f64 = 20.0;
/// A stalled fetcher asks for one block. After each try that works, it asks for this many times as many.
const GROWTH: u64 = 32;

/// The failures of one kind of work since it was last done. Each `note_` of a failure gives the milliseconds to wait.
pub struct Stall {
    runtime: Rc<dyn Runtime>,
    record: RefCell<FailureRecord>,
}

#[derive(Default)]
struct FailureRecord {
    failures: u32,
    redirections: u32,
    /// How often not even the head could be read.
    outages: u32,
    first_failed_at: f64,
    /// The block that the work had reached at the last failure.
    block_reached: u64,
    next_try_at: f64,
    /// The most blocks that the next try asks for, if that is limited.
    most_blocks: Option<u64>,
    error: Option<Error>,
}

impl Stall {
    pub fn new(runtime: Rc<dyn Runtime>) -> Self {
        Self { runtime, record: RefCell::default() }
    }

    /// The error to show, once a failure has lasted long enough to be worth showing.
    pub fn error(&self) -> Option<Error> {
        self.record.borrow().error.clone()
    }

    pub fn is_failing(&self) -> bool {
        let record = self.record.borrow();
        record.failures + record.redirections + record.outages > 0
    }

    pub fn is_waiting(&self) -> bool {
        self.runtime.now() < self.record.borrow().next_try_at
    }

    pub fn most_blocks(&self) -> u64 {
        self.record.borrow().most_blocks.unwrap_or(u64::MAX)
    }

    /// The work is done, or its failures no longer say anything.
    pub fn clear(&self) {
        self.record.take();
    }

    /// A part of the work has succeeded.
    pub fn note_success(&self) {
        let record = &mut *self.record.borrow_mut();
        record.most_blocks = record.most_blocks.map(|blocks| blocks.saturating_mul(GROWTH));
        // A small try or two can get through a stall, so the error stands until the third has worked.
        if record.most_blocks.is_none_or(|blocks| blocks > GROWTH * GROWTH) {
            record.error = None;
        }
    }

    /// The head could not be read. Such tries are cheap, and the pool already spaces them for each endpoint.
    pub fn note_outage(&self, error: Error) -> f64 {
        let record = &mut *self.record.borrow_mut();
        record.outages += 1;
        record.error = Some(error);
        self.runtime.backoff(record.outages, FIRST_WAIT_MS, LONGEST_QUICK_WAIT_MS)
    }

    /// The head has been read. If an outage was all that was wrong, the error is over.
    pub fn end_outage(&self) {
        let record = &mut *self.record.borrow_mut();
        if record.outages > 0 && record.failures == 0 {
            record.error = None;
        }
        record.outages = 0;
    }

    /// The receiver wanted other blocks than it was offered. That is no failure, unless it never ends.
    pub fn note_redirection(&self) -> f64 {
        let record = &mut *self.record.borrow_mut();
        record.redirections += 1;
        match record.redirections.saturating_sub(ORDINARY_REDIRECTIONS) {
            0 => 0.0,
            too_many => self.runtime.backoff(too_many, FIRST_REDIRECTED_WAIT_MS, LONGEST_QUICK_WAIT_MS),
        }
    }

    pub fn note_failure(&self, error: Error, block_reached: u64) -> f64 {
        let (record, now) = (&mut *self.record.borrow_mut(), self.runtime.now());
        // Work that keeps getting further is not stalled, however often it fails. The blocks of the first two small
        // tries do not count as getting further.
        let by_small_tries = if record.most_blocks.is_some() { GROWTH * 2 } else { 0 };
        if record.failures == 0 || block_reached > record.block_reached + by_small_tries {
            (record.failures, record.first_failed_at) = (0, now);
        }
        record.failures += 1;
        record.block_reached = block_reached;
        record.most_blocks = (record.failures > 1).then_some(1);
        if error.code != Code::NodeBehind || record.failures > UNREPORTED_DISAGREEMENTS {
            record.error = Some(error);
        }
        let quick_wait = self.runtime.backoff(record.failures, FIRST_WAIT_MS, LONGEST_QUICK_WAIT_MS);
        let wait = quick_wait.max((now - record.first_failed_at) * WAIT_SHARE).min(LONGEST_WAIT_MS);
        record.next_try_at = now + wait;
        wait
    }
}
