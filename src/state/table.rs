//! The rows of one entity, by key and by each index.

use super::order::{Entry, Order};
use super::row::Row;
use super::schema::Entity;
use super::sort::sorted;
use super::tree::Tree;
use crate::runtime::{Lock, Pace};
use std::cell::OnceCell;

/// An index is built when it is first asked for, and kept up from then on.
#[derive(Clone, Default)]
pub struct Table {
    by_key: Tree,
    indexes: OnceCell<Vec<Index>>,
}

#[derive(Default)]
struct Index {
    tree: OnceCell<Tree>,
    /// Those who ask while it is being built wait, and do not build it again.
    building: Lock,
}

impl Clone for Index {
    fn clone(&self) -> Self {
        Self { tree: self.tree.clone(), building: Lock::default() }
    }
}

impl Table {
    /// Keeps its indexes up from the start, so that no read has to wait for one.
    pub fn indexed(entity: &Entity) -> Self {
        let table = Self::default();
        for index in table.indexes(entity) {
            index.tree.get_or_init(Tree::default);
        }
        table
    }

    pub fn by_key(&self) -> &Tree {
        &self.by_key
    }

    pub fn lacks_an_index(&self, entity: &Entity) -> bool {
        entity.orders.len() > 1 && self.indexes(entity).iter().any(|index| index.tree.get().is_none())
    }

    fn indexes(&self, entity: &Entity) -> &[Index] {
        self.indexes.get_or_init(|| entity.orders[1..].iter().map(|_| Index::default()).collect())
    }

    /// The rows in one of the entity's orders.
    pub async fn tree(&self, entity: &Entity, order: usize, pace: &Pace) -> &Tree {
        let Some(index) = order.checked_sub(1) else { return &self.by_key };
        let index = &self.indexes(entity)[index];
        match index.tree.get() {
            Some(tree) => tree,
            None => pace.beyond_limit(Box::pin(self.build(index, &entity.orders[order], pace))).await,
        }
    }

    async fn build<'a>(&self, index: &'a Index, order: &Order, pace: &Pace) -> &'a Tree {
        let _building = if pace.can_wait() { Some(index.building.acquire().await) } else { None };
        let mut tree = Tree::default();
        if index.tree.get().is_none() {
            let mut entries = self.by_key.rows().map(|row| Entry { head: order.head(row), row: row.clone() });
            for entry in sorted(order, &mut entries, pace).await {
                tree.push(entry);
                pace.step(1).await;
            }
        }
        index.tree.get_or_init(|| tree)
    }

    pub fn get(&self, entity: &Entity, key: &[u8]) -> Option<&Row> {
        self.by_key.get(&entity.orders[0], key)
    }

    /// Puts or deletes the row with this key, and gives the one that was there.
    pub fn set(&mut self, entity: &Entity, key: &[u8], row: Option<Row>, scratch: &mut Vec<u8>) -> Option<Row> {
        let Some(indexes) = self.indexes.get_mut() else { return self.by_key.set(&entity.orders[0], key, row) };
        let before = self.by_key.set(&entity.orders[0], key, row.clone());
        for (order, index) in entity.orders[1..].iter().zip(indexes) {
            let Some(tree) = index.tree.get_mut() else { continue };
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
