//! Storage for where there is no IndexedDB.

use super::{Storage, Store, StoreError, Stored, Write, prefix_end};
use crate::runtime::memory::Charge;
use crate::runtime::{Pending, Signal};
use futures::future::ready;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

type Records = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
pub struct MemoryStorage {
    writers: RefCell<Vec<(String, MemoryStore)>>,
    is_outside_the_worker: bool,
}

#[derive(Clone, Default)]
pub struct MemoryStore {
    records: Rc<RefCell<Records>>,
    /// For the records, unless they stand in for a disk.
    charge: Option<Rc<Charge>>,
    lost: Rc<Cell<Option<Loss>>>,
    on_loss: Signal,
}

#[derive(Clone, Copy)]
enum Loss {
    Replaced,
    Cleared,
}

impl MemoryStore {
    pub fn records(&self) -> &RefCell<Records> {
        &self.records
    }

    fn lose(&self, loss: Loss) {
        self.lost.set(Some(loss));
        self.on_loss.raise();
    }

    fn loss(&self) -> Option<StoreError> {
        self.lost.get().map(|loss| match loss {
            Loss::Replaced => StoreError::Replaced,
            Loss::Cleared => StoreError::Cleared,
        })
    }

    fn with<T: 'static>(&self, work: impl FnOnce(&mut Records) -> T) -> Stored<T> {
        Box::pin(ready(self.loss().map_or_else(|| Ok(work(&mut self.records.borrow_mut())), Err)))
    }
}

impl Store for MemoryStore {
    fn get(&self, key: &str) -> Stored<Option<Vec<u8>>> {
        self.with(|records| records.get(key).cloned())
    }

    fn scan(&self, prefix: &str) -> Stored<Vec<(String, Vec<u8>)>> {
        let range = prefix.to_string()..prefix_end(prefix);
        self.with(|records| records.range(range).map(|(key, value)| (key.clone(), value.clone())).collect())
    }

    fn keys(&self, prefix: &str) -> Stored<Vec<String>> {
        let range = prefix.to_string()..prefix_end(prefix);
        self.with(|records| records.range(range).map(|(key, _)| key.clone()).collect())
    }

    fn commit(&self, writes: &[Write]) -> Stored<()> {
        let size = |write: &Write| if let Write::Put(_, value) = write { value.len() } else { 0 };
        let added: usize = writes.iter().map(size).sum();
        if self.charge.as_ref().is_some_and(|charge| !charge.has_room_for(charge.bytes() + added, true)) {
            return Box::pin(ready(Err(StoreError::Full)));
        }
        self.with(|records| {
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
        self.writers.borrow().iter().find(|(own, _)| own == id).map(|(_, store)| store.clone())
    }

    fn remove(&self, id: &str) -> Option<MemoryStore> {
        self.writers.borrow_mut().extract_if(.., |(own, _)| own == id).next().map(|(_, store)| store)
    }
}

impl Storage for MemoryStorage {
    fn open(&self, id: &str) -> Stored<Rc<dyn Store>> {
        let mut store =
            MemoryStore { charge: (!self.is_outside_the_worker).then(Rc::default), ..MemoryStore::default() };
        if let Some(earlier) = self.remove(id) {
            earlier.lose(Loss::Replaced);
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
            writer.lose(Loss::Cleared);
        }
        Box::pin(ready(Ok(())))
    }
}
