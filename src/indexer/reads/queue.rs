//! Limits the work of the reads that are answered at once, and queues the long ones.

use crate::runtime::{Runtime, TURN_WORK, WorkBudget};
use foldhash::HashMap;
use futures::channel::oneshot;

/// A read of up to this much work is always answered at once.
const SMALL_READ_WORK: u64 = 4_096;
/// Larger reads share the work of one turn in each such period, so that a burst of them cannot keep the worker busy.
const PERIOD_MS: f64 = 8.0;

/// Shares the worker's time between the reads of all sessions.
#[derive(Default)]
pub struct ReadQueue {
    /// The work that larger reads have done in this period.
    spent: u64,
    period_start: f64,
    /// For each session, a channel that closes when the last long read in its queue ends.
    last_reads: HashMap<u32, oneshot::Receiver<()>>,
}

/// The session's next long read waits until this is dropped.
pub struct ReadPermit {
    _closed_on_drop: oneshot::Sender<()>,
}

impl ReadQueue {
    /// The budget for a read that is tried at once. Pass it to [`ReadQueue::charge`] afterwards.
    pub fn allowance(&mut self, runtime: &dyn Runtime) -> WorkBudget {
        if self.spent > 0 && runtime.now() >= self.period_start + PERIOD_MS {
            self.spent = 0;
        }
        WorkBudget::one_turn(TURN_WORK.saturating_sub(self.spent).max(SMALL_READ_WORK))
    }

    pub fn charge(&mut self, budget: &WorkBudget, runtime: &dyn Runtime) {
        if budget.work_done() > SMALL_READ_WORK {
            if self.spent == 0 {
                self.period_start = runtime.now();
            }
            self.spent += budget.work_done();
        }
    }

    /// A session's long reads run one after the other, and take turns with those of other sessions.
    pub fn enqueue(&mut self, session: u32) -> impl Future<Output = ReadPermit> + use<> {
        let (sender, receiver) = oneshot::channel();
        let earlier_read = self.last_reads.insert(session, receiver);
        async move {
            if let Some(earlier_read) = earlier_read {
                let _closed = earlier_read.await;
            }
            ReadPermit { _closed_on_drop: sender }
        }
    }

    pub fn forget_session(&mut self, session: u32) {
        self.last_reads.remove(&session);
    }
}
