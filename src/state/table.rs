//! The rows of one entity, by key and by each index.

use super::order::Entry;
use super::row::Row;
use super::schema::Entity;
use super::tree::Tree;
use std::cell::OnceCell;

/// An index is built when it is first asked for, and kept up from then on.
#[derive(Default)]
pub struct Table {
    by_key: Tree,
    indexes: OnceCell<Vec<OnceCell<Tree>>>,
}

impl Table {
    /// Keeps its indexes up from the start, so that no read has to wait for one.
    pub fn indexed(entity: &Entity) -> Self {
        let table = Self::default();
        for order in 1..entity.orders.len() {
            table.tree(entity, order);
        }
        table
    }

    pub fn by_key(&self) -> &Tree {
        &self.by_key
    }

    /// The rows in one of the entity's orders.
    pub fn tree(&self, entity: &Entity, order: usize) -> &Tree {
        let Some(index) = order.checked_sub(1) else { return &self.by_key };
        let indexes = self.indexes.get_or_init(|| entity.orders[1..].iter().map(|_| OnceCell::new()).collect());
        indexes[index].get_or_init(|| {
            let order = &entity.orders[order];
            let mut entries = Vec::with_capacity(self.by_key.len());
            entries.extend(self.by_key.rows().map(|row| Entry { head: order.head(row), row: row.clone() }));
            order.sort(&mut entries);
            Tree::of_sorted(entries)
        })
    }

    pub fn get(&self, entity: &Entity, key: &[u8]) -> Option<&Row> {
        self.by_key.get(&entity.orders[0], key)
    }

    /// Puts or deletes the row with this key, and gives the one that was there.
    pub fn set(&mut self, entity: &Entity, key: &[u8], row: Option<Row>, scratch: &mut Vec<u8>) -> Option<Row> {
        let Some(indexes) = self.indexes.get_mut() else { return self.by_key.set(&entity.orders[0], key, row) };
        let before = self.by_key.set(&entity.orders[0], key, row.clone());
        for (order, tree) in entity.orders[1..].iter().zip(indexes) {
            let Some(tree) = tree.get_mut() else { continue };
            let mut replaced = false;
            if let Some(row) = &row {
                order.write_leading(order.columns.len(), row, scratch);
                replaced = tree.set(order, scratch, Some(row.clone())).is_some();
            }
            if let Some(before) = before.as_ref().filter(|_| !replaced) {
                order.write_leading(order.columns.len(), before, scratch);
                tree.set(order, scratch, None);
            }
        }
        before
    }
}
