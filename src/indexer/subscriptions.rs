//! Turns a tab's topic into a feed of the hub, and tells the hub what it needs to know.

use super::admission::Need;
use super::{Indexer, Session, status};
use crate::error::{Error, Result};
use crate::fold::Fold;
use crate::hub::{AsOf, Asked, Facts, Fate, Feed, Latest, Outlet};
use crate::protocol::{Big, Called, ChainParams, Head, Topic};
use crate::runtime::Pending;
use crate::value::json;
use std::rc::Rc;

impl Indexer {
    pub(super) fn subscribe(
        self: &Rc<Self>,
        session: &Rc<Session>,
        id: u32,
        topic: Topic,
        called: Called,
    ) -> Result<()> {
        let outlet = Outlet::new(session.port.clone(), id);
        let latest = |topic| Feed::Latest { topic, sent: None };
        let (indexer, own, out) = (self.clone(), session.clone(), outlet.clone());
        let pumped = |pump: Pending<Result<()>>| {
            let (indexer, outlet, session) = (self.clone(), outlet.clone(), session.id);
            Feed::Pumped(self.database.runtime.start(Box::pin(async move {
                let Err(error) = pump.await else { return };
                outlet.fail(&error);
                outlet.flush();
                indexer.hub.borrow_mut().cancel(session, id);
            })))
        };
        let feed = match topic {
            Topic::Status => latest(Latest::Status),
            Topic::Tabs => latest(Latest::Tabs),
            Topic::Head => latest(Latest::Head),
            Topic::ChainParams => latest(Latest::ChainParams),
            Topic::Transaction { transaction } => latest(self.watch_transaction(&transaction)?),
            Topic::Moved => Feed::Moved(Default::default()),
            Topic::Watch { entity, query } => {
                Feed::Watch { asked: Asked { entity, query }, live: None, sent: None, stale: true }
            }
            Topic::Rows { entity, query } if self.rows_must_wait(session, &entity, &called) => {
                pumped(Box::pin(async move {
                    indexer.open_rows_later(&own, id, out, Asked { entity, query }, &called).await
                }))
            }
            Topic::Rows { entity, query } => Feed::Rows { asked: Asked { entity, query }, from: None, open: None },
            Topic::Events { query } => pumped(Box::pin(async move {
                let Err(error) = indexer.pump_events(&own, &out, &query, &called).await;
                Err(error)
            })),
            Topic::WatchEvents { query } => {
                pumped(Box::pin(async move { match indexer.watch_events(&own, &out, &query).await {} }))
            }
        };
        self.hub.borrow_mut().subscribe(session.id, id, outlet, feed)
    }

    fn session(&self, id: u32) -> Option<Rc<Session>> {
        self.sessions.borrow().iter().find(|session| session.id == id).cloned()
    }
}

impl Facts for Indexer {
    fn admit(&self, session: u32, entity: &str) -> Result<Option<Rc<Fold>>> {
        self.session(session).map_or(Ok(None), |session| self.admit(&session, Need::Entity(entity)))
    }

    fn canonical(&self) -> Option<(Rc<Fold>, AsOf)> {
        self.generations.canonical().map(|fold| (fold.clone(), self.as_of(&fold)))
    }

    fn halt(&self) -> Option<Error> {
        self.halt_of(&*self.generations.canonical()?)
    }

    fn awaits_own(&self, session: u32) -> bool {
        self.session(session).is_some_and(|session| self.awaits_own(&session))
    }

    fn finality(&self) -> Option<u64> {
        self.around.conditions.get().finality
    }

    fn latest(&self, session: u32, topic: &Latest) -> Option<String> {
        let canonical = self.generations.canonical();
        Some(match topic {
            Latest::Status => json(&self.status(&*self.session(session)?)),
            Latest::Tabs => self.sessions.borrow().len().to_string(),
            Latest::Transaction(watch) if watch.0.fate.get() == Fate::Sought => return None,
            Latest::Transaction(watch) => json(&watch.0.status(canonical.as_deref())),
            Latest::Head => {
                let fold = canonical?;
                let stream = self.generations.stream_of(&fold)?;
                let (number, header) = (status::head(&fold)?, stream.head_header().as_ref().map(Into::into));
                let anchor = header.into_iter().chain(stream.top()).find(|anchor| anchor.number == number);
                json(&Head {
                    number,
                    hash: anchor.map(|anchor| const_hex::encode_prefixed(anchor.hash)),
                    timestamp: anchor.map(|anchor| anchor.timestamp).filter(|timestamp| *timestamp > 0),
                    settled: fold.timeline().progress().heights.and_then(|tip| tip.unsettled.checked_sub(1)),
                    indexed: fold.indexed(),
                })
            }
            Latest::ChainParams => {
                let header = self.generations.stream_of(&*canonical?)?.head_header().clone()?;
                json(&ChainParams {
                    block_number: header.number,
                    base_fee_per_gas: header.base_fee_per_gas.map(Big),
                    gas_limit: header.gas_limit.map(Big),
                    gas_used: header.gas_used.map(Big),
                    blob_gas_used: header.blob_gas_used.map(Big),
                    excess_blob_gas: header.excess_blob_gas.map(Big),
                })
            }
        })
    }
}
