//! Keeps a stored copy of a state, at a cost that follows what changed.

mod journal;
mod output;
mod restoring;
mod rows;
mod shelf;

use super::table::Table;
use super::{Change, Commit, Row, Schema, State};
use crate::runtime::Pace;
use crate::store::Write;
use journal::JournalLog;
use output::{Output, Stage};
use rows::RowLog;
use serde::{Deserialize, Serialize};
use shelf::Item;
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub use restoring::{NotRestored, Restoring};
pub use shelf::STATE;

/// Vouches for the records of one checkpoint, in a size that does not grow with them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    floor: u64,
    bytes: u64,
    /// Covers the layout of every entity, and the key and content of every record.
    digest: u64,
    sweep_debt: i64,
}

impl Manifest {
    /// The size of the records.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }
}

/// What is stored, and what has changed since.
pub struct Saved {
    found: Found,
    /// A checkpoint has taken the shelves, and has not given them back.
    is_lent: bool,
    rows: RowLog,
    journal: JournalLog,
}

/// What lies under the prefix, beside the records on the shelves.
enum Found {
    Nothing,
    Anything,
    /// Of a checkpoint that was never completed.
    Leftovers(output::Cut),
    /// As `Leftovers`, and the shelves no longer know the records below the cut.
    Abandoned(output::Cut),
}

impl Default for Saved {
    fn default() -> Self {
        Self { found: Found::Anything, is_lent: false, rows: RowLog::new(), journal: JournalLog::new() }
    }
}

impl Saved {
    pub fn note(&mut self, commit: &Rc<Commit>, reverted: bool, row_bytes: usize) {
        self.rows.note(commit, reverted, row_bytes);
        self.journal.note(commit.block);
    }

    fn manifest(&self, schema: &Schema, floor: u64) -> Manifest {
        let (rows, journal) = (&self.rows.shelf, &self.journal.shelf);
        let mut digest = rows.digest.wrapping_add(journal.digest);
        for entity in schema.entities() {
            digest = xxh3_64_with_seed(entity.name.as_bytes(), digest);
            for (index, field) in entity.fields.iter().enumerate() {
                let in_key = entity.key.iter().position(|field| *field == index).map_or(0, |place| place as u64 + 1);
                digest = xxh3_64_with_seed(field.name.as_bytes(), digest ^ field.ty.code() ^ in_key << 32);
            }
        }
        Manifest { floor, bytes: rows.bytes + journal.bytes, digest, sweep_debt: self.rows.debt }
    }
}

/// A state as it stood at one block, on its way to storage. The state may change meanwhile.
pub struct Checkpoint<'a> {
    schema: Rc<Schema>,
    tables: Vec<Rc<Table>>,
    row_bytes: usize,
    floor: u64,
    journal: Vec<Rc<Commit>>,
    saved: Saved,
    out: Output<'a>,
}

impl Checkpoint<'_> {
    pub async fn write(&mut self, pace: &Pace) {
        let Self { schema, saved, out, .. } = self;
        saved.rows.save(schema, &std::mem::take(&mut self.tables), self.row_bytes, out, pace).await;
        saved.journal.save(schema, &self.journal, out, pace).await;
    }
}

impl State {
    /// Call [`Checkpoint::write`], and then `end_checkpoint`. None while another checkpoint is under way.
    ///
    /// `stage` commits the first parts of a large checkpoint. They leave the last checkpoint in force.
    pub fn begin_checkpoint<'a>(&mut self, prefix: &str, stage: Option<Stage<'a>>) -> Option<Checkpoint<'a>> {
        if self.saved.is_lent {
            return None;
        }
        let meanwhile =
            Saved { found: Found::Nothing, is_lent: true, rows: RowLog::for_meanwhile(), ..Saved::default() };
        let mut saved = std::mem::replace(&mut self.saved, meanwhile);
        let mut out = Output::new(prefix, &saved.found, [&mut saved.journal.shelf, &mut saved.rows.shelf], stage);
        if matches!(saved.found, Found::Abandoned(_)) {
            saved.journal.shelf.clear(&mut out);
        }
        let journal = saved.journal.prepare(self, &mut out);
        let (schema, tables) = (self.schema.clone(), self.tables.clone());
        Some(Checkpoint { schema, tables, row_bytes: self.row_bytes, floor: self.floor, journal, saved, out })
    }

    /// The writes that complete the checkpoint. Commit them together with its manifest, and skip no checkpoint.
    pub fn end_checkpoint(&mut self, checkpoint: Checkpoint) -> (Vec<Write>, Manifest) {
        let manifest = checkpoint.saved.manifest(&checkpoint.schema, checkpoint.floor);
        // Otherwise this is a new state, which has taken the place of the one that was saved.
        if std::mem::take(&mut self.saved.is_lent) {
            self.saved.rows.follow(checkpoint.saved.rows);
            self.saved.journal.shelf = checkpoint.saved.journal.shelf;
        }
        (checkpoint.out.finish(), manifest)
    }

    /// In place of `end_checkpoint`. The last checkpoint stays in force, and the next one writes everything afresh.
    pub fn abandon_checkpoint(&mut self, checkpoint: Checkpoint) {
        let was_lent = std::mem::take(&mut self.saved).is_lent;
        if was_lent && !matches!(checkpoint.saved.found, Found::Anything) {
            let cut = checkpoint.out.cut;
            self.saved.found = Found::Abandoned(cut);
            self.saved.journal.shelf.go_on_from(cut[0]);
            self.saved.rows.shelf.go_on_from(cut[1]);
        }
        self.saved.journal.note(0);
    }

    /// A whole checkpoint, in one go and for one commit.
    pub fn checkpoint(&mut self, prefix: &str) -> (Vec<Write>, Manifest) {
        let mut checkpoint = self.begin_checkpoint(prefix, None).expect("no other checkpoint is under way");
        Pace::unbroken(async |pace| checkpoint.write(pace).await);
        self.end_checkpoint(checkpoint)
    }

    /// Roughly, the size of the rows that changed since the last checkpoint. Never more than that of all rows.
    pub fn unsaved_bytes(&self) -> usize {
        self.saved.rows.unsaved_bytes
    }

    /// [`Restoring`], in one go. `records` are all under `prefix`, in key order.
    pub fn restore(
        schema: Rc<Schema>,
        prefix: &str,
        manifest: &Manifest,
        records: Vec<(String, Vec<u8>)>,
    ) -> Option<Self> {
        Pace::unbroken(async |pace| {
            let mut restoring = Restoring::new(schema, prefix, manifest);
            restoring.add(records, pace).await.ok()?;
            restoring.finish(pace).await.ok()
        })
    }
}

/// Says that the key of `change` holds `row`.
fn item_of<'a>(schema: &Schema, change: &'a Change, row: Option<&'a Row>) -> Item<'a> {
    let bytes = row.map_or_else(|| schema.entities()[change.entity].key_bytes(change.row()), Row::bytes);
    Item { entity: change.entity, present: row.is_some(), bytes }
}
