//! Runs the work of subscriptions that is too long for the task that publishes.

use crate::runtime::{Background, Pace, Pending, Runtime, Signal};
use std::rc::Rc;

/// Clones share one signal.
#[derive(Clone)]
pub struct BackgroundRunner {
    pub runtime: Rc<dyn Runtime>,
    /// Raised when work that outlasted its turn has ended.
    pub finished: Signal,
}

impl BackgroundRunner {
    /// `work` runs in this task for as long as `turn` has room, and then in turns of its own.
    pub fn start<T: 'static>(&self, turn: &Pace, work: impl FnOnce(Rc<Pace>) -> Pending<T>) -> Background<T> {
        Background::start(&self.runtime, &self.finished, turn, work)
    }
}
