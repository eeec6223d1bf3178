//! Cuts long work into turns, between which the worker answers its tabs.
//!
//! Work is counted, not timed: a count costs nothing to read, and is the same in tests as in a browser.

use super::interface::{Pending, Runtime};
use futures::FutureExt;
use futures::future::OptionFuture;
use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

/// The work of one turn, which takes a few milliseconds. A unit is about what it takes to test one value.
pub const TURN_WORK: u64 = 65_536;

/// Says how much work may be done before the next pause.
///
/// Long work is an `async` function that counts its steps against a budget. Given another kind of budget, the same
/// function serves callers that cannot wait.
pub struct WorkBudget {
    /// `None` if the work cannot be resumed after a pause.
    runtime: Option<Rc<dyn Runtime>>,
    work_done: Cell<u64>,
    /// The value of `work_done` beyond which the work must pause.
    turn_end: Cell<u64>,
    /// The value of `work_done` beyond which [`WorkBudget::at_most`] gives up.
    limit: Cell<u64>,
}

impl WorkBudget {
    /// Pauses after each [`TURN_WORK`], and then goes on.
    pub fn in_turns(runtime: &Rc<dyn Runtime>) -> Self {
        Self { runtime: Some(runtime.clone()), ..Self::one_turn(TURN_WORK) }
    }

    /// Stops for good after this much work. Run the work with `now_or_never`.
    pub fn one_turn(work: u64) -> Self {
        Self { runtime: None, work_done: Cell::new(0), turn_end: Cell::new(work), limit: Cell::new(u64::MAX) }
    }

    /// Does all of the work in this task, however long it takes.
    pub fn run_without_pause<T>(work: impl AsyncFnOnce(&Self) -> T) -> T {
        work(&Self::one_turn(u64::MAX)).now_or_never().expect("work that waits only for its budget ends at once")
    }

    /// Whether the work is resumed after a pause.
    pub fn can_wait(&self) -> bool {
        self.runtime.is_some()
    }

    /// All the work that has been counted, in this turn and the earlier ones.
    pub fn work_done(&self) -> u64 {
        self.work_done.get()
    }

    /// How much the next job may do, in a turn that several jobs share. No job gets more than [`TURN_WORK`].
    pub fn left_in_turn(&self) -> u64 {
        self.turn_end.get().saturating_sub(self.work_done.get()).min(TURN_WORK)
    }

    /// Makes the present turn end after this much more work.
    pub fn end_turn_after(&self, work: u64) {
        self.turn_end.set(self.work_done.get() + work);
    }

    /// Counts work where the caller cannot pause. If that uses up the turn, the next `step` pauses.
    #[inline]
    pub fn count(&self, work: usize) {
        self.work_done.set(self.work_done.get() + work as u64);
    }

    /// Counts work where the caller would rather give up than pause. `None` if the turn is used up, for use with `?`.
    #[inline]
    pub fn fits(&self, work: usize) -> Option<()> {
        self.count(work);
        (self.work_done.get() <= self.turn_end.get()).then_some(())
    }

    /// Counts work, and pauses if the turn is used up.
    #[inline]
    pub fn step(&self, work: usize) -> OptionFuture<Pending<()>> {
        let is_turn_over = self.fits(work).is_none();
        is_turn_over.then(|| self.pause()).into()
    }

    /// Ends the turn now.
    #[cold]
    pub fn pause(&self) -> Pending<()> {
        let Some(runtime) = &self.runtime else { return Box::pin(pending()) };
        self.end_turn_after(TURN_WORK);
        runtime.pause()
    }

    /// Runs `work`, which counts against this budget. Gives `None` at the first pause after it has done over `limit`.
    pub async fn at_most<T>(&self, limit: u64, work: impl Future<Output = T>) -> Option<T> {
        self.limit.set(self.work_done.get() + limit);
        let mut work = pin!(work);
        poll_fn(|context| match work.as_mut().poll(context) {
            Poll::Pending if self.work_done.get() > self.limit.get() => Poll::Ready(None),
            polled => polled.map(Some),
        })
        .await
    }

    /// Runs work that serves later callers too, and so does not count towards the limit of [`WorkBudget::at_most`].
    pub async fn beyond_limit<T>(&self, work: impl Future<Output = T>) -> T {
        let limit = self.limit.replace(u64::MAX);
        let done_before = self.work_done.get();
        let result = work.await;
        self.limit.set(limit.saturating_add(self.work_done.get() - done_before));
        result
    }
}
