//! Collects the writes of one checkpoint.
//!
//! A commit blocks the worker for as long as its bytes take to copy, so a large checkpoint is committed in parts. The
//! early parts only add records under unused numbers, beside a [`Cutoff`] which says that those do not count yet. The
//! last part changes the old records and deletes the cutoff. So a crash leaves one checkpoint or the other.

use super::format::{Cutoff, STATE};
use crate::runtime::WorkBudget;
use crate::store::Write;
use futures::future::LocalBoxFuture;

/// New records are committed ahead of the rest once they are this large.
const PART_BYTES: usize = 2 << 20;

/// Commits an early part, and ends once that is stored. If it cannot be stored, the future must never end, and the
/// caller abandons the checkpoint.
pub type CommitPart<'a> = Box<dyn Fn(Vec<Write>) -> LocalBoxFuture<'a, ()> + 'a>;

/// The writes of one checkpoint that have not been committed yet.
pub struct CheckpointOutput<'a> {
    prefix: String,
    cutoff: Cutoff,
    commit_part: Option<CommitPart<'a>>,
    is_cutoff_stored: bool,
    /// Writes that leave the last checkpoint in force, and so may be committed early.
    early: Vec<Write>,
    early_bytes: usize,
    /// Changes to the records of the last checkpoint. They must wait for the last part.
    late: Vec<Write>,
}

impl<'a> CheckpointOutput<'a> {
    /// `clean_up` deletes whatever stray records there are, and goes before all other writes.
    pub fn new(prefix: &str, cutoff: Cutoff, clean_up: Vec<Write>, commit_part: Option<CommitPart<'a>>) -> Self {
        let prefix = prefix.into();
        Self { prefix, cutoff, commit_part, is_cutoff_stored: false, early: clean_up, early_bytes: 0, late: Vec::new() }
    }

    pub fn prefix(&self) -> &str {
        &self.prefix
    }

    pub fn cutoff(&self) -> Cutoff {
        self.cutoff
    }

    /// Adds a record under a number that the last checkpoint does not use.
    pub fn add_new(&mut self, key: String, record: Vec<u8>) {
        self.early_bytes += record.len();
        self.early.push(Write::Put(key, record));
    }

    /// Replaces or deletes records of the last checkpoint.
    pub fn change_old(&mut self, write: Write) {
        // A record that is written again needs no delete before it.
        if let Write::Put(key, _) = &write {
            self.late.pop_if(|last| matches!(last, Write::Delete(deleted) if deleted == key));
        }
        self.late.push(write);
    }

    /// Call this between records. It pauses if the turn is used up, and commits a part if one is full.
    pub async fn after_record(&mut self, budget: &WorkBudget) {
        budget.step(0).await;
        if self.early_bytes >= PART_BYTES
            && let Some(commit_part) = &self.commit_part
        {
            self.early.push(Write::Put(Cutoff::key(&self.prefix), STATE.encode(&self.cutoff)));
            self.is_cutoff_stored = true;
            self.early_bytes = 0;
            commit_part(std::mem::take(&mut self.early)).await;
        }
    }

    /// The writes that complete the checkpoint.
    pub fn into_last_part(mut self) -> Vec<Write> {
        let mut writes = self.early;
        writes.append(&mut self.late);
        if self.is_cutoff_stored {
            writes.push(Write::Delete(Cutoff::key(&self.prefix)));
        }
        writes
    }
}
