//! A processor run over a stream. A fold reads only the stream, in bounded steps.

mod calls;
mod definition;
mod draft;
mod event_blocks;
mod handlers;
mod saving;
mod sharing;
mod step;
mod strays;
mod strikes;

use crate::chain::B256;
use crate::error::Error;
use crate::runtime::Signal;
use crate::state::{Commit, State};
use crate::store::Database;
use crate::timeline::{DeliveredBlocks, MIN_UNDO_WINDOW, Position, Timeline};
use futures::future::{LocalBoxFuture, join3};
use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

pub use calls::{CallProvider, ContractCall};
pub use definition::Definition;
pub use event_blocks::EventBlocks;
pub use handlers::*;
pub use saving::{PROGRESS, prefix, stored_fold};
pub use step::Step;
pub use strikes::ATTEMPT;

/// Hears of each change to a fold's state in the same task, once every borrow is released.
pub type Observer = Rc<dyn Fn(&Fold, FoldUpdate)>;

pub enum FoldUpdate<'a> {
    Applied {
        blocks: &'a EventBlocks,
        commits: &'a [Rc<Commit>],
        /// One for each block with events at the tip; one in all while catching up.
        ranges: &'a [AppliedRange],
    },
    /// Applied logs from this block on were taken back.
    Retracted {
        from: u64,
        /// Newest first. `None` where the state could not be undone, and is being folded from the start.
        commits: Option<&'a [Rc<Commit>]>,
    },
}

pub struct AppliedRange {
    pub from_block: u64,
    pub block: u64,
    pub hash: B256,
    pub entities: Vec<usize>,
}

/// What a fold reads.
pub struct Inputs {
    pub timeline: Rc<dyn Timeline>,
    pub calls: Box<dyn CallProvider>,
}

pub struct Fold {
    /// Of its generation.
    id: String,
    definition: Rc<Definition>,
    timeline: Rc<dyn Timeline>,
    database: Rc<Database>,
    calls: Rc<calls::RetryingCalls>,
    mark: Rc<strikes::Mark>,
    changed: Signal,
    may_resume: Signal,
    observer: Observer,
    state: Rc<RefCell<State>>,
    position: Cell<Position>,
    /// The blocks that had events.
    given: RefCell<DeliveredBlocks>,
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
        database: Rc<Database>,
        inputs: LocalBoxFuture<'_, Inputs>,
        observer: Observer,
    ) -> Result<Rc<Self>, Error> {
        let (restored, strikes, Inputs { timeline, calls }) =
            join3(saving::restore(&database, &id, &definition), strikes::Strikes::load(&database, &id), inputs).await;
        let (changed, mark) = (Signal::default(), strikes::Mark::new(database.clone()));
        let calls = calls::RetryingCalls::new(calls, database.runtime.clone(), mark.clone(), changed.clone());
        let (state, progress) =
            restored?.unwrap_or_else(|| (State::new(definition.schema.clone()), saving::Progress::default()));
        let fold = Rc::new(Self {
            state: Rc::new(RefCell::new(state)),
            position: Cell::new(progress.position),
            given: RefCell::new(DeliveredBlocks::up_to(progress.given_end)),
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
            timeline,
            mark,
            changed,
            may_resume: Signal::default(),
            database,
            calls,
            observer,
            strikes,
        });
        fold.undo_changed_blocks();
        Ok(fold)
    }

    pub async fn run(self: Rc<Self>) {
        let folding = async {
            loop {
                let changed = futures::future::select(self.timeline.changed().next(), self.may_resume.next());
                match self.step().await {
                    Step::Advanced => self.database.runtime.pause().await,
                    Step::Level | Step::Blocked | Step::Stopped => drop(changed.await),
                }
            }
        };
        let verifying = async {
            if self.definition.has_handlers() {
                // Catching up comes first. A fold that has halted may have done so for a wrong answer.
                self.calls.keep_verifying(&|| self.is_caught_up() || self.halt_error().is_some()).await;
            }
        };
        join3(folding, self.keep_saving(), verifying).await;
    }

    pub fn set_handlers(&self, handlers: Result<Box<dyn Handlers>, Error>) {
        match handlers {
            Ok(handlers) => drop((self.handlers.replace(Some(handlers.into())), self.frozen.take())),
            Err(error) => drop(self.frozen.replace(Some(error))),
        }
        self.may_resume.raise();
        self.changed.raise();
    }

    /// The id of its generation.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn definition(&self) -> &Rc<Definition> {
        &self.definition
    }

    pub fn timeline(&self) -> &Rc<dyn Timeline> {
        &self.timeline
    }

    /// Raised after each change to its position, its state, its errors or its checkpoint.
    pub fn changed(&self) -> &Signal {
        &self.changed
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
        self.timeline.valid_until(&self.position.get())
    }

    /// The last block folded.
    pub fn indexed(&self) -> Option<u64> {
        (self.next() > self.timeline.progress().start).then(|| self.next() - 1)
    }

    pub fn version(&self) -> u64 {
        self.version.get()
    }

    pub fn undecodable(&self) -> u64 {
        self.undecodable.borrow().total
    }

    /// It has folded all that the stream has, or did so a few blocks ago and is on its way.
    pub fn is_caught_up(&self) -> bool {
        let behind = self.timeline.progress().next.saturating_sub(self.next().max(self.timeline.progress().start));
        behind == 0 || (self.was_level.get() && behind <= MIN_UNDO_WINDOW && self.halt_error().is_none())
    }

    /// Why it will not go on without new code or a reorg.
    pub fn halt_error(&self) -> Option<Error> {
        let halt = || self.halt.borrow().clone().filter(|(block, _)| self.next() >= *block).map(|(_, error)| error);
        self.frozen.borrow().clone().or_else(|| self.struck_out()).or_else(halt)
    }

    /// What it is waiting out.
    pub fn retrying_error(&self) -> Option<Error> {
        self.saving.trouble().or_else(|| self.calls.retrying_error())
    }
}
