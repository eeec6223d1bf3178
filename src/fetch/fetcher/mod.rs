//! Feeds one stream from the nodes. It keeps no cursor: each round asks the receiver what it wants.

mod children;
mod delivery;
mod pace;
mod round;
mod seeding;

use super::Planner;
use crate::error::{Code, Error};
use crate::rpc::Pool;
use crate::runtime::{Runtime, Signal, unless};
use crate::seed::Seeds;
use crate::stream::Stream;
use futures::future::select;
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
    pub changed: Signal,
}

pub struct Fetcher {
    around: Rc<Surroundings>,
    stream: Rc<Stream>,
    planner: Rc<Planner>,
    children: Rc<children::Strategy>,
    pace: pace::Pace,
    memory: round::Memory,
    rounds_begun: Cell<u64>,
    /// The last round that brought the stream level with the head that it read.
    round_done: Cell<u64>,
    trouble: RefCell<Option<Error>>,
}

/// Stands for "a head that is read from now on".
#[derive(Clone, Copy)]
pub struct Ticket(u64);

impl Fetcher {
    pub fn new(around: Rc<Surroundings>, stream: Rc<Stream>) -> Rc<Self> {
        Rc::new(Self {
            around,
            stream,
            planner: Rc::default(),
            children: Rc::default(),
            pace: pace::Pace::default(),
            memory: round::Memory::default(),
            rounds_begun: Cell::new(0),
            round_done: Cell::new(0),
            trouble: RefCell::default(),
        })
    }

    pub fn feeds(&self, stream: &Rc<Stream>) -> bool {
        Rc::ptr_eq(&self.stream, stream)
    }

    /// Why the last rounds failed.
    pub fn trouble(&self) -> Option<Error> {
        self.trouble.borrow().clone()
    }

    /// With other endpoints, what went wrong before says nothing.
    pub fn forget_trouble(&self) {
        self.report(None);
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
        let (runtime, mut failures) = (self.around.runtime.clone(), 0);
        if self.stream.tip().is_some() {
            unless(self.around.wake.next(), runtime.sleep(FIRST_READS)).await;
        }
        loop {
            let (woken, announced) = (self.around.wake.next(), self.around.new_head.next());
            self.rounds_begun.update(|rounds| rounds + 1);
            let wait = match self.round().await {
                Ok(true) => {
                    failures = 0;
                    self.report(None);
                    self.pace.interval(self.around.conditions.get(), self.stream.until_due())
                }
                // The receiver has changed its mind, as after a reorg. That is progress, unless it never ends.
                Ok(false) => {
                    failures += 1;
                    if failures < 4 { 0.0 } else { runtime.backoff(failures - 3, 20.0, 2_000.0) }
                }
                Err(error) => {
                    failures += 1;
                    // Backends of one balancer disagree for a moment all the time.
                    if error.code != Code::NodeBehind || failures > 5 {
                        self.report(Some(error.clone()));
                    }
                    let most = if error.code == Code::StorageFull { 10_000.0 } else { 2_000.0 };
                    self.around.conditions.get().slowed(runtime.backoff(failures, 40.0, most))
                }
            };
            if wait == 0.0 {
                runtime.pause().await;
                continue;
            }
            let heeds_nodes = self.around.conditions.get().visible && failures == 0;
            let called = select(
                woken,
                Box::pin(async { if heeds_nodes { announced.await } else { std::future::pending().await } }),
            );
            unless(called, unless(self.new_hole(), runtime.sleep(wait))).await;
        }
    }

    /// One that the last round has left is no reason for another at once: there may be no node to ask.
    async fn new_hole(&self) {
        let left = self.stream.hole();
        self.around.changed.until(|| self.stream.hole().filter(|hole| Some(*hole) != left)).await;
    }

    fn report(&self, trouble: Option<Error>) {
        if self.trouble.replace(trouble) != *self.trouble.borrow() {
            self.around.changed.raise();
        }
    }
}
