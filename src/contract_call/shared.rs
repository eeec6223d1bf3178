//! What the folds of one indexer share: the way to the nodes, and the means to forget the answers of all streams.

use super::provisional::ProvisionalAnswers;
use super::record;
use super::version::CacheVersions;
use crate::chain::CallOutcome;
use crate::error::Result;
use crate::fold::ContractCall;
use crate::rpc::Pool;
use crate::store::{Database, Write};
use crate::stream::Stream;
use std::cell::RefCell;
use std::rc::{Rc, Weak};

/// The attempts to forget the answers of an endpoint that has proved wrong, while storage fails: some minutes in all.
const MAX_FORGET_ATTEMPTS: u32 = 12;
const FIRST_RETRY_MS: f64 = 100.0;
const LONGEST_RETRY_MS: f64 = 60_000.0;

/// The contract calls of one indexer. Each of its folds reaches this through a [`super::CallCache`].
pub struct ContractCalls {
    database: Rc<Database>,
    pool: Rc<Pool>,
    versions: CacheVersions,
    /// The digests of all streams that may hold answers, open or not.
    digests: RefCell<Vec<String>>,
    /// Those of the streams that have an open fold, oldest first.
    provisional: RefCell<Vec<Weak<ProvisionalAnswers>>>,
}

impl ContractCalls {
    pub fn new(database: Rc<Database>, pool: Rc<Pool>) -> Rc<Self> {
        let (digests, provisional) = (RefCell::default(), RefCell::default());
        Rc::new(Self { database, pool, versions: CacheVersions::default(), digests, provisional })
    }

    /// Deletes every stream's answers from block `from` on. Each fold that may have used one does those blocks again.
    pub async fn forget_from(&self, from: u64) -> Result<()> {
        let _forgetting = self.versions.advance().await;
        let digests = self.digests.borrow().clone();
        for digest in digests {
            let records = self.database.scan(record::prefix(&digest)).await;
            let forgotten = records.into_iter().filter(|(key, record)| record::block_of(key, record) >= from);
            let deletes: Vec<_> = forgotten.map(|(key, _)| Write::Delete(key)).collect();
            let open = self.find_provisional(&|stream| stream.digest() == digest);
            if !deletes.is_empty() {
                match &open {
                    Some(open) => open.stream().invalidate_from(from, deletes).await?,
                    None => Stream::invalidate_stored_from(&self.database, &digest, from, deletes).await?,
                }
            }
            if let Some(open) = open {
                open.forget_from(from);
            }
        }
        Ok(())
    }

    pub(super) fn database(&self) -> &Rc<Database> {
        &self.database
    }

    pub(super) fn versions(&self) -> &CacheVersions {
        &self.versions
    }

    /// The streams with these digests may hold answers.
    pub(super) fn note_streams(&self, digests: &[String]) {
        let mut known = self.digests.borrow_mut();
        for digest in digests {
            if !known.contains(digest) {
                known.push(digest.clone());
            }
        }
    }

    /// Gives all folds of a stream the same ones.
    pub(super) fn provisional_of(&self, stream: &Rc<Stream>) -> Rc<ProvisionalAnswers> {
        if let Some(known) = self.find_provisional(&|other| std::ptr::eq(other, &**stream)) {
            return known;
        }
        let answers = Rc::new(ProvisionalAnswers::new(self.database.clone(), stream.clone()));
        let mut all = self.provisional.borrow_mut();
        all.retain(|other| other.strong_count() > 0);
        all.push(Rc::downgrade(&answers));
        answers
    }

    /// The request may also show that an endpoint's earlier answers were wrong. Those are then forgotten on the side.
    pub(super) async fn ask_node(self: &Rc<Self>, call: &ContractCall) -> Result<CallOutcome> {
        let answer = self.pool.call(call.to, &call.data, call.block, call.hash).await;
        if let Some(from) = self.pool.take_doubted_block() {
            self.database.runtime.spawn(Box::pin(self.clone().forget_with_retries(from)));
        }
        answer
    }

    async fn forget_with_retries(self: Rc<Self>, from: u64) {
        let runtime = &self.database.runtime;
        for failures in 1..=MAX_FORGET_ATTEMPTS {
            if self.forget_from(from).await.is_ok() {
                return;
            }
            runtime.sleep(runtime.backoff(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS)).await;
        }
    }

    /// The newest that fits, since a fold may still be alive on a stream that has been closed and opened again.
    fn find_provisional(&self, is_wanted: &dyn Fn(&Stream) -> bool) -> Option<Rc<ProvisionalAnswers>> {
        self.provisional.borrow().iter().rev().filter_map(Weak::upgrade).find(|answers| is_wanted(answers.stream()))
    }
}
