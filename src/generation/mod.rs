//! An indexer's generations: the durable registry, and the folds and streams that are held open to match it.

mod held;
mod processor;
mod promotion;
mod reclaim;
mod registry;

use crate::contract_call::ContractCalls;
use crate::error::{Error, Result};
use crate::fold::{self, Fold, Observer};
use crate::runtime::{Lock, Pending, Signal, Task};
use crate::store::{Database, Write};
use crate::stream::{self, Stream};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use processor::{Builder, CODE, DEFINITION, Processor, ProcessorSpec};
pub use reclaim::{Declined, ReclaimReport};
pub use registry::{Offer, Policy, Promotion, REGISTRY, Record, Registry, Slot, Slots};

const REGISTRY_KEY: &str = "registry";

/// How the generations reach the parts that lie above them.
pub struct Hooks {
    /// Hears of each update of every open fold.
    pub fold_updated: Observer,
    /// Called in the same task in which another fold becomes canonical.
    pub canonical_changed: Box<dyn Fn()>,
    /// Makes a stream that has not been fetched for a while give up its orphaned blocks, if a node can be asked.
    pub check_for_reorg: Box<dyn Fn(Rc<Stream>) -> Pending<()>>,
}

pub struct Generations {
    database: Rc<Database>,
    builder: Builder,
    calls: Rc<ContractCalls>,
    hooks: Hooks,
    policy: Cell<Policy>,
    changed: Signal,
    any_timeline_changed: Signal,
    any_fold_changed: Signal,
    /// The last worker died.
    recovering: bool,
    /// Always what is stored.
    registry: RefCell<Registry>,
    held: RefCell<Vec<(Rc<Fold>, Task)>>,
    /// Every open stream: one object for each, since each has one writer.
    streams: RefCell<Vec<Rc<Stream>>>,
    /// Why a generation that is not held could not be opened, built or run.
    faults: RefCell<Vec<(String, Error)>>,
    /// What the generations and streams that are not open take up.
    idle_bytes: Cell<u64>,
    changing: Lock,
}

impl Generations {
    pub fn new(
        database: Rc<Database>,
        builder: Builder,
        calls: Rc<ContractCalls>,
        hooks: Hooks,
        recovering: bool,
    ) -> Self {
        Self {
            database,
            builder,
            calls,
            hooks,
            changed: Signal::default(),
            any_timeline_changed: Signal::default(),
            any_fold_changed: Signal::default(),
            recovering,
            policy: Cell::default(),
            registry: RefCell::default(),
            held: RefCell::default(),
            streams: RefCell::default(),
            faults: RefCell::default(),
            idle_bytes: Cell::new(0),
            changing: Lock::default(),
        }
    }

    /// `at_hand` saves building its generation again.
    pub async fn load(&self, at_hand: Option<&Processor>) {
        let _changing = self.changing.acquire().await;
        let registry: Registry = self.database.get_mirrored(REGISTRY_KEY, &REGISTRY).await.unwrap_or_default();
        let opened = self.open_slotted(&registry, at_hand, Vec::new()).await;
        self.install(registry, opened);
    }

    pub async fn offer(&self, processor: &Processor, offer: Offer, policy: Policy) -> Result<()> {
        let _changing = self.changing.acquire().await;
        let id = &processor.id;
        let next = self.registry.borrow().offer(processor.record(), offer, policy)?;
        let is_new = self.registry.borrow().find(id).is_none() && next.find(id).is_some();
        let writes = if is_new { processor.writes() } else { Vec::new() };
        if self.registry.borrow().generations.is_empty() {
            // Whatever a lost registry once listed. It goes first, or a fold would build on records that are gone.
            drop(self.database.commit(&["generation/", "fold/"].map(Write::delete_prefix)));
        }
        let opened = self.open_slotted(&next, Some(processor), Vec::new()).await;
        self.change(next, writes, opened).await?;
        if let Some(fold) = self.fold(id) {
            self.equip(&fold, Some(processor));
            if offer != Offer::Reattach {
                fold.allow_retry();
            }
        }
        Ok(())
    }

    /// Stores a known generation's bytes again, if they are not those of `processor`.
    pub async fn repair_stored_processor(&self, processor: &Processor) {
        if processor.differs_from_stored(&self.database).await {
            let _changing = self.changing.acquire().await;
            if self.registry.borrow().find(&processor.id).is_some() {
                self.faults.borrow_mut().retain(|(id, _)| *id != processor.id);
                drop(self.database.commit(&processor.writes()));
                self.changed.raise();
            }
        }
    }

