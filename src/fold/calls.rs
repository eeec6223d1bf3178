//! `read` in handlers. The right answer depends only on the block's hash and the call, so answers are stored and shared.
//! One that may be wrong is provisional until a node has given it again for a settled block.

mod answers;
mod provisional;
mod record;

use super::{Calls, Fold};
use crate::chain::{Address, B256};
use crate::error::{Error, Result};
use crate::rpc::{CallOutcome, Pool};
use crate::runtime::Pending;
use crate::store::{Database, Write};
use crate::stream::Stream;
use answers::Answers;
use provisional::Provisional;
use record::Call;
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

pub use record::CALL;

/// How often provisional answers are looked through for those that are due a check.
const CHECK_INTERVAL_MS: f64 = 1_000.0;

/// One fold's calls. Answers are stored with its stream and go with it; the other streams' answers serve too.
pub struct CallCache {
    pub(super) database: Rc<Database>,
    /// What announces the step under way, where strikes are counted.
    pub(super) mark: RefCell<Option<Write>>,
    answers: Rc<Answers>,
    provisional: OnceCell<Rc<Provisional>>,
    /// Digests, the fold's own first.
    streams: Vec<String>,
    /// The epoch and the group of the last call, and the group's records in key order as they were then.
    group: Cell<Option<(u64, u64)>>,
    read_ahead: RefCell<Vec<(String, Vec<u8>)>>,
    under_way: Cell<u64>,
    trouble: RefCell<Option<Error>>,
}

/// An answer, and what remains to be done with it.
enum Found {
    /// The fold's own stream has it for good.
    Stored(CallOutcome),
    Final(CallOutcome),
    Provisional(CallOutcome),
}

impl CallCache {
    pub fn new(database: Rc<Database>, pool: Rc<Pool>, own: &str, all: &[String]) -> Rc<Self> {
        let streams = [own].into_iter().chain(all.iter().map(String::as_str).filter(|digest| *digest != own));
        let streams: Vec<_> = streams.map(String::from).collect();
        let answers = Answers::of(&database, pool);
        answers.note_streams(&streams);
        let (mark, provisional, group, read_ahead, under_way, trouble) = Default::default();
        Rc::new(Self { database, answers, provisional, streams, mark, group, read_ahead, under_way, trouble })
    }

    /// Must come before any call.
    pub(super) fn attach(&self, stream: &Rc<Stream>) {
        self.provisional.get_or_init(|| self.answers.provisional_of(stream));
    }

    pub fn trouble(&self) -> Option<Error> {
        self.trouble.borrow().clone().filter(|_| self.under_way.get() > 0)
    }

    fn provisional(&self) -> &Provisional {
        self.provisional.get().expect("a fold attaches its stream as it opens")
    }

    /// Waits out every failure of the nodes and of storage.
    async fn answer(&self, call: Call) -> CallOutcome {
        let runtime = &self.database.runtime;
        let (mut failures, has_waited) = (0, Cell::new(false));
        loop {
            let answer = self.try_answer(&call, &has_waited).await;
            let at = |error: &Error| error.clone().at(&format!("`read` at block {}", call.block));
            if has_waited.get() && self.trouble.replace(answer.as_ref().err().map(at)) != *self.trouble.borrow() {
                self.database.changed.raise();
            }
            match answer {
                Ok(Some(outcome)) => {
                    if has_waited.get() {
                        self.restore_mark().await;
                    }
                    return outcome;
                }
                Ok(None) => {}
                Err(_) => {
                    self.begin_waiting(&has_waited);
                    failures += 1;
                    runtime.sleep(runtime.backoff(failures, 50.0, 2_000.0)).await;
                }
            }
        }
    }

    /// A worker that dies during a wait is not the handler's fault.
    fn begin_waiting(&self, has_waited: &Cell<bool>) {
        if !has_waited.replace(true) {
            self.withdraw_mark();
        }
    }

    /// `None` if answers were forgotten meanwhile.
    async fn try_answer(&self, call: &Call, has_waited: &Cell<bool>) -> Result<Option<CallOutcome>> {
        let provisional = self.provisional();
        provisional.load().await;
        let epoch = self.answers.begin_epoch().await;
        if !provisional.holds(call) {
            let found = match self.look_up(call, epoch).await {
                Some(found) => found,
                None => {
                    self.begin_waiting(has_waited);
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
        let is_settled = self.provisional().is_settled(call.block);
        let outcome = Box::pin(self.answers.ask(call)).await?;
        // A backend that lacks a block's state may answer as if the contract were not there, however old the block.
        let is_empty = outcome == CallOutcome::Returned(Vec::new());
        Ok(if is_settled && !is_empty { Found::Final(outcome) } else { Found::Provisional(outcome) })
    }
}

impl Calls for Rc<CallCache> {
    fn call(&self, to: Address, data: Vec<u8>, block: u64, hash: B256) -> Pending<CallOutcome> {
        struct UnderWay(Rc<CallCache>);
        impl Drop for UnderWay {
            fn drop(&mut self) {
                self.0.under_way.update(|calls| calls - 1);
                if self.0.under_way.get() == 0 {
                    self.0.trouble.take();
                }
            }
        }
        self.under_way.update(|calls| calls + 1);
        let call = UnderWay(self.clone());
        Box::pin(async move { call.0.answer(Call::new(to, data, block, hash)).await })
    }
}

impl Fold {
    /// Drops the answers of all the indexer's streams from block `from` on, and has folds do those blocks again.
    pub async fn forget_answers(&self, from: u64) -> Result<()> {
        self.calls.answers.forget(from).await
    }

    pub(super) async fn keep_checking_answers(&self) {
        let (provisional, runtime) = (self.calls.provisional(), &self.database.runtime);
        if !self.definition.has_handlers() {
            return;
        }
        provisional.load().await;
        loop {
            provisional.until_any().await;
            runtime.sleep(CHECK_INTERVAL_MS).await;
            // Catching up comes first. A fold that has stopped may have done so for a wrong answer.
            while (self.is_level() || self.stopped().is_some()) && provisional.check_some().await {
                runtime.pause().await;
            }
        }
    }
}
