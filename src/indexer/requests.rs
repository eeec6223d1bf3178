//! Sends each request of an attached session to what answers it.

use super::reads::Reads;
use super::{Indexer, Session};
use crate::error::{Code, Result};
use crate::generation::{Offer, ProcessorSpec};
use crate::protocol::{HostKind, Request};
use crate::runtime::{Pending, Tasks};
use crate::seed;
use crate::value::{Integer, describe, json};
use serde_json::Value;
use std::rc::Rc;

const DONE: &str = "null";

impl Indexer {
    pub fn handle(self: &Rc<Self>, session: &Rc<Session>, id: u32, request: Request) {
        let (indexer, own) = (self.clone(), session.clone());
        // What changes the database belongs to the indexer, and is finished even if its tab goes.
        let (tasks, work): (&Tasks, Pending<Result<String>>) = match request {
            Request::Read { read } => return self.serve_reads(session, id, Reads { reads: vec![read], all: None }),
            Request::ReadAll { reads, query } => {
                return self.serve_reads(session, id, Reads { reads, all: Some(query) });
            }
            Request::Coherence => return session.port.reply(id, Ok(json(&self.hub.borrow().coherence()))),
            Request::Slots => return session.port.reply(id, Ok(json(&self.generations.slots()))),
            Request::Presence { visible, online } => {
                if (session.visible.replace(visible), session.online.replace(online)) != (visible, online) {
                    self.follow_sessions(self.around.conditions.get());
                }
                return;
            }
            Request::Subscribe { topic, called } => {
                return match self.subscribe(session, id, topic, called) {
                    Ok(()) => self.publish(),
                    Err(error) => session.port.reply(id, Err(error)),
                };
            }
            Request::Credit { subscription, items } => {
                self.hub.borrow().credit(session.id, subscription, items);
                return self.signals.credit.raise();
            }
            Request::Cancel { subscription } => {
                self.hub.borrow_mut().cancel(session.id, subscription);
                // Others may have been held back with it.
                return self.signals.credit.raise();
            }

            Request::Synced { block } => (
                &session.tasks,
                Box::pin(async move { indexer.synced(&own, block_number(block)?).await.map(|()| DONE.into()) }),
            ),
            Request::Events { query } => {
                (&session.tasks, Box::pin(async move { indexer.list_events(&own, &query).await }))
            }
            Request::Inspect => (&session.tasks, Box::pin(async move { Ok(json(&indexer.inspect().await)) })),
            Request::Generations => {
                (&session.tasks, Box::pin(async move { Ok(json(&indexer.generation_infos().await)) }))
            }
            Request::Streams => (&session.tasks, Box::pin(async move { Ok(json(&indexer.ingest_streams().await)) })),

            Request::Resync { from_block } => {
                (&self.tasks, Box::pin(async move { indexer.resync(from_block).await.map(|()| DONE.into()) }))
            }
            Request::AddGeneration { processor, own: is_own } => {
                (&self.tasks, Box::pin(async move { indexer.add(&own, processor, is_own).await }))
            }
            Request::Promote { generation } => (
                &self.tasks,
                Box::pin(async move { indexer.generations.promote(&generation).await.map(|()| DONE.into()) }),
            ),
            Request::Reclaim => (&self.tasks, Box::pin(async move { Ok(json(&indexer.generations.reclaim().await)) })),
            Request::Push { batch, logs } => {
                (&self.tasks, Box::pin(async move { indexer.push(&batch, &logs).await.map(|result| json(&result)) }))
            }
            Request::Export { from_block, patience } => {
                (&self.tasks, Box::pin(async move { indexer.export(from_block, patience).await }))
            }

            Request::Connect { .. }
            | Request::ListIndexers
            | Request::DeleteIndexer { .. }
            | Request::WalletReply { .. }
            | Request::Destroy => {
                return session.port.reply(id, Err(Code::InvalidMessage.error("This connection is attached already.")));
            }
        };
        self.answer_later(tasks, session, id, work);
    }

    fn serve_reads(self: &Rc<Self>, session: &Rc<Session>, id: u32, reads: Reads) {
        if let Some(answer) = self.read_now(session, &reads).transpose() {
            return session.port.reply(id, answer);
        }
        let (indexer, own) = (self.clone(), session.clone());
        self.answer_later(&session.tasks, session, id, Box::pin(async move { indexer.read_later(&own, &reads).await }));
    }

    fn answer_later(self: &Rc<Self>, tasks: &Tasks, session: &Session, id: u32, work: Pending<Result<String>>) {
        let (indexer, port) = (self.clone(), session.port.clone());
        tasks.spawn(Box::pin(async move {
            let answer = work.await;
            // The tab's status shows what the call did by the time that it returns.
            indexer.publish();
            port.reply(id, answer);
        }));
    }

    async fn export(&self, from: u64, patience: u64) -> Result<String> {
        let stream = self.generations.streams_in_use().pop().filter(|_| self.host == HostKind::Node);
        let stream = stream.ok_or_else(|| Code::InvalidMessage.error("Only `tabfold seed` writes seeds."))?;
        let patience = self.database.runtime.sleep(patience as f64);
        let piece = seed::export(&stream, &self.around.pool, from, patience).await?;
        // Nothing may be added to a seed that has failed its checks.
        self.around.seeds.attempt(&stream).trouble().map_or_else(|| Ok(json(&piece)), Err)
    }

    async fn add(self: &Rc<Self>, session: &Session, processor: ProcessorSpec, is_own: bool) -> Result<String> {
        let processor = Rc::new(self.builder.prepare(processor).await?);
        let offer = if is_own { Offer::Deploy } else { Offer::Explicit };
        self.offer(&processor, offer, self.generations.policy()).await?;
        if is_own {
            self.adopt(session, processor.clone());
        }
        Ok(json(&self.generation_infos().await.into_iter().find(|info| info.id == processor.id)))
    }
}

fn block_number(given: Option<Value>) -> Result<Option<u64>> {
    let not_a_block = |value: &Value| Code::InvalidQuery.error(format!("{} is not a block number.", describe(value)));
    given.map(|value| Integer::count_of(&value).ok_or_else(|| not_a_block(&value))).transpose()
}
