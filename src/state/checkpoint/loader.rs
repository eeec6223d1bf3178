//! Reads the records of a checkpoint back into tables and a journal.

use super::checkpointer::{Checkpointer, Leftovers};
use super::format::{Cutoff, STATE};
use super::journal_log::JournalLog;
use super::manifest::CheckpointManifest;
use super::row_log::RowLog;
use crate::runtime::WorkBudget;
use crate::state::journal::Journal;
use crate::state::schema::Schema;
use crate::state::table::Tables;
use std::rc::Rc;

/// Takes the records under a prefix one at a time, in key order: the cutoff if there is one, the journal, the rows.
pub struct CheckpointLoader<'a> {
    prefix: &'a str,
    manifest: &'a CheckpointManifest,
    /// Stored only if a crash interrupted a later checkpoint.
    cutoff: Option<Cutoff>,
    tables: Tables,
    rows: RowLog,
    journal: JournalLog,
    /// The items of each record of the journal. They come before the rows, but can only be restored after them.
    journal_items: Vec<Vec<u8>>,
}

/// The parts of a restored state.
pub struct LoadedCheckpoint {
    pub tables: Tables,
    pub journal: Journal,
    pub checkpointer: Checkpointer,
}

impl<'a> CheckpointLoader<'a> {
    pub fn new(schema: Rc<Schema>, prefix: &'a str, manifest: &'a CheckpointManifest) -> Self {
        Self {
            prefix,
            manifest,
            cutoff: None,
            tables: Tables::without_indexes(schema),
            rows: RowLog::with_all_saved(manifest.sweep_debt()),
            journal: JournalLog::new(),
            journal_items: Vec::new(),
        }
    }

    /// The bytes of memory that it holds so far.
    pub fn memory(&self) -> usize {
        self.tables.memory() + self.journal.records().bytes() as usize
    }

    /// Takes the next record. `None` if it is damaged. One that is numbered from the cutoff on is passed over.
    pub async fn add(&mut self, key: &str, sealed: &[u8], budget: &WorkBudget) -> Option<()> {
        let name = key.strip_prefix(self.prefix)?;
        let cutoff = self.cutoff.unwrap_or(Cutoff::NONE);
        if name == Cutoff::NAME {
            self.cutoff = Some(STATE.decode(sealed)?);
        } else if let Some(number) = self.journal.records().number_of(name).filter(|number| *number < cutoff.journal) {
            self.journal_items.push(self.journal.records_mut().load(number, sealed)?.into_owned());
        } else if let Some(number) = self.rows.records().number_of(name).filter(|number| *number < cutoff.rows) {
            self.rows.restore(number, sealed, &mut self.tables, budget).await?;
        }
        Some(())
    }

    /// `None` if the records are not those that the manifest sums up.
    pub async fn finish(self, budget: &WorkBudget) -> Option<LoadedCheckpoint> {
        let floor = self.manifest.floor();
        if CheckpointManifest::new(self.tables.schema(), floor, &self.rows, &self.journal) != *self.manifest {
            return None;
        }
        let journal = JournalLog::restore(&self.tables, floor, self.journal_items, budget).await?;
        let leftovers = self.cutoff.map_or(Leftovers::Nothing, Leftovers::Interrupted);
        let checkpointer = Checkpointer::new(self.rows, self.journal, leftovers);
        Some(LoadedCheckpoint { tables: self.tables, journal, checkpointer })
    }
}
