//! The writes of one checkpoint.
//!
//! A commit blocks the worker for as long as its bytes take to copy, so a large checkpoint is committed in parts. The
//! early parts only add records, under unused numbers, beside a *cut* that says from which numbers on records do not
//! count. The last part changes the old records and deletes the cut. So a crash leaves one checkpoint or the other.

use super::Found;
use super::shelf::{STATE, Shelf};
use crate::runtime::Pace;
use crate::store::Write;
use futures::future::LocalBoxFuture;

/// New records are committed ahead once they are this large.
const PART_BYTES: usize = 2 << 20;
/// It sorts before the records of both shelves, so it is read first.
pub const CUT_NAME: &str = "cut";

/// The first number that does not count: in the journal, and in the log of rows.
pub type Cut = [u64; 2];
/// Commits a part, and ends once it is stored. If it cannot be, it never ends, and the checkpoint is abandoned.
pub type Stage<'a> = Box<dyn Fn(Vec<Write>) -> LocalBoxFuture<'a, ()> + 'a>;

pub struct Output<'a> {
    pub prefix: String,
    pub cut: Cut,
    stage: Option<Stage<'a>>,
    is_cut_stored: bool,
    /// What may be committed ahead of the rest.
    part: Vec<Write>,
    part_bytes: usize,
    /// Changes to the records of the last checkpoint.
    changes: Vec<Write>,
}

impl<'a> Output<'a> {
    pub(super) fn new(prefix: &str, found: &Found, shelves: [&mut Shelf; 2], stage: Option<Stage<'a>>) -> Self {
        let part = match found {
            Found::Nothing => Vec::new(),
            Found::Anything => vec![Write::delete_prefix(prefix)],
            Found::Leftovers(cut) | Found::Abandoned(cut) => vec![
                shelves[0].delete_leftovers(prefix, cut[0]),
                shelves[1].delete_leftovers(prefix, cut[1]),
                Write::Delete(cut_key(prefix)),
            ],
        };
        let cut = shelves.map(Shelf::begin_checkpoint);
        Self { prefix: prefix.into(), cut, stage, is_cut_stored: false, part, part_bytes: 0, changes: Vec::new() }
    }

    /// A record under a number that the last checkpoint does not use.
    pub fn add(&mut self, key: String, record: Vec<u8>) {
        self.part_bytes += record.len();
        self.part.push(Write::Put(key, record));
    }

    pub fn change(&mut self, write: Write) {
        if let Write::Put(key, _) = &write {
            self.changes.pop_if(|last| matches!(last, Write::Delete(deleted) if deleted == key));
        }
        self.changes.push(write);
    }

    /// Call this between records.
    pub async fn give_way(&mut self, pace: &Pace) {
        pace.step(0).await;
        if let Some(stage) = self.stage.as_ref().filter(|_| self.part_bytes >= PART_BYTES) {
            self.part.push(Write::Put(cut_key(&self.prefix), STATE.encode(&self.cut)));
            (self.is_cut_stored, self.part_bytes) = (true, 0);
            stage(std::mem::take(&mut self.part)).await;
        }
    }

    pub fn finish(mut self) -> Vec<Write> {
        self.part.append(&mut self.changes);
        self.part.extend(self.is_cut_stored.then(|| Write::Delete(cut_key(&self.prefix))));
        self.part
    }
}

fn cut_key(prefix: &str) -> String {
    format!("{prefix}{CUT_NAME}")
}
