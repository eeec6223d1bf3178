//! What the folds of one indexer share about their calls: the way to the nodes, and the power to forget answers.

use super::provisional::Provisional;
use super::record::{self, Call};
use crate::chain::CallOutcome;
use crate::error::Result;
use crate::rpc::Pool;
use crate::runtime::Lock;
use crate::store::{Database, Write};
use crate::stream::Stream;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

/// Storage that fails is given this many tries to forget the answers of an endpoint that proved wrong.
const FORGET_ATTEMPTS: u32 = 12;

pub struct Answers {
    pub database: Rc<Database>,
    pool: Rc<Pool>,
    /// The digests of all streams that may hold answers, open or not.
    streams: RefCell<Vec<String>>,
    open: RefCell<Vec<Weak<Provisional>>>,
    forgetting: Lock,
    /// Counts the times that answers were forgotten. One that was looked up or asked for before must not be kept.
    epoch: Cell<u64>,
}

impl Answers {
    pub fn new(database: Rc<Database>, pool: Rc<Pool>) -> Rc<Self> {
        let (streams, open, forgetting, epoch) = Default::default();
        Rc::new(Self { database, pool, streams, open, forgetting, epoch })
    }

    pub fn note_streams(&self, digests: &[String]) {
        let streams = &mut *self.streams.borrow_mut();
        for digest in digests {
            if !streams.contains(digest) {
                streams.push(digest.clone());
            }
        }
    }

    /// The folds of a stream share these, so that all use the same answer to a call.
    pub fn provisional_of(self: &Rc<Self>, stream: &Rc<Stream>) -> Rc<Provisional> {
        self.find_open(|open| std::ptr::eq(open, &**stream)).unwrap_or_else(|| {
            let provisional = Rc::new(Provisional::new(self.clone(), stream.clone()));
            let open = &mut *self.open.borrow_mut();
            open.retain(|other| other.strong_count() > 0);
            open.push(Rc::downgrade(&provisional));
            provisional
        })
    }

    /// Waits while answers are being forgotten.
    pub async fn begin_epoch(&self) -> u64 {
        let _not_forgetting = self.forgetting.acquire().await;
        self.epoch.get()
    }

    pub fn is_epoch(&self, epoch: u64) -> bool {
        self.epoch.get() == epoch
    }

    pub async fn ask(self: &Rc<Self>, call: &Call) -> Result<CallOutcome> {
        let answer = self.pool.call(call.to, &call.data, call.block, call.hash).await;
        if let Some(from) = self.pool.take_doubted_block() {
            let (answers, runtime) = (self.clone(), self.database.runtime.clone());
            self.database.runtime.spawn(Box::pin(async move {
                for failures in 1..=FORGET_ATTEMPTS {
                    if answers.forget_from(from).await.is_ok() {
                        break;
                    }
                    runtime.sleep(runtime.backoff(failures, 100.0, 60_000.0)).await;
                }
            }));
        }
        answer
    }

    /// Drops every stream's answers from block `from` on. Each fold that may have used one does those blocks again.
    pub async fn forget_from(&self, from: u64) -> Result<()> {
        let _forgetting = self.forgetting.acquire().await;
        self.epoch.update(|epoch| epoch + 1);
        let streams = self.streams.borrow().clone();
        for digest in streams {
            let records = self.database.scan(record::prefix(&digest)).await.into_iter();
            let dropped = records.filter(|(key, record)| record::block_of(key, record) >= from);
            let deletes: Vec<_> = dropped.map(|(key, _)| Write::Delete(key)).collect();
            let open = self.find_open(|stream| stream.digest() == digest);
            match &open {
                _ if deletes.is_empty() => {}
                Some(open) => open.stream.invalidate_from(from, deletes).await?,
                None => Stream::invalidate_stored_from(&self.database, &digest, from, deletes).await?,
            }
            if let Some(open) = open {
                open.forget(from);
            }
        }
        Ok(())
    }

    /// The newest, should a stream that was closed and opened again still have a fold.
    fn find_open(&self, is_wanted: impl Fn(&Stream) -> bool) -> Option<Rc<Provisional>> {
        self.open.borrow().iter().rev().filter_map(Weak::upgrade).find(|open| is_wanted(&open.stream))
    }
}
