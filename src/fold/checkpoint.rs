//! How a fold's checkpoint is stored, and how it is read back.

use super::applied::Bookmark;
use super::definition::Definition;
use crate::error::Result;
use crate::runtime::WorkBudget;
use crate::state::{CheckpointManifest, RestoreError, Restorer, State};
use crate::store::Database;
use crate::store::record::Format;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

/// The format of a [`CheckpointRecord`].
pub const PROGRESS: Format = Format { kind: "progress", migrations: &[] };

/// A larger checkpoint is read in groups of records, so that it is never in memory twice.
const MAX_BYTES_READ_AT_ONCE: u64 = 4 << 20;

/// Says where the fold stood, and which records hold its rows. It is written last, so a checkpoint is whole or absent.
#[derive(Default, Serialize, Deserialize)]
pub struct CheckpointRecord {
    pub bookmark: Bookmark,
    pub manifest: CheckpointManifest,
}

/// What is known of a fold without opening it.
pub struct StoredFold {
    /// The last block folded.
    pub indexed: Option<u64>,
    /// What its checkpoint takes up.
    pub bytes: u64,
}

/// Everything that a generation's fold stores is under this.
pub fn prefix(generation: &str) -> String {
    format!("fold/{generation}/")
}

pub fn record_key(generation: &str) -> String {
    format!("{}progress", prefix(generation))
}

pub fn state_prefix(generation: &str) -> String {
    format!("{}state/", prefix(generation))
}

pub async fn stored_fold(database: &Rc<Database>, generation: &str) -> StoredFold {
    let record = read_record(database, generation).await.unwrap_or_default();
    StoredFold { indexed: record.bookmark.indexed, bytes: record.manifest.bytes() }
}

/// The state is empty if there is no checkpoint, or if any of it is damaged. It fails if it does not fit in memory.
pub async fn restore(
    database: &Rc<Database>,
    generation: &str,
    definition: &Definition,
) -> Result<(State, CheckpointRecord)> {
    if let Some(record) = read_record(database, generation).await {
        match Box::pin(read_state(database, &state_prefix(generation), definition, &record.manifest)).await {
            Ok(state) => return Ok((state, record)),
            Err(RestoreError::NoRoom(error)) => return Err(error),
            Err(RestoreError::Damaged) => {}
        }
    }
    Ok((State::new(definition.schema.clone()), CheckpointRecord::default()))
}

async fn read_record(database: &Rc<Database>, generation: &str) -> Option<CheckpointRecord> {
    PROGRESS.decode(&database.get(record_key(generation)).await?)
}

async fn read_state(
    database: &Rc<Database>,
    prefix: &str,
    definition: &Definition,
    manifest: &CheckpointManifest,
) -> Result<State, RestoreError> {
    let mut group_prefixes = vec![prefix.to_string()];
    if manifest.bytes() > MAX_BYTES_READ_AT_ONCE {
        // Records are numbered in hex, so at most sixteen share all but the last character of their keys.
        group_prefixes = database.keys(prefix.to_string()).await;
        for key in &mut group_prefixes {
            key.pop();
        }
        group_prefixes.dedup();
    }
    let budget = WorkBudget::in_turns(&database.runtime);
    let mut restorer = Restorer::new(definition.schema.clone(), prefix, manifest);
    let mut scans = group_prefixes.into_iter().map(|group| database.scan(group));
    let mut next_scan = scans.next();
    while let Some(scan) = next_scan {
        let records = scan.await;
        // Storage reads the next group while this one is being restored.
        next_scan = scans.next();
        restorer.add(records, &budget).await?;
    }
    restorer.finish(&budget).await
}
