//! The stored journal: for each block, what the keys that it changed held before. A record's mark is its last block.

use super::item_of;
use super::output::Output;
use super::shelf::{FULL_BYTES, Item, SMALL_BYTES, Shelf, read_number, write_number};
use crate::runtime::Pace;
use crate::state::{Change, Commit, Row, Schema, State, Writes, cell};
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

    /// Deletes the records that no longer hold, and gives the commits that `save` is to write.
    pub fn prepare(&mut self, state: &State, out: &mut Output) -> Vec<Rc<Commit>> {
        self.shelf.expire(&state.floor.to_be_bytes(), out);
        let Some(from) = self.unsaved_from.take() else { return Vec::new() };
        while self.shelf.last().is_some_and(|last| cell::head(&last.mark, 0) >= from || last.size < SMALL_BYTES) {
            self.shelf.pop(out);
        }
        state.journal(self.shelf.last().map_or(0, |last| cell::head(&last.mark, 0) + 1)).cloned().collect()
    }

    pub async fn save(&mut self, schema: &Schema, commits: &[Rc<Commit>], out: &mut Output<'_>, pace: &Pace) {
        let (mut commits, mut items) = (commits.iter().peekable(), Vec::new());
        while let Some(commit) = commits.next() {
            write_number(&mut items, commit.block);
            write_number(&mut items, commit.changes.len() as u64);
            for change in &commit.changes {
                item_of(schema, change, change.before.as_ref()).write(&mut items);
                pace.step(change.row().copy_work()).await;
            }
            if commits.peek().is_none_or(|next| items.len() >= FULL_BYTES && next.block > commit.block) {
                self.shelf.push(std::mem::take(&mut items), &commit.block.to_be_bytes(), out);
                out.give_way(pace).await;
            }
        }
    }

    /// Makes the journal of a state whose rows and floor are restored, from the items of each record.
    pub async fn restore(state: &mut State, records: Vec<Vec<u8>>, pace: &Pace) -> Option<()> {
        let (schema, mut undone, mut scratch) = (state.schema.clone(), Writes::default(), Vec::new());
        for record in records.into_iter().rev() {
            let (mut rest, mut blocks) = (&record[..], Vec::new());
            while !rest.is_empty() {
                let (block, count) = (read_number(&mut rest)?, read_number(&mut rest)? as usize);
                blocks.extend((block >= state.floor).then_some((block, count, rest)));
                for _ in 0..count {
                    Item::read(&mut rest)?;
                    pace.step(1).await;
                }
            }
            // What a block left in a key is what the next block to change it found there, or else what is there now.
            for (block, count, mut items) in blocks.into_iter().rev() {
                let mut changes = Vec::with_capacity(count);
                for _ in 0..count {
                    let item = Item::read(&mut items)?;
                    let (id, (key, before)) = (item.entity, item.parts(&schema)?);
                    let (entity, layer) = (&schema.entities()[id], undone.layer_mut(id));
                    let after = layer.get(entity, key).unwrap_or_else(|| state.tables[id].get(entity, key)).cloned();
                    layer.set(entity, key, before.clone(), &mut scratch);
                    changes.push(Change { entity: id, before, after });
                    pace.step(item.restore_work() + 2 * Row::SEEK_WORK).await;
                }
                let commit = Commit { block, changes };
                state.weight += commit.weight();
                state.journal.push_front(Rc::new(commit));
            }
        }
        Some(())
    }
}
