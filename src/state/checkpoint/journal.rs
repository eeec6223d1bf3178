//! The stored journal: for each block, what the keys that it changed held before. A record's mark is its last block.

use super::shelf::{FULL_BYTES, Item, SMALL_BYTES, Shelf, read_number, write_number};
use super::{item_of, replay};
use crate::state::{Change, Commit, Schema, State, Writes, cell};
use crate::store::Write;
use std::borrow::Cow;
use std::collections::VecDeque;
use std::rc::Rc;

pub struct JournalLog {
    pub shelf: Shelf,
    /// The lowest block that was applied or reverted since the last checkpoint.
    unsaved_from: Option<u64>,
}

impl JournalLog {
    pub fn new() -> Self {
        Self { shelf: Shelf::new('j'), unsaved_from: None }
    }

    pub fn note(&mut self, block: u64) {
        self.unsaved_from = Some(self.unsaved_from.map_or(block, |from| from.min(block)));
    }

    pub fn save(
        &mut self,
        schema: &Schema,
        journal: &VecDeque<Rc<Commit>>,
        floor: u64,
        prefix: &str,
        writes: &mut Vec<Write>,
    ) {
        self.shelf.expire(&floor.to_be_bytes(), prefix, writes);
        let Some(from) = self.unsaved_from.take() else { return };
        while self.shelf.last().is_some_and(|last| cell::head(&last.mark, 0) >= from || last.size < SMALL_BYTES) {
            self.shelf.pop(prefix, writes);
        }
        let next = self.shelf.last().map_or(0, |last| cell::head(&last.mark, 0) + 1);
        let mut commits = journal.range(journal.partition_point(|commit| commit.block < next)..).peekable();
        let mut items = Vec::new();
        while let Some(commit) = commits.next() {
            write_number(&mut items, commit.block);
            write_number(&mut items, commit.changes.len() as u64);
            for change in &commit.changes {
                item_of(schema, change, change.before.as_ref()).write(&mut items);
            }
            if commits.peek().is_none_or(|next| items.len() >= FULL_BYTES && next.block > commit.block) {
                self.shelf.push(std::mem::take(&mut items), &commit.block.to_be_bytes(), prefix, writes);
            }
        }
    }

    /// Makes the journal of a state whose rows and floor are restored.
    pub fn restore(state: &mut State, records: &[Cow<[u8]>]) -> Option<()> {
        let schema = state.schema.clone();
        let mut blocks = Vec::new();
        for mut rest in records.iter().map(|items| &**items) {
            while !rest.is_empty() {
                let (block, count) = (read_number(&mut rest)?, read_number(&mut rest)? as usize);
                blocks.extend((block >= state.floor).then_some((block, count, rest)));
                for _ in 0..count {
                    Item::read(&mut rest)?;
                }
            }
        }
        // What a block left in a key is what the next block to change it found there, or else what is there now.
        let (mut undone, mut scratch) = (Writes::default(), Vec::new());
        for (block, count, items) in blocks.into_iter().rev() {
            let mut changes = Vec::with_capacity(count);
            replay(&schema, items, count, &mut |id, key, before| {
                let (entity, layer) = (&schema.entities()[id], undone.layer_mut(id));
                let after = layer.get(entity, key).unwrap_or_else(|| state.tables[id].get(entity, key)).cloned();
                layer.set(entity, key, before.clone(), &mut scratch);
                changes.push(Change { entity: id, before, after });
            })?;
            let commit = Commit { block, changes };
            state.weight += commit.weight();
            state.journal.push_front(Rc::new(commit));
        }
        Some(())
    }
}
