//! The rows that a fold has made: tables and indexes, a journal to undo blocks, queries, and checkpoints.

mod cell;
mod checkpoint;
mod commit;
mod field;
mod input;
pub mod limits;
mod order;
mod overlays;
mod query;
mod reader;
mod row;
mod schema;
mod table;
mod tree;
mod view;
mod writes;

pub use cell::compare as compare_bytes;
pub use checkpoint::{Manifest, STATE};
pub use commit::{Change, Commit};
pub use field::{Field, FieldType, Scalar};
pub use input::Cells;
pub use query::{Condition, Page, Query};
pub use row::{Key, Row};
pub use schema::{Entity, Schema};
pub use view::{Aggregate, View};
pub use writes::Writes;

use crate::error::{Code, Result};
use checkpoint::Saved;
use overlays::Overlays;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use table::Table;

/// The memory of a row's entry in one index, with its share of a leaf's free room.
const INDEX_ENTRY_BYTES: usize = 24;

pub struct State {
    schema: Rc<Schema>,
    tables: Vec<Table>,
    /// The commits of blocks from `floor` on that changed something, oldest first.
    journal: VecDeque<Rc<Commit>>,
    floor: u64,
    /// The encoded size of all rows.
    row_bytes: usize,
    /// The memory of rows, indexes and journal.
    weight: usize,
    weight_limit: usize,
    overlays: RefCell<Overlays>,
    saved: Saved,
}

impl State {
    pub fn new(schema: Rc<Schema>) -> Self {
        Self {
            tables: schema.entities().iter().map(Table::indexed).collect(),
            schema,
            journal: VecDeque::new(),
            floor: 0,
            row_bytes: 0,
            weight: 0,
            weight_limit: limits::STATE_BYTES,
            overlays: RefCell::default(),
            saved: Saved::default(),
        }
    }

    /// In place of [`limits::STATE_BYTES`].
    pub fn set_size_limit(&mut self, bytes: usize) {
        self.weight_limit = bytes;
    }

    pub fn schema(&self) -> &Rc<Schema> {
        &self.schema
    }

    pub fn rows(&self, entity: usize) -> usize {
        self.tables[entity].by_key().len()
    }

    /// If `undoable`, these are the writes of exactly `block`, and the journal keeps them. Else they are the net writes
    /// of a chunk that ends at `block`, and nothing up to it can be undone. On an error, nothing has changed.
    #[inline(never)]
    pub fn apply(&mut self, block: u64, writes: Writes, undoable: bool) -> Result<Rc<Commit>> {
        let (schema, weight) = (self.schema.clone(), self.weight);
        let mut changes = Vec::with_capacity(writes.layers.iter().map(|(_, layer)| layer.len()).sum());
        let (mut scratch, mut oversized) = (Vec::new(), None);
        for (id, layer) in &writes.layers {
            let entity = &schema.entities()[*id];
            layer.writes(entity).for_each(|(key, after)| {
                if after.map_or(key, Row::bytes).len() > limits::ROW_BYTES {
                    oversized = Some(&entity.name);
                }
                let before = self.set(*id, key, after, &mut scratch);
                if before.as_ref() != after {
                    changes.push(Change { entity: *id, before, after: after.cloned() });
                }
            });
        }
        let commit = Rc::new(Commit { block, changes });
        let journaled = undoable && !commit.changes.is_empty();
        let added = if journaled { commit.weight() } else { 0 };

        if oversized.is_some() || self.weight + added > self.weight_limit.max(weight) {
            self.undo(&commit);
            return Err(Code::LimitExceeded.error(match oversized {
                Some(name) => format!(
                    "A row of {name} is larger than {} bytes at block {block}. Split it into several rows.",
                    limits::ROW_BYTES
                ),
                None => format!(
                    "The state is larger than {} MiB at block {block}. Keep fewer rows, indexes or blocks of history.",
                    self.weight_limit >> 20
                ),
            }));
        }
        if journaled {
            self.weight += added;
            self.journal.push_back(commit.clone());
        } else if !undoable {
            self.raise_floor(block + 1);
        }
        self.changed(&commit, false);
        Ok(commit)
    }

    /// Every block from this one on can be undone, so state can be read as of the block before it.
    pub fn floor(&self) -> u64 {
        self.floor
    }

    /// Undoes the blocks from `from` on, and gives their commits, newest first. None if that is below the floor.
    pub fn revert(&mut self, from: u64) -> Option<Vec<Rc<Commit>>> {
        if from < self.floor {
            return None;
        }
        let commits: Vec<_> = self.journal.drain(self.journal_index(from)..).rev().collect();
        for commit in &commits {
            self.undo(commit);
            self.weight -= commit.weight();
            self.changed(commit, true);
        }
        Some(commits)
    }

    /// Forgets how to undo the blocks below `floor`.
    pub fn raise_floor(&mut self, floor: u64) {
        self.floor = self.floor.max(floor);
        while let Some(commit) = self.journal.front().filter(|commit| commit.block < floor) {
            self.weight -= commit.weight();
            self.journal.pop_front();
        }
    }

    /// The commits that can be undone, from block `from` on, oldest first.
    pub fn journal(&self, from: u64) -> impl DoubleEndedIterator<Item = &Rc<Commit>> {
        self.journal.range(self.journal_index(from)..)
    }

    fn journal_index(&self, from: u64) -> usize {
        self.journal.partition_point(|commit| commit.block < from)
    }

    fn set(&mut self, id: usize, key: &[u8], row: Option<&Row>, scratch: &mut Vec<u8>) -> Option<Row> {
        let entity = &self.schema.entities()[id];
        let before = self.tables[id].set(entity, key, row.cloned(), scratch);
        let indexed = INDEX_ENTRY_BYTES * (entity.orders.len() - 1);
        if let Some(row) = row {
            self.row_bytes += row.bytes().len();
            self.weight += row.weight() + indexed;
        }
        if let Some(row) = &before {
            self.row_bytes -= row.bytes().len();
            self.weight -= row.weight() + indexed;
        }
        before
    }

    fn undo(&mut self, commit: &Commit) {
        let mut scratch = Vec::new();
        for change in &commit.changes {
            let key = self.schema.entities()[change.entity].key_bytes(change.row());
            self.set(change.entity, key, change.before.as_ref(), &mut scratch);
        }
    }

    fn changed(&mut self, commit: &Rc<Commit>, reverted: bool) {
        self.overlays.take();
        if !commit.changes.is_empty() {
            self.saved.note(commit, reverted, self.row_bytes);
        }
    }
}
