//! A store as one indexer uses it.

use super::record::Format;
use super::{Store, StoreError, Stored, Write};
use crate::error::{Code, Error, Result};
use crate::runtime::{Pending, Runtime, Signal, unless};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::cell::RefCell;
use std::rc::Rc;

const READ_ATTEMPTS: u32 = 4;

/// Reads do not fail: when the database is lost they never end, and whoever awaits [`Database::lost`] drops their tasks.
pub struct Database {
    store: Rc<dyn Store>,
    pub runtime: Rc<dyn Runtime>,
    loss: RefCell<Option<StoreError>>,
    /// Raised when a read or a commit finds the database lost.
    on_loss: Signal,
}

impl Database {
    pub fn new(store: Rc<dyn Store>, runtime: Rc<dyn Runtime>) -> Rc<Self> {
        Rc::new(Self { store, runtime, on_loss: Signal::default(), loss: RefCell::default() })
    }

    pub fn durable(&self) -> bool {
        self.store.durable()
    }

    /// Starts at once, so that reads can overlap.
    pub fn get(self: &Rc<Self>, key: String) -> Pending<Option<Vec<u8>>> {
        self.read(Box::new(move |store| store.get(&key)))
    }

    pub fn scan(self: &Rc<Self>, prefix: String) -> Pending<Vec<(String, Vec<u8>)>> {
        self.read(Box::new(move |store| store.scan(&prefix)))
    }

    pub fn keys(self: &Rc<Self>, prefix: String) -> Pending<Vec<String>> {
        self.read(Box::new(move |store| store.keys(&prefix)))
    }

    /// Takes its place in the order of writes at once, whether or not anyone waits for it.
    pub fn commit(self: &Rc<Self>, writes: &[Write]) -> Pending<Result<()>> {
        let (database, done) = (self.clone(), self.store.commit(writes));
        Box::pin(async move {
            done.await.map_err(|error| {
                if matches!(error, StoreError::Replaced | StoreError::Cleared) {
                    database.lose(error.clone());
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

    pub async fn lost(&self) -> Error {
        let seen_here = self.on_loss.until(|| self.loss.borrow().clone());
        if let Some(loss) = unless(seen_here, self.store.lost()).await {
            self.lose(loss);
        }
        self.loss.borrow().clone().unwrap_or(StoreError::Cleared).into()
    }

    pub fn close(&self) {
        self.store.close();
    }

    fn lose(&self, error: StoreError) {
        self.loss.borrow_mut().get_or_insert(error);
        self.on_loss.raise();
    }

    fn read<T: 'static>(self: &Rc<Self>, ask: Question<T>) -> Pending<T> {
        let database = self.clone();
        let mut answer = ask(&*self.store);
        Box::pin(async move {
            for attempt in 1.. {
                match answer.await {
                    Ok(value) => return value,
                    Err(StoreError::Failed(_) | StoreError::Full) if attempt < READ_ATTEMPTS => {
                        database.runtime.sleep(database.runtime.backoff(attempt, 50.0, 1000.0)).await;
                        answer = ask(&*database.store);
                    }
                    Err(error) => {
                        database.lose(error);
                        break;
                    }
                }
            }
            std::future::pending().await
        })
    }
}

type Question<T> = Box<dyn Fn(&dyn Store) -> Stored<T>>;

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Full => Code::StorageFull.error(
                "The browser's storage quota is used up. Free some disk space or delete other indexers; \
                 indexing resumes when there is room.",
            ),
            StoreError::Replaced => {
                Code::WriterReplaced.error("Another worker has taken over this indexer's database. Reload the page.")
            }
            StoreError::Cleared => {
                Code::StorageFailed.error("The browser cleared this indexer's database. It will be synced again.")
            }
            StoreError::Failed(cause) => {
                Code::StorageFailed.error(format!("The browser's storage failed ({cause}). It will be tried again."))
            }
        }
    }
}
