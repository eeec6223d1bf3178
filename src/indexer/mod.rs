//! One named indexer: it wires streams, fetchers, generations and the hub, and serves the sessions attached to it.

mod admission;
mod attach;
mod block_times;
mod event_feeds;
mod fetchers;
mod ingest;
mod moment;
mod reads;
mod requests;
mod resync;
mod row_feeds;
mod session;
mod settings;
mod signals;
mod start;
mod status;
mod subscriptions;
mod synced;
mod transactions;
mod upkeep;

use crate::contract_call::ContractCalls;
use crate::error::{Code, Error, Result};
use crate::fetch::{Fetcher, Surroundings};
use crate::fold::{Fold, FoldUpdate};
use crate::generation::{Builder, Generations, Hooks, Offer, Policy, Processor};
use crate::hub::Hub;
use crate::protocol::{HostKind, Message};
use crate::rpc::{Network, Pool};
use crate::runtime::{Signal, Tasks};
use crate::seed::Seeds;
use crate::store::Database;
use futures::future::{Either, select};
use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::rc::{Rc, Weak};

pub use session::Session;
pub use settings::Settings;

/// What it takes to open an indexer, beside its database.
pub struct Opening {
    pub id: String,
    pub chain_id: u64,
    pub builder: Builder,
    pub network: Rc<dyn Network>,
    pub host: HostKind,
    /// The last worker died.
    pub recovering: bool,
}

pub struct Indexer {
    pub id: String,
    chain_id: u64,
    host: HostKind,
    database: Rc<Database>,
    builder: Builder,
    around: Rc<Surroundings>,
    generations: Generations,
    contract_calls: Rc<ContractCalls>,
    signals: signals::Signals,
    hub: RefCell<Hub>,
    /// Oldest first.
    sessions: RefCell<Vec<Rc<Session>>>,
    /// How many calls of `connect` have yet to be accepted or refused. `None` before the first.
    connecting: Cell<Option<u32>>,
    fetchers: fetchers::Fetchers,
    block_times: block_times::BlockTimes,
    /// A `connect` has been accepted, so the policy is an app's and not merely the default.
    has_settings: Cell<bool>,
    /// How many checks in a row have found the successor stalled.
    successor_stalls: Cell<u32>,
    /// Why a successor that is ready has not been promoted.
    promotion_error: RefCell<Option<Error>>,
    /// Keeps pushes in the order in which they came.
    pushing: crate::runtime::Lock,
    tasks: Tasks,
    ended: RefCell<Option<Error>>,
}

impl Indexer {
    /// Ends once stored state can be read.
    pub async fn open(database: Rc<Database>, opening: Opening, at_hand: Option<&Processor>) -> Result<Rc<Self>> {
        let Opening { id, chain_id, builder, network, host, recovering } = opening;
        let (runtime, new_head) = (database.runtime.clone(), Signal::default());
        let around = Rc::new(Surroundings {
            runtime: runtime.clone(),
            seeds: Seeds::new(network.clone()),
            pool: Pool::new(runtime.clone(), network, chain_id, new_head.clone()),
            conditions: Cell::default(),
            new_head,
            wake: Signal::default(),
            status_changed: Signal::default(),
        });
        let indexer = Rc::new_cyclic(|indexer: &Weak<Self>| {
            let (watching, repointing) = (indexer.clone(), indexer.clone());
            let observer = Rc::new(move |fold: &Fold, effect: FoldUpdate| {
                watching.upgrade().inspect(|indexer| indexer.observe(fold, effect));
            });
            let fetching = around.clone();
            let hooks = Hooks {
                fold_updated: observer,
                canonical_changed: Box::new(move || {
                    if let Some(indexer) = repointing.upgrade() {
                        indexer.repointed();
                    }
                }),
                check_for_reorg: Box::new(move |stream| {
                    let around = fetching.clone();
                    Box::pin(async move {
                        if !around.pool.is_empty() {
                            let _promoted_anyway = Fetcher::new(around, stream).align().await;
                        }
                    })
                }),
            };
            let contract_calls = ContractCalls::new(database.clone(), around.pool.clone());
            let generations =
                Generations::new(database.clone(), builder.clone(), contract_calls.clone(), hooks, recovering);
            let hub = Hub::new(runtime.clone());
            Self {
                signals: signals::Signals::new(&generations, &hub, around.status_changed.clone()),
                generations,
                contract_calls,
                hub: RefCell::new(hub),
                sessions: RefCell::default(),
                connecting: Cell::new(None),
                fetchers: fetchers::Fetchers::new(around.status_changed.clone()),
                block_times: Default::default(),
                successor_stalls: Cell::new(0),
                has_settings: Cell::new(false),
                promotion_error: RefCell::default(),
                pushing: Default::default(),
                tasks: Tasks::new(runtime),
                ended: RefCell::default(),
                id,
                chain_id,
                host,
                database,
                builder,
                around,
            }
        });
        indexer.start_upkeep();
        indexer.while_open(indexer.generations.load(at_hand)).await?;
        Ok(indexer)
    }

