//! A processor run over a stream. A fold reads only the stream, in bounded steps.

mod calls;
mod definition;
mod draft;
mod events;
mod handlers;
mod saving;
mod sharing;
mod step;
mod strays;
mod strikes;
mod trail;

use crate::chain::B256;
use crate::error::Error;
use crate::state::{Commit, State};
use crate::store::Database;
use crate::stream::{Given, LEAST_WINDOW, Position, Stream};
use futures::future::{LocalBoxFuture, join3};
use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

pub use calls::{CALL, CallCache};
pub use definition::Definition;
pub use events::{EventPage, EventQuery, Paging, Scratch};
pub use handlers::*;
pub use saving::{PROGRESS, prefix, stored_progress};
pub use step::Step;
pub use strikes::ATTEMPT;
pub use trail::Trail;

/// Hears of each change to a fold's state in the same task, once every borrow is released.
pub type Observer = Rc<dyn Fn(&Fold, Effect)>;

pub enum Effect<'a> {
    Applied {
        trail: &'a Trail,
        commits: &'a [Rc<Commit>],
        /// One for each block with events at the tip; one in all while catching up.
        moves: &'a [Move],
    },
    /// Applied logs from this block on were taken back.
    Retracted {
        from: u64,
        /// Newest first. `None` where the state could not be undone, and is being folded from the start.
        commits: Option<&'a [Rc<Commit>]>,
    },
}

pub struct Move {
    pub from_block: u64,
    pub block: u64,
    pub hash: B256,
    pub entities: Vec<usize>,
}

pub struct Fold {
    /// Of its generation.
    pub id: String,
    pub definition: Rc<Definition>,
    pub stream: Rc<Stream>,
    database: Rc<Database>,
    calls: Rc<CallCache>,
    observer: Observer,
    state: Rc<RefCell<State>>,
    position: Cell<Position>,
    /// The blocks that had events.
    given: RefCell<Given>,
    undecodable: RefCell<step::Undecodable>,
    /// Counts the changes to which events are applied.
    version: Cell<u64>,
    handlers: RefCell<Option<Rc<dyn Handlers>>>,
    /// Why its code cannot run at all.
    frozen: RefCell<Option<Error>>,
    /// The block that its code cannot get past, and why.
    halt: RefCell<Option<(u64, Error)>>,
    /// How many logs the handlers take, and how many rows can be applied, in one task.
    logs_a_task: draft::Stride,
    rows_a_task: draft::Stride,
    /// Milliseconds that the rows of the last draft of history took to leave the handlers.
    release_time: Cell<f64>,
    was_level: Cell<bool>,
    saving: saving::Saving,
    strikes: strikes::Strikes,
}

impl Fold {
    /// Serves what was stored. It folds once it has handlers, and is run.
    pub async fn open(
        id: String,
        definition: Rc<Definition>,
        stream: LocalBoxFuture<'_, Rc<Stream>>,
        calls: Rc<CallCache>,
        observer: Observer,
    ) -> Result<Rc<Self>, Error> {
        let database = calls.database.clone();
        let (restored, strikes, stream) =
            join3(saving::restore(&database, &id, &definition), strikes::Strikes::load(&database, &id), stream).await;
        calls.attach(&stream);
        let (state, progress) =
            restored?.unwrap_or_else(|| (State::new(definition.schema.clone()), saving::Progress::default()));
        let fold = Rc::new(Self {
            state: Rc::new(RefCell::new(state)),
            position: Cell::new(progress.position),
            given: RefCell::new(Given::up_to(progress.given_end)),
            saving: saving::Saving::new(progress.manifest.bytes()),
            undecodable: RefCell::new(progress.undecodable),
            version: Cell::new(0),
            handlers: RefCell::default(),
            frozen: RefCell::default(),
            halt: RefCell::default(),
            logs_a_task: draft::Stride::new(128, 4.0),
            rows_a_task: draft::Stride::new(16_384, 8.0),
            release_time: Cell::new(0.0),
            was_level: Cell::new(false),
            id,
            definition,
            stream,
            database,
            calls,
            observer,
            strikes,
        });
        fold.take_back();
        Ok(fold)
    }

    pub async fn run(self: Rc<Self>) {
        let folding = async {
            loop {
                let changed = self.database.changed.next();
                match self.step().await {
                    Step::Advanced => self.database.runtime.pause().await,
                    Step::Level | Step::Blocked | Step::Stopped => changed.await,
                }
            }
        };
        join3(folding, self.keep_saving(), Box::pin(self.keep_checking_answers())).await;
    }

    pub fn set_handlers(&self, handlers: Result<Box<dyn Handlers>, Error>) {
        match handlers {
            Ok(handlers) => drop((self.handlers.replace(Some(handlers.into())), self.frozen.take())),
            Err(error) => drop(self.frozen.replace(Some(error))),
        }
        self.database.changed.raise();
    }

    pub fn lacks_handlers(&self) -> bool {
        self.definition.has_handlers() && self.handlers.borrow().is_none()
    }

    pub fn state(&self) -> Ref<'_, State> {
        self.state.borrow()
    }

    /// The first block that is not folded.
    pub fn next(&self) -> u64 {
        self.position.get().next
    }

    /// As `next`, less any blocks that the stream has changed and the fold has yet to take back.
    pub fn valid_next(&self) -> u64 {
        self.stream.valid_until(&self.position.get())
    }

    /// The last block folded.
    pub fn indexed(&self) -> Option<u64> {
        (self.next() > self.stream.start()).then(|| self.next() - 1)
    }

    pub fn version(&self) -> u64 {
        self.version.get()
    }

    pub fn undecodable(&self) -> u64 {
        self.undecodable.borrow().total
    }

    /// It has folded all that the stream has, or did so a few blocks ago and is on its way.
    pub fn is_level(&self) -> bool {
        let behind = self.stream.next().saturating_sub(self.next().max(self.stream.start()));
        behind == 0 || (self.was_level.get() && behind <= LEAST_WINDOW && self.stopped().is_none())
    }

    /// Why it will not go on without new code or a reorg.
    pub fn stopped(&self) -> Option<Error> {
        let halt = || self.halt.borrow().clone().filter(|(block, _)| self.next() >= *block).map(|(_, error)| error);
        self.frozen.borrow().clone().or_else(|| self.struck_out()).or_else(halt)
    }

    /// What it is waiting out.
    pub fn trouble(&self) -> Option<Error> {
        self.saving.trouble().or_else(|| self.calls.trouble())
    }
}
