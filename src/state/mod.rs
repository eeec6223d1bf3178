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
mod snapshot;
mod sort;
mod table;
mod tree;
mod view;
mod writes;

pub use cell::compare as compare_bytes;
pub use checkpoint::{Checkpoint, Manifest, NotRestored, Restoring, STATE};
pub use commit::{Change, Commit};
pub use field::{Field, FieldType, Scalar};
pub use input::Cells;
pub use query::{Condition, Page, Query};
pub use row::{Key, Row};
pub use schema::{Entity, Schema};
pub use snapshot::{Lease, Sharing, Snapshot};
pub use view::{Aggregate, PacedView, View};
pub use writes::Writes;

use crate::error::{Code, Error, Result};
use crate::runtime::memory::{self, Charge};
use checkpoint::Saved;
use overlays::Overlays;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use table::Table;

/// The memory of a row's entry in one index, with its share of a leaf's free room.
const INDEX_ENTRY_BYTES: usize = 24;

/// A longer journal, in changes, is freed in turns.
const MOST_FREED_AT_ONCE: usize = 10_000;

pub struct State {
    schema: Rc<Schema>,
    /// Shared with snapshots.
    tables: Vec<Rc<Table>>,
    sharing: Rc<Sharing>,
    /// The commits of blocks from `floor` on that changed something, oldest first.
    journal: VecDeque<Rc<Commit>>,
    floor: u64,
    /// The encoded size of all rows.
    row_bytes: usize,
    /// The memory of rows, indexes and journal.
    weight: usize,
    weight_limit: usize,
    /// Follows `weight`, once each change is complete.
    charge: Charge,
    /// Shared with the snapshots that were taken since the last change.
    overlays: Rc<RefCell<Overlays>>,
    saved: Saved,
}

impl State {
    pub fn new(schema: Rc<Schema>) -> Self {
        let tables = schema.entities().iter().map(|entity| Rc::new(Table::indexed(entity))).collect();
        Self::of_tables(schema, tables)
    }

    fn of_tables(schema: Rc<Schema>, tables: Vec<Rc<Table>>) -> Self {
        Self {
            tables,
            sharing: Rc::default(),
            schema,
            journal: VecDeque::new(),
            floor: 0,
            row_bytes: 0,
            weight: 0,
            weight_limit: limits::STATE_BYTES,
            charge: Charge::default(),
            overlays: Rc::default(),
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
        let schema = self.schema.clone();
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

        let refusal = match oversized {
            Some(name) => Some(Code::LimitExceeded.error(format!(
                "A row of {name} is larger than {} bytes at block {block}. Split it into several rows.",
                limits::ROW_BYTES
            ))),
            None => self.lack_of_room(self.weight + added, block, undoable),
        };
        if let Some(refusal) = refusal {
            self.undo(&commit);
            return Err(refusal);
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
        self.charge.set(self.weight);
    }

    /// The commits that can be undone, from block `from` on, oldest first.
    pub fn journal(&self, from: u64) -> impl DoubleEndedIterator<Item = &Rc<Commit>> {
        self.journal.range(self.journal_index(from)..)
    }

    fn journal_index(&self, from: u64) -> usize {
        self.journal.partition_point(|commit| commit.block < from)
    }

    /// Why the state cannot grow to `weight` with this block.
    fn lack_of_room(&self, weight: usize, block: u64, is_at_tip: bool) -> Option<Error> {
        if weight > self.weight_limit.max(self.charge.bytes()) {
            return Some(Code::LimitExceeded.error(format!(
                "The state is larger than {} MiB at block {block}. Keep fewer rows, indexes or blocks of history.",
                self.weight_limit >> 20
            )));
        }
        self.lack_of_shared_room(weight, is_at_tip)
    }

    /// A state that is small, or follows the tip, is not the one to refuse when another has filled the worker.
    fn lack_of_shared_room(&self, weight: usize, is_at_tip: bool) -> Option<Error> {
        let is_small = weight < memory::limit() / 100;
        (!self.charge.has_room_for(weight, is_at_tip || is_small)).then(|| {
            Code::LimitExceeded.error(format!(
                "This state does not fit in memory beside the others: the indexers and generations of one site share \
                 {} MiB. Close another indexer or keep fewer rows, and then connect again.",
                memory::limit() >> 20
            ))
        })
    }

    fn set(&mut self, id: usize, key: &[u8], row: Option<&Row>, scratch: &mut Vec<u8>) -> Option<Row> {
        let entity = &self.schema.entities()[id];
        let before = Rc::make_mut(&mut self.tables[id]).set(entity, key, row.cloned(), scratch);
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
        self.charge.set(self.weight);
        if !commit.changes.is_empty() {
            self.overlays = Rc::default();
            self.saved.note(commit, reverted, self.row_bytes);
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        let changes = |commit: &Rc<Commit>| if Rc::strong_count(commit) == 1 { commit.changes.len() } else { 0 };
        if self.journal.iter().map(changes).sum::<usize>() > MOST_FREED_AT_ONCE {
            let work = move |commit| 1 + changes(&commit) * 2 * Row::FREE_WORK;
            memory::free_in_turns(Box::new(std::mem::take(&mut self.journal).into_iter().map(work)));
        }
    }
}
