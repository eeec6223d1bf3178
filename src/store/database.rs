//! A store as one indexer uses it.

use super::interface::{Store, StoreError, Stored, Write};
use super::record::Format;
use crate::error::{Error, Result};
use crate::runtime::{Pending, Runtime, Signal, unless};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::cell::RefCell;
use std::rc::Rc;

/// A database whose read has failed this many times in a row counts as lost.
const READ_ATTEMPTS: u32 = 4;
const FIRST_RETRY_MS: f64 = 50.0;
const MAX_RETRY_MS: f64 = 1000.0;

/// An indexer's records.
///
/// Reads do not fail, so their callers need no error handling. A read that keeps failing never ends, and the database
/// is then *lost*: the task that awaits [`Database::lost`] ends the indexer, which drops the tasks that were reading.
pub struct Database {
    store: Rc<dyn Store>,
    pub runtime: Rc<dyn Runtime>,
    /// The first error that showed the database to be lost.
    loss: RefCell<Option<StoreError>>,
    /// Raised when a read or a commit finds the database lost.
    on_loss: Signal,
}

impl Database {
    pub fn new(store: Rc<dyn Store>, runtime: Rc<dyn Runtime>) -> Rc<Self> {
        Rc::new(Self { store, runtime, on_loss: Signal::default(), loss: RefCell::default() })
    }

    /// False where nothing outlives the worker.
    pub fn durable(&self) -> bool {
        self.store.durable()
    }

    /// Like every read, it starts before its future is polled, so that reads can overlap.
    pub fn get(self: &Rc<Self>, key: String) -> Pending<Option<Vec<u8>>> {
        self.read(Box::new(move |store| store.get(&key)))
    }

    /// The keys that start with `prefix` and their values, in key order.
    pub fn scan(self: &Rc<Self>, prefix: String) -> Pending<Vec<(String, Vec<u8>)>> {
        self.read(Box::new(move |store| store.scan(&prefix)))
    }

    /// The keys that start with `prefix`, in order.
    pub fn keys(self: &Rc<Self>, prefix: String) -> Pending<Vec<String>> {
        self.read(Box::new(move |store| store.keys(&prefix)))
    }

    /// Stores all of `writes` or none. Commits take effect in the order of these calls, whether or not they are awaited.
    pub fn commit(self: &Rc<Self>, writes: &[Write]) -> Pending<Result<()>> {
        let (database, done) = (self.clone(), self.store.commit(writes));
        Box::pin(async move {
            done.await.map_err(|error| {
                if matches!(error, StoreError::Replaced | StoreError::Cleared) {
                    database.note_loss(error.clone());
                }
                error.into()
            })
        })
    }

    /// The writes that store two copies of a record that many others depend on, so that damage to one costs nothing.
    pub fn put_mirrored(key: &str, format: &Format, value: &impl Serialize) -> [Write; 2] {
        let record = format.encode(value);
        [Write::Put(format!("{key}/a"), record.clone()), Write::Put(format!("{key}/b"), record)]
    }

    /// Reads the first undamaged copy of a record that [`Database::put_mirrored`] wrote.
    pub async fn get_mirrored<T: DeserializeOwned>(self: &Rc<Self>, key: &str, format: &Format) -> Option<T> {
        self.scan(format!("{key}/")).await.iter().find_map(|(_, record)| format.decode(record))
    }

    /// Waits until the database can no longer be used, and gives the reason.
    pub async fn lost(&self) -> Error {
        let found_by_a_call = self.on_loss.until(|| self.loss.borrow().clone());
        if let Some(loss) = unless(found_by_a_call, self.store.lost()).await {
            self.note_loss(loss);
        }
        self.loss.borrow().clone().unwrap_or(StoreError::Cleared).into()
    }

    /// Gives up the database, and the right to write it.
    pub fn close(&self) {
        self.store.close();
    }

    fn note_loss(&self, error: StoreError) {
        self.loss.borrow_mut().get_or_insert(error);
        self.on_loss.raise();
    }

    fn read<T: 'static>(self: &Rc<Self>, start_read: StartRead<T>) -> Pending<T> {
        let database = self.clone();
        let mut result = start_read(&*self.store);
        Box::pin(async move {
            for attempt in 1.. {
                match result.await {
                    Ok(value) => return value,
                    Err(StoreError::Failed(_) | StoreError::Full) if attempt < READ_ATTEMPTS => {
                        database.runtime.sleep(database.runtime.backoff(attempt, FIRST_RETRY_MS, MAX_RETRY_MS)).await;
                        result = start_read(&*database.store);
                    }
                    Err(error) => {
                        database.note_loss(error);
                        break;
                    }
                }
            }
            std::future::pending().await
        })
    }
}

/// Starts one attempt at a read.
type StartRead<T> = Box<dyn Fn(&dyn Store) -> Stored<T>>;
