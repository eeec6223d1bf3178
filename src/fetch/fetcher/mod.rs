//! Feeds one stream from the nodes. It keeps no cursor: each round asks the receiver what it wants.

mod children;
mod delivery;
mod fork;
mod pace;
mod review;
mod round;
mod seeding;
mod stall;

use super::Planner;
use crate::chain::Header;
use crate::error::Error;
use crate::rpc::{Audit, Pool};
use crate::runtime::{Runtime, Signal, unless};
use crate::seed::Seeds;
use crate::stream::Stream;
use futures::FutureExt;
use futures::future::select;
use round::Progress;
use stall::Stall;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use pace::Conditions;

/// Milliseconds in which a page that has just loaded gets its stored rows, before the network takes its share of the thread.
const FIRST_READS: f64 = 10.0;

/// What all fetchers of an indexer share.
pub struct Surroundings {
    pub runtime: Rc<dyn Runtime>,
    pub pool: Rc<Pool>,
    pub seeds: Seeds,
    pub conditions: Cell<Conditions>,
    /// A node has announced a block.
    pub new_head: Signal,
    /// Look at the head now.
    pub wake: Signal,
    /// Raised when a fetcher has finished a round, or its error or its seed has changed.
    pub status_changed: Signal,
}

pub struct Fetcher {
    around: Rc<Surroundings>,
    stream: Rc<Stream>,
    planner: Rc<Planner>,
    audit: Rc<Audit>,
    children: Rc<children::Strategy>,
    pace: pace::Pace,
    memory: round::Memory,
    rounds_begun: Cell<u64>,
    /// The last round that brought the stream level with the head that it read.
    round_done: Cell<u64>,
    /// Since when every head has been lower than the stream's top.
    low_head_since: Cell<Option<f64>>,
    /// How many calls one slice of a review may take.
    review_calls: Cell<u64>,
    /// The head is followed even while blocks cannot be read again, so the two fail apart.
    head_stall: Stall,
    review_stall: Stall,
    reported: RefCell<Option<Error>>,
}

/// Stands for "a head that is read from now on".
#[derive(Clone, Copy)]
pub struct Ticket(u64);

impl Fetcher {
    pub fn new(around: Rc<Surroundings>, stream: Rc<Stream>) -> Rc<Self> {
        Rc::new(Self {
            audit: Audit::new(around.runtime.clone()),
            around,
            stream,
            planner: Rc::default(),
            children: Rc::default(),
            pace: pace::Pace::default(),
            memory: round::Memory::default(),
            rounds_begun: Cell::new(0),
            round_done: Cell::new(0),
            low_head_since: Cell::default(),
            review_calls: Cell::new(review::FIRST_CALLS),
            head_stall: Stall::default(),
            review_stall: Stall::default(),
            reported: RefCell::default(),
        })
    }

    pub fn feeds(&self, stream: &Rc<Stream>) -> bool {
        Rc::ptr_eq(&self.stream, stream)
    }

    /// Why the last rounds failed.
    pub fn trouble(&self) -> Option<Error> {
        // The head is followed whatever happens to a review, so no failure there is a halt.
        self.head_stall.error().or_else(|| self.review_stall.error().map(|error| Error { retryable: true, ..error }))
    }

    /// With other endpoints, what went wrong before says nothing.
    pub fn forget_trouble(&self) {
        self.head_stall.end();
        self.review_stall.end();
        self.report();
    }

    pub fn ask_for_head(&self) -> Ticket {
        self.around.wake.raise();
        Ticket(self.rounds_begun.get() + 1)
    }

    pub fn has_reached(&self, ticket: Ticket) -> bool {
        self.round_done.get() >= ticket.0
    }

    /// Grows each time that the stream is brought level with a head that was just read.
    pub fn rounds_done(&self) -> u64 {
        self.round_done.get()
    }

    /// Milliseconds between looks at the head, as things stand.
    pub fn interval(&self) -> f64 {
        self.pace.interval(self.around.conditions.get(), None)
    }

    pub async fn run(self: Rc<Self>) {
        let runtime = self.around.runtime.clone();
        if self.stream.chain_heights().is_some() {
            unless(self.around.wake.next(), runtime.sleep(FIRST_READS)).await;
        }
        loop {
            let (mut woken, mut announced) = (self.around.wake.next(), self.around.new_head.next());
            self.rounds_begun.update(|rounds| rounds + 1);
            let mut is_called = || (&mut woken).now_or_never().or((&mut announced).now_or_never()).is_some();
            let wait = match self.read_head().await {
                Ok(head) => self.work(head, &mut is_called).await,
                Err(error) => self.slowed(self.head_stall.fail_at_once(&*runtime, error)),
            };
            self.report();
            if wait == 0.0 {
                runtime.pause().await;
                continue;
            }
            let heeds_nodes = self.around.conditions.get().visible && !self.head_stall.is_failing();
            let called = select(
                woken,
                Box::pin(async { if heeds_nodes { announced.await } else { std::future::pending().await } }),
            );
            unless(called, unless(self.new_hole(), runtime.sleep(wait))).await;
        }
    }

    /// Follows `head`, and then reads blocks again until the next head is due. Gives the wait for the next round.
    async fn work(&self, head: Option<Header>, is_called: &mut dyn FnMut() -> bool) -> f64 {
        let runtime = &*self.around.runtime;
        self.head_stall.end_outage();
        self.report();
        match self.round(head.as_ref()).await {
            Ok(Progress::Done) => self.head_stall.end(),
            Ok(progress) => return self.head_stall.note_progress(runtime, progress),
            Err(error) => return self.slowed(self.head_stall.fail(runtime, error, self.stream.next())),
        }
        let Some(head) = head else { return self.interval() };
        self.round_done.set(self.rounds_begun.get());
        self.around.status_changed.raise();

        let (stall, next_look) = (&self.review_stall, runtime.now() + self.interval());
        if stall.is_waiting(runtime) {
            return self.interval();
        }
        match self.review(self.tip(&head), &mut || runtime.now() >= next_look || is_called()).await {
            Ok(Progress::Done) => {
                stall.end();
                self.pace.interval(self.around.conditions.get(), self.stream.until_due())
            }
            Ok(progress) => stall.note_progress(runtime, progress).min(self.interval()),
            Err(error) => self.slowed(stall.fail(runtime, error, 0)).min(self.interval()),
        }
    }

    fn slowed(&self, wait: f64) -> f64 {
        self.around.conditions.get().slowed(wait)
    }

    fn report(&self) {
        if self.reported.replace(self.trouble()) != *self.reported.borrow() {
            self.around.status_changed.raise();
        }
    }

    /// One that the last round has left is no reason for another at once: there may be no node to ask.
    async fn new_hole(&self) {
        let left = self.stream.damaged_range();
        self.stream.changed().until(|| self.stream.damaged_range().filter(|hole| Some(hole) != left.as_ref())).await;
    }
}
