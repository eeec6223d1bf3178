//! The fetchers that are running, and how recent their knowledge of the chain is.

use super::moment::Moment;
use crate::fetch::{Fetcher, Surroundings, Ticket};
use crate::runtime::{Runtime, Signal, Task};
use crate::stream::Stream;
use crate::timeline::Timeline;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Milliseconds by which a look at the head may be late before the last one is no longer believed.
const HEAD_PATIENCE: f64 = 30_000.0;

pub struct Fetchers {
    running: RefCell<Vec<Rc<RunningFetcher>>>,
    /// Raised when one starts or stops.
    changed: Signal,
}

pub struct RunningFetcher {
    pub fetcher: Rc<Fetcher>,
    /// Asked for when the fetcher started.
    pub first_check: ChainCheck,
    stream: Rc<Stream>,
    runtime: Rc<dyn Runtime>,
    rounds_done: LastChange,
    head: LastChange,
    _task: Task,
}

/// Finds out whether the blocks that a stream holds are still on the chain.
pub struct ChainCheck {
    fetcher: Rc<Fetcher>,
    timeline: Rc<dyn Timeline>,
    ticket: Ticket,
    /// Where the stream ended when the check began.
    stream_end: u64,
}

/// A number, and when it was last seen to change.
struct LastChange {
    value: Cell<u64>,
    at: Cell<Option<Moment>>,
}

impl Fetchers {
    pub fn new(changed: Signal) -> Self {
        Self { running: RefCell::default(), changed }
    }

    pub fn of(&self, stream: &Rc<Stream>) -> Option<Rc<RunningFetcher>> {
        self.running.borrow().iter().find(|running| running.fetcher.feeds(stream)).cloned()
    }

    pub fn is_empty(&self) -> bool {
        self.running.borrow().is_empty()
    }

    /// Runs one fetcher for each of these streams, and no other.
    pub fn follow(&self, around: &Rc<Surroundings>, streams: &[Rc<Stream>]) {
        let before = self.running.borrow().len();
        self.running.borrow_mut().retain(|running| streams.iter().any(|stream| running.fetcher.feeds(stream)));
        if self.running.borrow().len() < before {
            self.changed.raise();
        }
        for stream in streams {
            match self.of(stream) {
                Some(running) => running.note_progress(),
                None => {
                    self.running.borrow_mut().push(Rc::new(RunningFetcher::start(around, stream)));
                    self.changed.raise();
                }
            }
        }
    }

    pub fn stop(&self) {
        self.running.take();
        self.changed.raise();
    }

    pub fn forget_trouble(&self) {
        self.running.borrow().iter().for_each(|running| running.fetcher.forget_trouble());
    }

    /// Some fetcher has reached the head, but not lately, and has no failure to show for it.
    pub fn any_overdue(&self) -> bool {
        let seems_well = |fetcher: &Fetcher| fetcher.rounds_done() > 0 && fetcher.trouble().is_none();
        self.running.borrow().iter().any(|running| seems_well(&running.fetcher) && !running.is_up_to_date())
    }
}

impl RunningFetcher {
    fn start(around: &Rc<Surroundings>, stream: &Rc<Stream>) -> Self {
        let fetcher = Fetcher::new(around.clone(), stream.clone());
        Self {
            first_check: ChainCheck::begin(&fetcher, stream.clone()),
            stream: stream.clone(),
            runtime: around.runtime.clone(),
            rounds_done: LastChange::starting_at(fetcher.rounds_done()),
            head: LastChange::starting_at(named_head(stream)),
            _task: around.runtime.start(Box::pin(fetcher.clone().run())),
            fetcher,
        }
    }

    /// It has lately brought its stream level with the head.
    pub fn is_up_to_date(&self) -> bool {
        self.note_progress();
        self.is_recent(&self.rounds_done)
    }

    /// A node has lately named the head, which the stream may be far from.
    pub fn knows_head(&self) -> bool {
        self.fetcher.trouble().is_none() && (self.is_up_to_date() || self.is_recent(&self.head))
    }

    fn note_progress(&self) {
        self.rounds_done.see(self.fetcher.rounds_done(), &*self.runtime);
        self.head.see(named_head(&self.stream), &*self.runtime);
    }

    fn is_recent(&self, change: &LastChange) -> bool {
        change.at.get().is_some_and(|at| at.age(&*self.runtime) < self.fetcher.interval() + HEAD_PATIENCE)
    }
}

fn named_head(stream: &Stream) -> u64 {
    stream.head_header().as_ref().map_or(u64::MAX, |header| header.number)
}

impl ChainCheck {
    pub fn begin(fetcher: &Rc<Fetcher>, timeline: Rc<dyn Timeline>) -> Self {
        Self {
            fetcher: fetcher.clone(),
            ticket: fetcher.ask_for_head(),
            stream_end: timeline.progress().next,
            timeline,
        }
    }

    pub fn is_by(&self, fetcher: &Rc<Fetcher>) -> bool {
        Rc::ptr_eq(&self.fetcher, fetcher)
    }

    /// The stream has taken back whatever was orphaned before the check began, or no node can be asked.
    pub fn is_over(&self) -> bool {
        // A batch is accepted only on top of blocks that are on the chain, so a long catch-up need not be waited for.
        let progress = self.timeline.progress();
        let history_has_grown = progress.is_behind() && progress.next > self.stream_end;
        self.fetcher.has_reached(self.ticket) || history_has_grown || self.fetcher.trouble().is_some()
    }
}

impl LastChange {
    fn starting_at(value: u64) -> Self {
        Self { value: Cell::new(value), at: Cell::new(None) }
    }

    fn see(&self, value: u64, runtime: &dyn Runtime) {
        if self.value.replace(value) != value {
            self.at.set(Some(Moment::now(runtime)));
        }
    }
}
