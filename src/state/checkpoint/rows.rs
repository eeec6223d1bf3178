//! Stored rows are a log of changes, which a sweep keeps short.
//!
//! The sweep goes round all rows in key order and appends them to the log, at a pace set by the bytes that changes
//! have made obsolete. A record's mark is where the sweep stood when it was written. One lap later, every row in it has
//! been written again, and it is deleted.

use super::shelf::{FULL_BYTES, Item, SMALL_BYTES, Shelf};
use super::{item_of, replay};
use crate::state::table::Table;
use crate::state::tree::Position;
use crate::state::{Commit, Row, Schema, State};
use crate::store::Write;
use std::borrow::Cow;
use std::rc::Rc;

/// Bytes swept for each obsolete byte. At two, the log settles at one and a half times the rows.
const PACE: usize = 2;
/// A mark is the lap and the entity, big-endian so that marks sort, and then the last key swept.
const LAP: usize = 8;
const ENTITY: usize = 2;

pub struct RowLog {
    pub shelf: Shelf,
    /// The items of the last record, if it is small.
    tail: Vec<u8>,
    /// Commits to append, and whether each was reverted. None if writing all rows afresh costs less.
    unsaved: Option<Vec<(Rc<Commit>, bool)>>,
    pub unsaved_bytes: usize,
    /// The bytes that the sweep is behind. It stops only between rows, so it may be ahead.
    pub debt: i64,
}

/// Appends items to the log.
struct Appender<'a> {
    shelf: &'a mut Shelf,
    items: Vec<u8>,
    prefix: &'a str,
    writes: &'a mut Vec<Write>,
}

impl Appender<'_> {
    /// `mark` is where the sweep stands once the item is written.
    fn add(&mut self, item: Item, mark: impl FnOnce() -> Vec<u8>) {
        item.write(&mut self.items);
        if self.items.len() >= FULL_BYTES {
            let items = std::mem::replace(&mut self.items, Vec::with_capacity(FULL_BYTES + 1024));
            self.shelf.push(items, &mark(), self.prefix, self.writes);
        }
    }

    /// Goes on from `from` until `debt` is paid, for at most a lap and a bit. Gives where it stopped.
    fn sweep(&mut self, schema: &Schema, tables: &[Table], from: &[u8], debt: &mut i64) -> Vec<u8> {
        let (mut lap, first, mut swept) = parts(from);
        let mut id = first;
        for _ in 0..=tables.len() {
            let Some(table) = tables.get(id) else { break };
            let (entity, tree) = (&schema.entities()[id], table.by_key());
            let start = if swept.is_empty() { Position::default() } else { tree.seek(&entity.orders[0], swept, true) };
            for row in tree.rows_from(start) {
                let here = || mark(lap, id, entity.key_bytes(row));
                self.add(Item { entity: id, present: true, bytes: row.bytes() }, here);
                *debt -= row.bytes().len() as i64;
                if *debt <= 0 {
                    return here();
                }
            }
            (id, swept) = ((id + 1) % tables.len(), &[]);
            lap += u64::from(id == 0);
        }
        *debt = 0;
        mark(lap, id, swept)
    }
}

fn mark(lap: u64, entity: usize, key: &[u8]) -> Vec<u8> {
    [&lap.to_be_bytes()[..], &(entity as u16).to_be_bytes(), key].concat()
}

fn parts(mark: &[u8]) -> (u64, usize, &[u8]) {
    let number = |bytes: &[u8]| bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte));
    (number(&mark[..LAP]), number(&mark[LAP..LAP + ENTITY]) as usize, &mark[LAP + ENTITY..])
}

impl RowLog {
    pub fn new() -> Self {
        Self { shelf: Shelf::new('r'), tail: Vec::new(), unsaved: None, unsaved_bytes: 0, debt: 0 }
    }

    pub fn note(&mut self, commit: &Rc<Commit>, reverted: bool, row_bytes: usize) {
        if let Some(unsaved) = &mut self.unsaved {
            unsaved.push((commit.clone(), reverted));
            for change in &commit.changes {
                self.unsaved_bytes += change.row().bytes().len();
                self.debt += change.sides(reverted).0.map_or(0, |gone| PACE * gone.bytes().len()) as i64;
            }
        }
        if self.unsaved.is_none() || self.unsaved_bytes + self.debt.max(0) as usize >= row_bytes {
            (self.unsaved, self.unsaved_bytes) = (None, row_bytes.max(1));
        }
    }

    #[inline(never)]
    pub fn save(&mut self, schema: &Schema, tables: &[Table], row_bytes: usize, prefix: &str, writes: &mut Vec<Write>) {
        let unsaved = self.unsaved.replace(Vec::new());
        self.unsaved_bytes = 0;
        match &unsaved {
            Some(commits) if commits.is_empty() => return,
            Some(_) => {}
            None => {
                self.shelf.clear(prefix, writes);
                self.tail.clear();
                self.debt = row_bytes as i64;
            }
        }
        let mut position = self.shelf.last().map_or_else(|| mark(1, 0, &[]), |last| last.mark.clone());
        if !self.tail.is_empty() {
            self.shelf.pop(prefix, writes);
        }
        let mut log = Appender { shelf: &mut self.shelf, items: std::mem::take(&mut self.tail), prefix, writes };
        for (commit, reverted) in unsaved.iter().flatten() {
            for change in &commit.changes {
                log.add(item_of(schema, change, change.sides(*reverted).1), || position.clone());
            }
        }
        if self.debt > 0 {
            position = log.sweep(schema, tables, &position, &mut self.debt);
        }
        let items = log.items;
        if items.len() < SMALL_BYTES {
            self.tail = items.clone();
        }
        if !items.is_empty() {
            self.shelf.push(items, &position, prefix, writes);
        }
        let (lap, entity, key) = parts(&position);
        self.shelf.expire(&mark(lap - 1, entity, key), prefix, writes);
    }

    /// Makes the rows of an empty state from the items of each record.
    #[inline(never)]
    pub fn restore(state: &mut State, records: &[Cow<[u8]>]) -> Option<()> {
        let (schema, mut scratch) = (state.schema.clone(), Vec::new());
        for items in records {
            replay(&schema, items, usize::MAX, &mut |id, key, row: Option<Row>| {
                state.set(id, key, row.as_ref(), &mut scratch);
            })?;
        }
        let log = &mut state.saved.rows;
        log.unsaved = Some(Vec::new());
        log.tail = records.last().filter(|items| items.len() < SMALL_BYTES).map_or(Vec::new(), |items| items.to_vec());
        Some(())
    }
}
