//! `read` in handlers. An answer depends only on the block's hash and the call, so it is kept for good.

use super::Calls;
use crate::chain::{Address, B256};
use crate::error::Error;
use crate::rpc::{CallOutcome, Pool};
use crate::runtime::Pending;
use crate::store::record::Format;
use crate::store::{Vault, Write};
use crate::stream;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub const CALL: Format = Format { kind: "call", migrations: &[] };

/// Answers are stored in groups of this many blocks, and a fold reads its group in one go.
const GROUP_BLOCKS: u64 = 1024;

/// One fold's calls. Answers are stored with its stream and go with it; the other streams' answers serve too.
pub struct CallCache {
    pub(super) vault: Rc<Vault>,
    /// What announces the step under way, where strikes are counted.
    pub(super) mark: RefCell<Option<Write>>,
    pool: Rc<Pool>,
    /// Digests, the fold's own first.
    streams: Vec<String>,
    /// The group of the last call, and its records in key order as they were when the fold came to it.
    group: Cell<Option<u64>>,
    read_ahead: RefCell<Vec<(String, Vec<u8>)>>,
    under_way: Cell<u64>,
    trouble: RefCell<Option<Error>>,
}

impl CallCache {
    pub fn new(vault: Rc<Vault>, pool: Rc<Pool>, own: &str, all: &[String]) -> Rc<Self> {
        let streams = [own].into_iter().chain(all.iter().map(String::as_str).filter(|digest| *digest != own));
        let streams = streams.map(String::from).collect();
        let (mark, group, read_ahead, under_way, trouble) = Default::default();
        Rc::new(Self { vault, pool, streams, mark, group, read_ahead, under_way, trouble })
    }

    pub fn trouble(&self) -> Option<Error> {
        self.trouble.borrow().clone().filter(|_| self.under_way.get() > 0)
    }

    async fn answer(&self, to: Address, data: &[u8], block: u64, hash: B256) -> CallOutcome {
        let digest = alloy_primitives::keccak256([hash.as_slice(), to.as_slice(), data].concat());
        let group = block / GROUP_BLOCKS;
        let prefix = |stream: &str| format!("{}call/{group:x}/", stream::prefix(stream));
        let key = |stream: &str| prefix(stream) + &const_hex::encode(&digest[..20]);
        if self.group.replace(Some(group)) != Some(group) {
            self.read_ahead.replace(self.vault.scan(prefix(&self.streams[0])).await);
        }
        if let Some(outcome) = self.already_read(&key(&self.streams[0])) {
            return outcome;
        }
        let stored: Vec<_> = self.streams.iter().map(|stream| self.vault.get(key(stream))).collect();
        let mut found = None;
        for (index, stored) in stored.into_iter().enumerate() {
            found = stored.await.and_then(|stored| CALL.decode(&stored));
            match found {
                Some(outcome) if index == 0 => return outcome,
                Some(_) => break,
                None => {}
            }
        }
        let is_asked = found.is_none();
        let outcome = match found {
            Some(outcome) => outcome,
            None => self.ask(to, data, block, hash).await,
        };
        // Were this write lost, the node would be asked again.
        drop(self.vault.commit(&[Write::Put(key(&self.streams[0]), CALL.encode(&outcome))]));
        if is_asked {
            self.restore_mark().await;
        }
        outcome
    }

    fn already_read(&self, key: &str) -> Option<CallOutcome> {
        let records = self.read_ahead.borrow();
        CALL.decode(&records[records.binary_search_by(|(own, _)| own.as_str().cmp(key)).ok()?].1)
    }

    async fn ask(&self, to: Address, data: &[u8], block: u64, hash: B256) -> CallOutcome {
        let runtime = &self.vault.runtime;
        let mut failures = 0;
        self.withdraw_mark();
        loop {
            let answer = self.pool.call(to, data, block, hash).await;
            let trouble = answer.as_ref().err().map(|error| error.clone().at(&format!("`read` at block {block}")));
            if self.trouble.replace(trouble) != *self.trouble.borrow() {
                self.vault.changed.raise();
            }
            if let Ok(outcome) = answer {
                return outcome;
            }
            failures += 1;
            runtime.sleep(runtime.backoff(failures, 50.0, 2_000.0)).await;
        }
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
        Box::pin(async move { call.0.answer(to, &data, block, hash).await })
    }
}