    /// Why it is no longer open.
    pub fn ended(&self) -> Option<Error> {
        self.ended.borrow().clone()
    }

    /// Stops all work and gives up the database.
    pub fn end(&self, cause: Error) {
        if self.ended.borrow().is_some() {
            return;
        }
        self.ended.replace(Some(cause));
        self.tasks.stop();
        self.fetchers.stop();
        for session in self.sessions.borrow().iter() {
            session.tasks.stop();
            self.hub.borrow_mut().cancel_session(session.id);
        }
        self.around.pool.set_endpoints(Vec::new());
        self.generations.close();
        self.database.close();
        self.signals.ended.raise();
    }

    /// Tells the sessions why it has ended.
    pub fn dismiss(&self) {
        let Some(error) = self.ended() else { return };
        for session in self.sessions.take() {
            session.port.push(&Message::Closed { error: &error });
            session.port.flush();
        }
    }

    /// For work that no task of the indexer owns: a read of a lost database never ends.
    async fn while_open<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        match select(pin!(self.signals.ended.until(|| self.ended())), pin!(work)).await {
            Either::Left((cause, _)) => Err(cause),
            Either::Right((done, _)) => Ok(done),
        }
    }

    async fn offer(self: &Rc<Self>, processor: &Rc<Processor>, offer: Offer, policy: Policy) -> Result<()> {
        if processor.definition.chain_id != self.chain_id {
            return Err(Code::WrongChain.error(format!(
                "This processor is for chain {}, but the indexer is for chain {}. Connect to another indexer with it.",
                processor.definition.chain_id, self.chain_id
            )));
        }
        let known = self.generations.registry().find(&processor.id).is_some();
        self.while_open(Box::pin(async {
            match self.generations.offer(processor, offer, policy).await {
                Err(error) if error.code == Code::StorageFull && policy.reclaims => {
                    self.generations.reclaim().await;
                    self.generations.offer(processor, offer, policy).await
                }
                offered => offered,
            }
        }))
        .await??;
        if known && offer != Offer::Reattach {
            let (indexer, processor) = (self.clone(), processor.clone());
            self.tasks.spawn(Box::pin(async move { indexer.generations.repair_stored_processor(&processor).await }));
        }
        Ok(())
    }

    fn observe(&self, fold: &Fold, effect: FoldUpdate) {
        if self.generations.canonical().is_some_and(|canonical| std::ptr::eq(&*canonical, fold)) {
            self.hub.borrow_mut().note(fold, effect);
        }
    }

    fn repointed(&self) {
        let generation = self.generations.slots().canonical.unwrap_or_default();
        self.sessions.borrow().iter().for_each(|session| session.note_canonical(&generation));
        self.hub.borrow_mut().repoint(generation, self);
    }
}
