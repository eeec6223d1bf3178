//! Storage in memory, for tests and for workers that have no IndexedDB.

use super::interface::{Storage, Store, StoreError, Stored, Write, prefix_end};
use crate::runtime::memory::Charge;
use crate::runtime::{Pending, Signal};
use futures::future::ready;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

type Records = BTreeMap<String, Vec<u8>>;

/// Databases that last only as long as this value does.
#[derive(Default)]
pub struct MemoryStorage {
    /// The id of each database, and the store that may write it now.
    writers: RefCell<Vec<(String, MemoryStore)>>,
    /// The records stand in for a disk, so they do not count as the worker's memory.
    is_outside_the_worker: bool,
}

/// One opening of a database in memory. Clones are the same store.
#[derive(Clone, Default)]
pub struct MemoryStore {
    records: Rc<RefCell<Records>>,
    /// Counts the records as the worker's memory. `None` if they stand in for a disk.
    charge: Option<Rc<Charge>>,
    lost: Rc<Cell<Option<Loss>>>,
    on_loss: Signal,
}

/// The errors of a store that are final.
#[derive(Clone, Copy)]
enum Loss {
    Replaced,
    Cleared,
}

impl MemoryStore {
    /// Lets a test look at the records, or damage them.
    pub fn records(&self) -> &RefCell<Records> {
        &self.records
    }

    fn note_loss(&self, loss: Loss) {
        self.lost.set(Some(loss));
        self.on_loss.raise();
    }

    fn loss(&self) -> Option<StoreError> {
        self.lost.get().map(|loss| match loss {
            Loss::Replaced => StoreError::Replaced,
            Loss::Cleared => StoreError::Cleared,
        })
    }

    /// Does `work` at once, unless the store is lost.
    fn with_records<T: 'static>(&self, work: impl FnOnce(&mut Records) -> T) -> Stored<T> {
        Box::pin(ready(match self.loss() {
            Some(error) => Err(error),
            None => Ok(work(&mut self.records.borrow_mut())),
        }))
    }
}

impl Store for MemoryStore {
    fn get(&self, key: &str) -> Stored<Option<Vec<u8>>> {
        self.with_records(|records| records.get(key).cloned())
    }

    fn scan(&self, prefix: &str) -> Stored<Vec<(String, Vec<u8>)>> {
        let range = prefix.to_string()..prefix_end(prefix);
        self.with_records(|records| records.range(range).map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    fn keys(&self, prefix: &str) -> Stored<Vec<String>> {
        let range = prefix.to_string()..prefix_end(prefix);
        self.with_records(|records| records.range(range).map(|(key, _)| key.clone()).collect())
    }

    fn commit(&self, writes: &[Write]) -> Stored<()> {
        let size = |write: &Write| if let Write::Put(_, value) = write { value.len() } else { 0 };
        let added: usize = writes.iter().map(size).sum();
        let may_use_reserve = true;
        if self.charge.as_ref().is_some_and(|charge| !charge.has_room_for(charge.bytes() + added, may_use_reserve)) {
            return Box::pin(ready(Err(StoreError::Full)));
        }
        self.with_records(|records| {
            let mut freed = 0;
            for write in writes {
                match write {
                    Write::Put(key, value) => {
                        freed += records.insert(key.clone(), value.clone()).map_or(0, |old| old.len())
                    }
                    Write::Delete(key) => freed += records.remove(key).map_or(0, |old| old.len()),
                    Write::DeleteRange(from, to) => records.retain(|key, value| {
                        let stays = key < from || key >= to;
                        freed += if stays { 0 } else { value.len() };
                        stays
                    }),
                }
            }
            if let Some(charge) = &self.charge {
                charge.set(charge.bytes() + added - freed);
            }
        })
    }

    fn lost(&self) -> Pending<StoreError> {
        let store = self.clone();
        Box::pin(async move { store.on_loss.until(|| store.loss()).await })
    }

    fn durable(&self) -> bool {
        false
    }

    fn close(&self) {}
}

impl MemoryStorage {
    /// Stands in for a disk, so its records take none of the worker's memory.
    pub fn outside_the_worker() -> Self {
        Self { is_outside_the_worker: true, ..Self::default() }
    }

    /// The current writer of a database.
    pub fn store(&self, id: &str) -> Option<MemoryStore> {
        self.writers.borrow().iter().find(|(known_id, _)| known_id == id).map(|(_, store)| store.clone())
    }

    fn remove(&self, id: &str) -> Option<MemoryStore> {
        self.writers.borrow_mut().extract_if(.., |(known_id, _)| known_id == id).next().map(|(_, store)| store)
    }
}

impl Storage for MemoryStorage {
    fn open(&self, id: &str) -> Stored<Rc<dyn Store>> {
        let mut store =
            MemoryStore { charge: (!self.is_outside_the_worker).then(Rc::default), ..MemoryStore::default() };
        if let Some(earlier) = self.remove(id) {
            earlier.note_loss(Loss::Replaced);
            (store.records, store.charge) = (earlier.records, earlier.charge);
        }
        self.writers.borrow_mut().push((id.to_string(), store.clone()));
        Box::pin(ready(Ok(Rc::new(store) as Rc<dyn Store>)))
    }

    fn list(&self) -> Stored<Vec<String>> {
        Box::pin(ready(Ok(self.writers.borrow().iter().map(|(id, _)| id.clone()).collect())))
    }

    fn delete(&self, id: &str) -> Stored<()> {
        if let Some(writer) = self.remove(id) {
            writer.note_loss(Loss::Cleared);
        }
        Box::pin(ready(Ok(())))
    }
}
