//! Keeps a stored copy of a state, at a cost that follows what changed.

mod journal;
mod rows;
mod shelf;

use super::table::Table;
use super::{Change, Commit, Row, Schema, State};
use crate::store::Write;
use journal::JournalLog;
use rows::RowLog;
use serde::{Deserialize, Serialize};
use shelf::Item;
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_64_with_seed;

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
    /// Until then, anything may lie under the prefix.
    begun: bool,
    rows: RowLog,
    journal: JournalLog,
}

impl Default for Saved {
    fn default() -> Self {
        Self { begun: false, rows: RowLog::new(), journal: JournalLog::new() }
    }
}

impl Saved {
    pub fn note(&mut self, commit: &Rc<Commit>, reverted: bool, row_bytes: usize) {
        self.rows.note(commit, reverted, row_bytes);
        self.journal.note(commit.block);
    }
}

impl State {
    /// The writes that make the records under `prefix` equal to this state. Commit each call's writes together with
    /// its manifest, and skip none.
    pub fn checkpoint(&mut self, prefix: &str) -> (Vec<Write>, Manifest) {
        let mut writes = Vec::new();
        if !std::mem::replace(&mut self.saved.begun, true) {
            writes.push(Write::delete_prefix(prefix));
        }
        self.saved.rows.save(&self.schema, &self.tables, self.row_bytes, prefix, &mut writes);
        self.saved.journal.save(&self.schema, &self.journal, self.floor, prefix, &mut writes);
        (writes, self.manifest())
    }

    /// Roughly, the size of the rows that changed since the last checkpoint. Never more than that of all rows.
    pub fn unsaved_bytes(&self) -> usize {
        self.saved.rows.unsaved_bytes
    }

    /// `records` are all under `prefix`, in key order. None if any is damaged or missing.
    pub fn restore(
        schema: Rc<Schema>,
        prefix: &str,
        manifest: &Manifest,
        records: Vec<(String, Vec<u8>)>,
    ) -> Option<Self> {
        let mut state = Self::new(schema);
        state.tables.fill_with(Table::default);
        state.floor = manifest.floor;
        state.saved.begun = true;
        state.saved.rows.debt = manifest.sweep_debt;
        let rows = state.saved.rows.shelf.load(prefix, &records)?;
        let journal = state.saved.journal.shelf.load(prefix, &records)?;
        (state.manifest() == *manifest).then_some(())?;
        RowLog::restore(&mut state, &rows)?;
        JournalLog::restore(&mut state, &journal)?;
        Some(state)
    }

    fn manifest(&self) -> Manifest {
        let (rows, journal) = (&self.saved.rows.shelf, &self.saved.journal.shelf);
        let mut digest = rows.digest.wrapping_add(journal.digest);
        for entity in self.schema.entities() {
            digest = xxh3_64_with_seed(entity.name.as_bytes(), digest);
            for (index, field) in entity.fields.iter().enumerate() {
                let in_key = entity.key.iter().position(|field| *field == index).map_or(0, |place| place as u64 + 1);
                digest = xxh3_64_with_seed(field.name.as_bytes(), digest ^ field.ty.code() ^ in_key << 32);
            }
        }
        Manifest { floor: self.floor, bytes: rows.bytes + journal.bytes, digest, sweep_debt: self.saved.rows.debt }
    }
}

/// Says that the key of `change` holds `row`.
fn item_of<'a>(schema: &Schema, change: &'a Change, row: Option<&'a Row>) -> Item<'a> {
    let bytes = row.map_or_else(|| schema.entities()[change.entity].key_bytes(change.row()), Row::bytes);
    Item { entity: change.entity, present: row.is_some(), bytes }
}

/// Gives the entity, key and row of each item, up to `most` of them.
fn replay(
    schema: &Schema,
    mut items: &[u8],
    most: usize,
    set: &mut impl FnMut(usize, &[u8], Option<Row>),
) -> Option<()> {
    for _ in 0..most {
        if items.is_empty() {
            break;
        }
        let Item { entity, present, bytes } = Item::read(&mut items)?;
        set(entity, schema.entities().get(entity)?.layout.key(bytes), present.then(|| Row::new(bytes)));
    }
    Some(())
}
