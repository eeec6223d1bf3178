//! Puts and deletes of one entity that lie over a table without changing it.

use super::encoding::Row;
use super::schema::Entity;
use super::table::{Table, Tree};

/// The last write to each key of one entity. Every call on a layer must be given that same entity.
#[derive(Default)]
pub struct Layer {
    /// A whole table, so that a query can use indexes on it.
    puts: Table,
    /// Each deleted key, as a row that ends after its key. No key is both here and in `puts`.
    deletes: Tree,
    memory: usize,
}

/// What a layer does to a key.
pub enum KeyWrite<'a> {
    Put(&'a Row),
    Delete,
}

impl<'a> KeyWrite<'a> {
    /// The row that the key has after this write.
    #[inline]
    pub fn row(self) -> Option<&'a Row> {
        match self {
            Self::Put(row) => Some(row),
            Self::Delete => None,
        }
    }
}

impl Layer {
    pub fn puts(&self) -> &Table {
        &self.puts
    }

    /// The number of keys that it writes.
    pub fn len(&self) -> usize {
        self.puts.by_key().len() + self.deletes.len()
    }

    /// The bytes of memory that its rows and deleted keys take.
    pub fn memory(&self) -> usize {
        self.memory
    }

    /// `None` if the layer leaves this key as it is.
    pub fn get(&self, entity: &Entity, key: &[u8]) -> Option<KeyWrite<'_>> {
        match self.puts.get(entity, key) {
            Some(row) => Some(KeyWrite::Put(row)),
            None => self.deletes.get(entity.key_order(), key).map(|_| KeyWrite::Delete),
        }
    }

    /// Records a put, or a delete if `row` is `None`, in place of any earlier write to the key.
    pub fn set(&mut self, entity: &Entity, key: &[u8], row: Option<Row>, scratch: &mut Vec<u8>) {
        let memory = |row: Option<&Row>| row.map_or(0, Row::memory);
        // A put has to cancel an earlier delete, but most layers have none.
        if row.is_none() || self.deletes.len() > 0 {
            let deleted_key = row.is_none().then(|| Row::new(key));
            self.memory += memory(deleted_key.as_ref());
            self.memory -= memory(self.deletes.set(entity.key_order(), key, deleted_key).as_ref());
        }
        self.memory += memory(row.as_ref());
        self.memory -= memory(self.puts.set(entity, key, row, scratch).as_ref());
    }

    /// Each key that it writes, with its row unless it is deleted.
    pub fn writes<'a>(&'a self, entity: &'a Entity) -> impl Iterator<Item = (&'a [u8], Option<&'a Row>)> {
        let puts = self.puts.by_key().rows().map(|row| (entity.key_bytes(row), Some(row)));
        puts.chain(self.deletes.rows().map(|key| (key.bytes(), None)))
    }
}