    /// Raised after each change to the registry, the policy, the folds and streams that are open, or the size of the rest.
    pub fn changed(&self) -> &Signal {
        &self.changed
    }

    /// Follows the signal of every open stream.
    pub fn any_timeline_changed(&self) -> &Signal {
        &self.any_timeline_changed
    }

    /// Follows the signal of every open fold.
    pub fn any_fold_changed(&self) -> &Signal {
        &self.any_fold_changed
    }

    pub fn policy(&self) -> Policy {
        self.policy.get()
    }

    pub fn set_policy(&self, policy: Policy) {
        self.policy.set(policy);
        self.changed.raise();
    }

    /// The open stream whose logs `fold` reads. `None` only for a fold that has been closed.
    pub fn stream_of(&self, fold: &Fold) -> Option<Rc<Stream>> {
        self.streams.borrow().iter().find(|stream| stream.digest() == fold.definition().digest()).cloned()
    }

    pub fn registry(&self) -> Registry {
        self.registry.borrow().clone()
    }

    pub fn knows_stream(&self, digest: &str) -> bool {
        self.registry.borrow().streams.iter().any(|known| known == digest)
    }

    pub fn slots(&self) -> Slots {
        self.registry.borrow().slots.clone()
    }

    pub fn slot_of(&self, id: &str) -> Option<Slot> {
        self.registry.borrow().slot_of(id)
    }

    pub fn fold(&self, id: &str) -> Option<Rc<Fold>> {
        self.held.borrow().iter().find(|(fold, _)| fold.id() == id).map(|(fold, _)| fold.clone())
    }

    pub fn canonical(&self) -> Option<Rc<Fold>> {
        self.fold(self.registry.borrow().slots.canonical.as_ref()?)
    }

    pub fn successor(&self) -> Option<Rc<Fold>> {
        self.fold(self.registry.borrow().slots.successor.as_ref()?)
    }

    pub fn folds(&self) -> Vec<Rc<Fold>> {
        self.held.borrow().iter().map(|(fold, _)| fold.clone()).collect()
    }

    /// The streams that held folds read.
    pub fn streams_in_use(&self) -> Vec<Rc<Stream>> {
        let read = |stream: &&Rc<Stream>| {
            self.held.borrow().iter().any(|(fold, _)| fold.definition().digest() == stream.digest())
        };
        self.streams.borrow().iter().filter(read).cloned().collect()
    }

    pub fn error_of(&self, id: &str) -> Option<Error> {
        self.faults.borrow().iter().find(|(faulty, _)| faulty == id).map(|(_, error)| error.clone())
    }

    /// Why a generation that is not held could not fold, as far as that is known without running it.
    pub async fn stored_error(&self, record: &Record) -> Option<Error> {
        processor::damage(&self.database, record).await.or_else(|| self.error_of(&record.id))
    }

    pub fn bytes(&self) -> u64 {
        self.idle_bytes.get()
            + self.registry.borrow().generations.iter().map(|record| record.bytes).sum::<u64>()
            + self.held.borrow().iter().map(|(fold, _)| fold.bytes()).sum::<u64>()
            + self.streams.borrow().iter().map(|stream| stream.bytes()).sum::<u64>()
    }

    /// Stops every fold, once each has stored where it stands.
    pub fn close(&self) {
        self.held.take().iter().for_each(|(fold, _)| fold.save_last());
        self.streams.take().iter().for_each(|stream| stream.close());
    }

    /// Stores `next` with `writes` in one commit, deleting all that it no longer lists.
    async fn change(&self, next: Registry, mut writes: Vec<Write>, opened: Vec<held::Opened>) -> Result<()> {
        let before = self.registry.borrow().clone();
        if next != before {
            // What is being deleted must write nothing after the deletion.
            for record in before.generations.iter().filter(|record| next.find(&record.id).is_none()) {
                self.held.borrow_mut().retain(|(fold, _)| fold.id() != record.id);
                writes.extend(
                    [processor::prefix(&record.id), fold::prefix(&record.id)].map(|p| Write::delete_prefix(&p)),
                );
            }
            for digest in before.streams.iter().filter(|digest| !next.streams.contains(digest)) {
                self.close_streams(|stream| stream.digest() == digest);
                writes.push(Write::delete_prefix(&stream::prefix(digest)));
            }
            writes.extend(Database::put_mirrored(REGISTRY_KEY, &REGISTRY, &next));
            if let Err(error) = self.database.commit(&writes).await {
                let reopened = self.open_slotted(&before, None, Vec::new()).await;
                self.install(before, reopened);
                return Err(error);
            }
        }
        self.install(next, opened);
        Ok(())
    }
}
