//! Cuts long work into turns, between which the worker answers its tabs.
//!
//! Work is counted, not timed: a count costs nothing to read, and is the same in tests as in a browser.

use super::{Pending, Runtime};
use futures::FutureExt;
use futures::future::OptionFuture;
use std::cell::Cell;
use std::future::{pending, poll_fn};
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

/// The work of one turn, which takes a few milliseconds. A unit is about what it takes to test one value.
pub const TURN_WORK: u64 = 65_536;

/// Long work is an `async` function that reports to a pace. The same function then serves callers that cannot wait.
pub struct Pace {
    /// `None` where the work cannot be resumed.
    runtime: Option<Rc<dyn Runtime>>,
    done: Cell<u64>,
    turn_end: Cell<u64>,
    /// See [`Pace::at_most`].
    limit: Cell<u64>,
}

impl Pace {
    pub fn in_turns(runtime: &Rc<dyn Runtime>) -> Self {
        Self { runtime: Some(runtime.clone()), ..Self::one_turn(TURN_WORK) }
    }

    /// Stops for good after this much work. Run the work with `now_or_never`.
    pub fn one_turn(work: u64) -> Self {
        Self { runtime: None, done: Cell::new(0), turn_end: Cell::new(work), limit: Cell::new(u64::MAX) }
    }

    /// Does all of the work in this task, however long it takes.
    pub fn unbroken<T>(work: impl AsyncFnOnce(&Self) -> T) -> T {
        work(&Self::one_turn(u64::MAX)).now_or_never().expect("work that waits only for its pace ends at once")
    }

    pub fn can_wait(&self) -> bool {
        self.runtime.is_some()
    }

    pub fn done(&self) -> u64 {
        self.done.get()
    }

    /// Of a turn that many pieces of work share, how much the next may take.
    pub fn share(&self) -> u64 {
        self.turn_end.get().saturating_sub(self.done.get()).min(TURN_WORK)
    }

    pub fn end_turn_after(&self, work: u64) {
        self.turn_end.set(self.done.get() + work);
    }

    /// Counts work where the caller cannot pause. The next `step` makes up for it.
    #[inline]
    pub fn count(&self, work: usize) {
        self.done.set(self.done.get() + work as u64);
    }

    /// Counts work where the caller would sooner give up than pause. `None` if the turn is used up.
    #[inline]
    pub fn fits(&self, work: usize) -> Option<()> {
        self.count(work);
        (self.done.get() <= self.turn_end.get()).then_some(())
    }

    /// Counts work, and pauses if the turn is used up.
    #[inline]
    pub fn step(&self, work: usize) -> OptionFuture<Pending<()>> {
        self.fits(work).is_none().then(|| self.pause()).into()
    }

    /// Ends the turn now.
    #[cold]
    pub fn pause(&self) -> Pending<()> {
        let Some(runtime) = &self.runtime else { return Box::pin(pending()) };
        self.end_turn_after(TURN_WORK);
        runtime.pause()
    }

    /// `None` if `work`, which reports to this pace, takes more than `limit`.
    pub async fn at_most<T>(&self, limit: u64, work: impl Future<Output = T>) -> Option<T> {
        self.limit.set(self.done.get() + limit);
        let mut work = pin!(work);
        poll_fn(|context| match work.as_mut().poll(context) {
            Poll::Pending if self.done.get() > self.limit.get() => Poll::Ready(None),
            polled => polled.map(Some),
        })
        .await
    }

    /// For work that serves later callers too, and so does not count towards the limit of this one.
    pub async fn beyond_limit<T>(&self, work: impl Future<Output = T>) -> T {
        let (limit, before) = (self.limit.replace(u64::MAX), self.done.get());
        let result = work.await;
        self.limit.set(limit.saturating_add(self.done.get() - before));
        result
    }
}
