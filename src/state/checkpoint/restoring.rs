//! Makes a state from its stored records, a few at a time.

use super::journal::JournalLog;
use super::output::{CUT_NAME, Cut};
use super::rows::RowLog;
use super::{Found, Manifest, STATE};
use crate::error::Error;
use crate::runtime::Pace;
use crate::state::{Schema, State};
use std::rc::Rc;

pub enum NotRestored {
    /// A record is damaged, missing, stale or misplaced.
    Damaged,
    NoRoom(Error),
}

pub struct Restoring<'a> {
    state: State,
    prefix: &'a str,
    manifest: &'a Manifest,
    cut: Cut,
    /// The items of each record of the journal. They come before the rows, but can only be put back after them.
    journal: Vec<Vec<u8>>,
    journal_bytes: usize,
}

impl<'a> Restoring<'a> {
    pub fn new(schema: Rc<Schema>, prefix: &'a str, manifest: &'a Manifest) -> Self {
        let tables = schema.entities().iter().map(|_| Rc::default()).collect();
        let mut state = State::of_tables(schema, tables);
        state.floor = manifest.floor;
        state.saved.found = Found::Nothing;
        state.saved.rows = RowLog::for_meanwhile();
        state.saved.rows.debt = manifest.sweep_debt;
        Self { state, prefix, manifest, cut: [u64::MAX; 2], journal: Vec::new(), journal_bytes: 0 }
    }

    /// Takes the next records under the prefix, in key order.
    pub async fn add(&mut self, records: Vec<(String, Vec<u8>)>, pace: &Pace) -> Result<(), NotRestored> {
        for (key, sealed) in records {
            self.add_record(&key, &sealed, pace).await.ok_or(NotRestored::Damaged)?;
            self.claim_memory()?;
            pace.step(sealed.len() / 64).await;
        }
        Ok(())
    }

    async fn add_record(&mut self, key: &str, sealed: &[u8], pace: &Pace) -> Option<()> {
        let (name, saved) = (key.strip_prefix(self.prefix)?, &mut self.state.saved);
        if name == CUT_NAME {
            self.cut = STATE.decode(sealed)?;
            saved.found = Found::Leftovers(self.cut);
        } else if let Some(number) = saved.journal.shelf.number_of(name).filter(|number| *number < self.cut[0]) {
            self.journal.push(saved.journal.shelf.load(number, sealed)?.into_owned());
            self.journal_bytes += sealed.len();
        } else if let Some(number) = saved.rows.shelf.number_of(name).filter(|number| *number < self.cut[1]) {
            let items = saved.rows.shelf.load(number, sealed)?;
            RowLog::restore(&mut self.state, &items, pace).await?;
        }
        Some(())
    }

    pub async fn finish(mut self, pace: &Pace) -> Result<State, NotRestored> {
        if self.state.saved.manifest(&self.state.schema, self.state.floor) != *self.manifest {
            return Err(NotRestored::Damaged);
        }
        let journal = std::mem::take(&mut self.journal);
        JournalLog::restore(&mut self.state, journal, pace).await.ok_or(NotRestored::Damaged)?;
        self.journal_bytes = 0;
        self.claim_memory()?;
        Ok(self.state)
    }

    /// A state's weight includes its indexes before they are built, so building one never runs out of memory.
    fn claim_memory(&self) -> Result<(), NotRestored> {
        let weight = self.state.weight + self.journal_bytes;
        if let Some(refusal) = self.state.lack_of_shared_room(weight, false) {
            return Err(NotRestored::NoRoom(refusal));
        }
        self.state.charge.set(weight);
        Ok(())
    }
}
