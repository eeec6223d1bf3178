//! Finds the answer to a call: among the provisional answers, in storage, or at a node.

use super::answers::Answers;
use super::provisional::Provisional;
use super::record::{self, Call};
use crate::chain::CallOutcome;
use crate::error::Result;
use crate::fold::{CallProvider, ContractCall};
use crate::store::{Database, Write};
use crate::stream::Stream;
use futures::future::LocalBoxFuture;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// How often provisional answers are looked through for those that are due a check.
const CHECK_INTERVAL_MS: f64 = 1_000.0;

/// One fold's calls. Answers are stored with its stream and go with it; the other streams' answers serve too.
pub struct CallCache {
    database: Rc<Database>,
    answers: Rc<Answers>,
    provisional: Rc<Provisional>,
    /// Digests, the fold's own first.
    streams: Vec<String>,
    /// The epoch and the group of the last call, and the group's records in key order as they were then.
    group: Cell<Option<(u64, u64)>>,
    read_ahead: RefCell<Vec<(String, Vec<u8>)>>,
}

/// An answer, and what remains to be done with it.
enum Found {
    /// The fold's own stream has it for good.
    Stored(CallOutcome),
    Final(CallOutcome),
    Provisional(CallOutcome),
}

impl CallCache {
    pub fn new(answers: &Rc<Answers>, stream: &Rc<Stream>, all: &[String]) -> Self {
        let own = stream.digest();
        let streams = [own].into_iter().chain(all.iter().map(String::as_str).filter(|digest| *digest != own));
        let streams: Vec<_> = streams.map(String::from).collect();
        answers.note_streams(&streams);
        Self {
            database: answers.database.clone(),
            provisional: answers.provisional_of(stream),
            answers: answers.clone(),
            streams,
            group: Cell::default(),
            read_ahead: RefCell::default(),
        }
    }

    /// `None` if answers were forgotten meanwhile.
    async fn try_answer(&self, call: &Call, before_request: &dyn Fn()) -> Result<Option<CallOutcome>> {
        let provisional = &self.provisional;
        provisional.load().await;
        let epoch = self.answers.begin_epoch().await;
        if !provisional.holds(call) {
            let found = match self.look_up(call, epoch).await {
                Some(found) => found,
                None => {
                    before_request();
                    self.ask(call).await?
                }
            };
            match found {
                _ if !self.answers.is_epoch(epoch) => return Ok(None),
                Found::Stored(outcome) => return Ok(Some(outcome)),
                Found::Final(outcome) => {
                    // Were this write lost, the node would be asked again.
                    let put = Write::Put(call.final_key(&self.streams[0]), call.final_record(&outcome));
                    drop(self.database.commit(&[put]));
                    return Ok(Some(outcome));
                }
                Found::Provisional(outcome) => provisional.add(call, outcome),
            }
        }
        Ok(provisional.outcome(call).await?.filter(|_| self.answers.is_epoch(epoch)))
    }

    async fn look_up(&self, call: &Call, epoch: u64) -> Option<Found> {
        let own = &self.streams[0];
        if self.group.replace(Some((epoch, call.group()))) != Some((epoch, call.group())) {
            self.read_ahead.take();
            let records = self.database.scan(record::group_prefix(own, call.group())).await;
            if self.answers.is_epoch(epoch) {
                self.read_ahead.replace(records);
            }
        }
        if let Some(outcome) = self.already_read(&call.final_key(own)) {
            return Some(Found::Stored(outcome));
        }
        // All reads start at once. The first of them in this order that has an answer decides.
        let final_keys = self.streams.iter().map(|stream| call.final_key(stream));
        let provisional_keys = self.streams[1..].iter().flat_map(|stream| call.provisional_keys(stream));
        let reads: Vec<_> = final_keys.chain(provisional_keys).map(|key| self.database.get(key)).collect();
        for (index, read) in reads.into_iter().enumerate() {
            let Some(outcome) = read.await.and_then(|stored| record::outcome_in(&stored)) else { continue };
            return Some(match index {
                0 => Found::Stored(outcome),
                _ if index < self.streams.len() => Found::Final(outcome),
                _ => Found::Provisional(outcome),
            });
        }
        None
    }

    fn already_read(&self, key: &str) -> Option<CallOutcome> {
        let records = self.read_ahead.borrow();
        record::outcome_in(&records[records.binary_search_by(|(own, _)| own.as_str().cmp(key)).ok()?].1)
    }

    async fn ask(&self, call: &Call) -> Result<Found> {
        let is_settled = self.provisional.is_settled(call.block);
        let outcome = Box::pin(self.answers.ask(call)).await?;
        // A backend that lacks a block's state may answer as if the contract were not there, however old the block.
        let is_empty = outcome == CallOutcome::Returned(Vec::new());
        Ok(if is_settled && !is_empty { Found::Final(outcome) } else { Found::Provisional(outcome) })
    }
}

impl CallProvider for CallCache {
    fn try_call<'a>(
        &'a self,
        call: &'a ContractCall,
        before_request: &'a dyn Fn(),
    ) -> LocalBoxFuture<'a, Result<CallOutcome>> {
        Box::pin(async move {
            let call = Call::new(call.to, call.data.clone(), call.block, call.hash);
            loop {
                if let Some(outcome) = self.try_answer(&call, before_request).await? {
                    return Ok(outcome);
                }
            }
        })
    }

    fn keep_verifying<'a>(&'a self, is_idle: &'a dyn Fn() -> bool) -> LocalBoxFuture<'a, ()> {
        let (provisional, runtime) = (&self.provisional, &self.database.runtime);
        Box::pin(async move {
            provisional.load().await;
            loop {
                provisional.until_any().await;
                runtime.sleep(CHECK_INTERVAL_MS).await;
                while is_idle() && provisional.check_some().await {
                    runtime.pause().await;
                }
            }
        })
    }
}
