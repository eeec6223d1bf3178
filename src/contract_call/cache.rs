//! Finds the answer to a fold's call: among the provisional answers, in storage, or at a node.

use super::provisional::ProvisionalAnswers;
use super::record::{self, KeyedCall};
use super::shared::ContractCalls;
use super::verifier::Verifier;
use super::version::CacheVersion;
use crate::chain::CallOutcome;
use crate::error::Result;
use crate::fold::{CallProvider, ContractCall};
use crate::stream::Stream;
use futures::future::LocalBoxFuture;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Answers the calls of one fold. New answers are stored with the fold's stream, and are deleted with it.
pub struct CallCache {
    calls: Rc<ContractCalls>,
    provisional: Rc<ProvisionalAnswers>,
    /// The digests of the streams whose stored answers may be used. The first is the fold's own.
    digests: Vec<String>,
    /// Which group of final answers the last call was in.
    group: Cell<Option<GroupId>>,
    /// That group's keys and records as they were when it was read, in key order. Empty while it is being read.
    group_records: RefCell<Vec<(String, Vec<u8>)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct GroupId {
    version: CacheVersion,
    number: u64,
}

/// An outcome that has been found, by what remains to be done with it.
enum FoundOutcome {
    /// The fold's own stream has it as a final answer already.
    Stored(CallOutcome),
    /// It is to be stored as a final answer.
    Final(CallOutcome),
    /// It is to be stored, and verified later.
    Provisional(CallOutcome),
}

impl CallCache {
    /// `all_digests` are those of all the indexer's streams, with or without that of `stream`.
    pub fn new(calls: &Rc<ContractCalls>, stream: &Rc<Stream>, all_digests: &[String]) -> Self {
        let mut digests = vec![stream.digest().to_string()];
        digests.extend(all_digests.iter().filter(|digest| *digest != stream.digest()).cloned());
        calls.note_streams(&digests);
        Self {
            calls: calls.clone(),
            provisional: calls.provisional_of(stream),
            digests,
            group: Cell::default(),
            group_records: RefCell::default(),
        }
    }

    fn own_digest(&self) -> &str {
        &self.digests[0]
    }

    /// `None` if answers were forgotten meanwhile, so that the one which was found may be among them.
    async fn try_answer(&self, keyed: &KeyedCall, before_request: &dyn Fn()) -> Result<Option<CallOutcome>> {
        let versions = self.calls.versions();
        self.provisional.load(versions).await;
        let version = versions.current().await;
        if !self.provisional.contains(keyed) {
            let found = match self.look_up(keyed, version).await {
                Some(found) => found,
                None => {
                    before_request();
                    self.ask_node(&keyed.call).await?
                }
            };
            if versions.is_stale(version) {
                return Ok(None);
            }
            match found {
                FoundOutcome::Stored(outcome) => return Ok(Some(outcome)),
                FoundOutcome::Final(outcome) => {
                    // If this write is lost, the node is asked again.
                    let _not_awaited = self.calls.database().commit(&[keyed.put_final(self.own_digest(), &outcome)]);
                    return Ok(Some(outcome));
                }
                FoundOutcome::Provisional(outcome) => self.provisional.add(keyed, outcome),
            }
        }
        let outcome = self.provisional.stored_outcome(keyed).await?;
        Ok(outcome.filter(|_| !versions.is_stale(version)))
    }

    /// Looks in storage: at the final answers of every stream, and then at the provisional ones of the other streams.
    async fn look_up(&self, keyed: &KeyedCall, version: CacheVersion) -> Option<FoundOutcome> {
        self.read_group(GroupId { version, number: keyed.group() }).await;
        if let Some(outcome) = self.find_in_group(&keyed.final_key(self.own_digest())) {
            return Some(FoundOutcome::Stored(outcome));
        }
        // The fold's own stream comes again, since another fold may have stored the answer after the group was read.
        let final_keys = self.digests.iter().map(|digest| keyed.final_key(digest));
        let provisional_keys = self.digests[1..].iter().flat_map(|digest| keyed.provisional_keys(digest));
        // All reads start at once, and the first in this order that has an answer decides.
        let reads: Vec<_> = final_keys.chain(provisional_keys).map(|key| self.calls.database().get(key)).collect();
        for (index, read) in reads.into_iter().enumerate() {
            let Some(outcome) = read.await.and_then(|stored| record::decode_outcome(&stored)) else { continue };
            return Some(match index {
                0 => FoundOutcome::Stored(outcome),
                _ if index < self.digests.len() => FoundOutcome::Final(outcome),
                _ => FoundOutcome::Provisional(outcome),
            });
        }
        None
    }

    async fn read_group(&self, group: GroupId) {
        if self.group.get() == Some(group) {
            return;
        }
        self.group.set(Some(group));
        self.group_records.take();
        let records = self.calls.database().scan(record::group_prefix(self.own_digest(), group.number)).await;
        if !self.calls.versions().is_stale(group.version) {
            self.group_records.replace(records);
        }
    }

    fn find_in_group(&self, key: &str) -> Option<CallOutcome> {
        let records = self.group_records.borrow();
        let index = records.binary_search_by(|(other, _)| other.as_str().cmp(key)).ok()?;
        record::decode_outcome(&records[index].1)
    }

    async fn ask_node(&self, call: &ContractCall) -> Result<FoundOutcome> {
        let is_settled = self.provisional.is_settled(call.block);
        let outcome = Box::pin(self.calls.ask_node(call)).await?;
        // A node that lacks a block's state may answer as if the contract were not there, however old the block is.
        let is_empty = outcome == CallOutcome::Returned(Vec::new());
        Ok(if is_settled && !is_empty { FoundOutcome::Final(outcome) } else { FoundOutcome::Provisional(outcome) })
    }
}

impl CallProvider for CallCache {
    fn try_call<'a>(
        &'a self,
        call: &'a ContractCall,
        before_request: &'a dyn Fn(),
    ) -> LocalBoxFuture<'a, Result<CallOutcome>> {
        let keyed = KeyedCall::new(call.clone());
        Box::pin(async move {
            loop {
                if let Some(outcome) = self.try_answer(&keyed, before_request).await? {
                    return Ok(outcome);
                }
            }
        })
    }

    fn keep_verifying<'a>(&'a self, is_idle: &'a dyn Fn() -> bool) -> LocalBoxFuture<'a, ()> {
        Box::pin(Verifier::new(&self.calls, &self.provisional).run(is_idle))
    }
}
