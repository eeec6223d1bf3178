//! Storage for where there is no IndexedDB.

use super::{Storage, Store, StoreError, Stored, Write, prefix_end};
use crate::runtime::{Pending, Signal};
use futures::future::ready;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

type Records = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
pub struct MemoryStorage {
    writers: RefCell<Vec<(String, MemoryStore)>>,
}

#[derive(Clone, Default)]
pub struct MemoryStore {
    records: Rc<RefCell<Records>>,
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

    fn commit(&self, writes: &[Write]) -> Stored<()> {
        self.with(|records| {
            for write in writes {
                match write {
                    Write::Put(key, value) => drop(records.insert(key.clone(), value.clone())),
                    Write::Delete(key) => drop(records.remove(key)),
                    Write::DeleteRange(from, to) => records.retain(|key, _| key < from || key >= to),
                }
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
        let mut store = MemoryStore::default();
        if let Some(earlier) = self.remove(id) {
            earlier.lose(Loss::Replaced);
            store.records = earlier.records;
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
