//! Decides which reads are answered in the task that brought them, and lines up the others.

use crate::runtime::{Pace, TURN_WORK};
use foldhash::HashMap;
use futures::channel::oneshot;

/// A read of up to this much work is always answered at once.
const SMALL_WORK: u64 = 4_096;
/// Larger ones share one turn in this many milliseconds, so that a burst of them cannot keep the worker busy.
const PERIOD: f64 = 8.0;

#[derive(Default)]
pub struct ReadQueue {
    spent: u64,
    period_start: f64,
    /// By session: ends with its last long read.
    last_reads: HashMap<u32, oneshot::Receiver<()>>,
}

/// The session's next long read waits until this is dropped.
pub struct Place {
    _next: oneshot::Sender<()>,
}

impl ReadQueue {
    /// The pace for a read that is tried at once. Pass it to `charge` afterwards.
    pub fn allowance(&mut self, now: &dyn Fn() -> f64) -> Pace {
        if self.spent > 0 && now() >= self.period_start + PERIOD {
            self.spent = 0;
        }
        Pace::one_turn(TURN_WORK.saturating_sub(self.spent).max(SMALL_WORK))
    }

    pub fn charge(&mut self, pace: &Pace, now: &dyn Fn() -> f64) {
        if pace.done() > SMALL_WORK {
            if self.spent == 0 {
                self.period_start = now();
            }
            self.spent += pace.done();
        }
    }

    /// A session's long reads run one after the other, and take turns with those of other sessions.
    pub fn line_up(&mut self, session: u32) -> impl Future<Output = Place> + use<> {
        let (next, ended) = oneshot::channel();
        let earlier = self.last_reads.insert(session, ended);
        async move {
            if let Some(earlier) = earlier {
                let _over = earlier.await;
            }
            Place { _next: next }
        }
    }

    pub fn forget(&mut self, session: u32) {
        self.last_reads.remove(&session);
    }
}
