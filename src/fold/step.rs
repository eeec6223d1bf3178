//! One step: take back what the stream has changed, or fold the next blocks and apply what they wrote.

use super::draft::Draft;
use super::event_blocks::Passed;
use super::{AppliedRange, Fold, FoldUpdate};
use crate::error::Error;
use crate::runtime::unless;
use crate::state::{Commit, State};
use crate::timeline::{DeliveredBlocks, Position};
use serde::{Deserialize, Serialize};
use std::cell::Cell;
use std::rc::Rc;

/// Why a step ended. Only after `Advanced` can another help before something else changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Advanced,
    /// The stream has nothing more.
    Level,
    /// It waits for a damaged segment, or for its code to load.
    Blocked,
    /// See [`Fold::halt_error`].
    Stopped,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Undecodable {
    pub total: u64,
    /// The block of each one that can still be undone.
    recent: Vec<u64>,
}

impl Fold {
    pub async fn step(&self) -> Step {
        self.undo_changed_blocks();
        self.heed_stray();
        if !self.timeline.progress().is_caught_up() {
            self.was_level.set(false);
        }
        if self.halt_error().is_some() {
            return Step::Stopped;
        }
        let from = self.next().max(self.timeline.progress().start);
        if from >= self.timeline.progress().next {
            if self.timeline.progress().is_caught_up() {
                self.was_level.set(true);
                self.strikes.relax();
            }
            return Step::Level;
        }
        if self.lacks_handlers() {
            return Step::Blocked;
        }

        let (seen, undoable_from) = (Cell::new(self.timeline.position(from)), self.undoable_from());
        let outdated = || (self.timeline.valid_until(&seen.get()) < seen.get().next).then_some(());
        let drafting = async {
            let draft = self.draft(&seen, undoable_from).await?;
            self.until_changeable(&draft.writes).await;
            Ok(draft)
        };
        // A `read` at an orphaned block may never be answered.
        let drafted = unless(self.timeline.changed().until(outdated), drafting).await;
        match drafted.filter(|_| outdated().is_none()) {
            Some(Ok(draft)) if draft.end == from => return Step::Blocked,
            Some(Ok(draft)) => self.apply(draft, undoable_from, seen.get()),
            Some(Err((block, error))) => {
                self.position.set(Position { next: from, ..seen.get() });
                self.stop_at(block, error);
            }
            None => self.forget_rows(),
        }
        Step::Advanced
    }

    /// Undoes whatever the stream no longer holds.
    pub fn undo_changed_blocks(&self) {
        let position = self.position.get();
        if position == self.timeline.position(position.next) {
            return;
        }
        let changed = |block: u64| self.timeline.valid_until(&Position { next: block + 1, ..position }) <= block;
        self.halt.borrow_mut().take_if(|(block, _)| changed(*block));
        self.undo_from(self.timeline.valid_until(&position));
    }

    /// Undoes the state from block `from` on, which is at most `next`.
    pub(super) fn undo_from(&self, from: u64) {
        let hit = self.given.borrow_mut().remove_from(from) || from < self.state().floor();
        self.position.set(self.timeline.position(from));
        if hit {
            let commits = self.state.borrow_mut().revert(from);
            if commits.is_some() {
                let mut undecodable = self.undecodable.borrow_mut();
                let kept = undecodable.recent.partition_point(|block| *block < from);
                undecodable.total -= (undecodable.recent.len() - kept) as u64;
                undecodable.recent.truncate(kept);
            } else {
                self.state.replace(State::new(self.definition.schema.clone()));
                self.position.set(self.timeline.position(0));
                self.given.replace(DeliveredBlocks::default());
                self.undecodable.take();
                self.was_level.set(false);
            }
            self.forget_rows();
            self.version.update(|version| version + 1);
            (self.observer)(self, FoldUpdate::Retracted { from, commits: commits.as_deref() });
        }
        self.saving.note_change(hit);
        self.changed.raise();
    }

    fn undoable_from(&self) -> u64 {
        let history = self.definition.history;
        self.timeline
            .progress()
            .heights
            .map_or(0, |tip| tip.undo_window_start().min((tip.head + 1).saturating_sub(history)))
    }

    pub(super) fn stop_at(&self, block: u64, error: Error) {
        self.forget_rows();
        self.halt.replace(Some((block, error)));
        self.changed.raise();
    }

    #[inline(never)]
    fn apply(&self, draft: Draft, undoable_from: u64, seen: Position) {
        let Draft { from, mut end, mut trail, writes } = draft;
        let (started, mut commits) = (self.database.runtime.now(), Vec::new());
        for (block, writes) in writes {
            let applied = self.state.borrow_mut().apply(block, writes, block >= undoable_from);
            match applied {
                Ok(commit) => commits.push(commit),
                Err(error) => {
                    end = if block >= undoable_from { block } else { from };
                    self.stop_at(end, error.at(&format!("Block {block}")));
                    break;
                }
            }
        }
        let rows = commits.iter().map(|commit| commit.changes.len()).sum();
        self.rows_a_task.measure(rows, self.database.runtime.now() - started);

        trail.truncate(end);
        let blocks = &trail.blocks;
        self.position.set(Position { next: end, ..seen });
        blocks.iter().for_each(|block| self.given.borrow_mut().add(block.number));
        // Past the last event the state is the same at every block, so nothing there needs to be given up.
        self.state.borrow_mut().raise_floor(undoable_from.min(self.given.borrow().end()));
        self.count_undecodable(&trail.undecodable);
        self.saving.note_change(!blocks.is_empty());

        if !blocks.is_empty() {
            let at_tip = self.was_level.get() && from >= undoable_from;
            let moves: Vec<AppliedRange> =
                blocks.chunks(if at_tip { 1 } else { usize::MAX }).map(|blocks| moved(blocks, &commits)).collect();
            self.version.update(|version| version + 1);
            (self.observer)(self, FoldUpdate::Applied { blocks: &trail, commits: &commits, ranges: &moves });
        }
        self.changed.raise();
    }

    fn count_undecodable(&self, blocks: &[u64]) {
        let mut undecodable = self.undecodable.borrow_mut();
        undecodable.total += blocks.len() as u64;
        undecodable.recent.extend(blocks);
        let floor = self.state().floor();
        undecodable.recent.retain(|block| *block >= floor);
    }

    pub(super) fn forget_rows(&self) {
        let handlers = self.handlers.borrow().clone();
        handlers.inspect(|handlers| handlers.forget());
    }
}

fn moved(blocks: &[Passed], commits: &[Rc<Commit>]) -> AppliedRange {
    let (first, last) = (blocks[0].number, &blocks[blocks.len() - 1]);
    let mut entities = Vec::new();
    for commit in commits.iter().filter(|commit| (first..=last.number).contains(&commit.block)) {
        for entity in commit.entities() {
            if let Err(index) = entities.binary_search(&entity) {
                entities.insert(index, entity);
            }
        }
    }
    AppliedRange { from_block: first, block: last.number, hash: last.hash, entities }
}
