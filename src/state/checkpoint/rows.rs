//! Stored rows are a log of changes, which a sweep keeps short.
//!
//! The sweep goes round all rows in key order and appends them to the log, at a pace set by the bytes that changes
//! have made obsolete. A record's mark is where the sweep stood when it was written. One lap later, every row in it has
//! been written again, and it is deleted.

use super::item_of;
use super::output::Output;
use super::shelf::{FULL_BYTES, Item, SMALL_BYTES, Shelf};
use crate::runtime::Pace;
use crate::state::table::Table;
use crate::state::tree::Position;
use crate::state::{Commit, Schema, State};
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
struct Appender<'a, 'b> {
    shelf: &'a mut Shelf,
    items: Vec<u8>,
    out: &'a mut Output<'b>,
    pace: &'a Pace,
}

impl Appender<'_, '_> {
    /// True if the record is full.
    fn add(&mut self, item: Item, work: usize) -> bool {
        item.write(&mut self.items);
        self.pace.count(work);
        self.items.len() >= FULL_BYTES
    }

    /// `mark` is where the sweep stands.
    async fn end_record(&mut self, mark: &[u8]) {
        let items = std::mem::replace(&mut self.items, Vec::with_capacity(FULL_BYTES + 1024));
        self.shelf.push(items, mark, self.out);
        self.out.give_way(self.pace).await;
    }

    /// Goes on from `from` until `debt` is paid, for at most a lap and a bit. Gives where it stopped.
    async fn sweep(&mut self, schema: &Schema, tables: &[Rc<Table>], from: &[u8], debt: &mut i64) -> Vec<u8> {
        let (mut lap, first, mut swept) = parts(from);
        let mut id = first;
        for _ in 0..=tables.len() {
            let Some(table) = tables.get(id) else { break };
            let (entity, tree) = (&schema.entities()[id], table.by_key());
            let start = if swept.is_empty() { Position::default() } else { tree.seek(&entity.orders[0], swept, true) };
            for row in tree.rows_from(start) {
                let here = || mark(lap, id, entity.key_bytes(row));
                if self.add(Item { entity: id, present: true, bytes: row.bytes() }, row.copy_work()) {
                    self.end_record(&here()).await;
                }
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

    /// Notes what changes while `self` is being saved.
    pub fn for_meanwhile() -> Self {
        Self { unsaved: Some(Vec::new()), ..Self::new() }
    }

    /// Takes over from the log that was being saved.
    pub fn follow(&mut self, saved: Self) {
        (self.shelf, self.tail) = (saved.shelf, saved.tail);
        self.debt += saved.debt;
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

    pub async fn save(
        &mut self,
        schema: &Schema,
        tables: &[Rc<Table>],
        row_bytes: usize,
        out: &mut Output<'_>,
        pace: &Pace,
    ) {
        let unsaved = self.unsaved.take();
        match &unsaved {
            Some(commits) if commits.is_empty() => return,
            Some(_) => {}
            None => {
                self.shelf.clear(out);
                self.tail.clear();
                self.debt = row_bytes as i64;
            }
        }
        let mut position = self.shelf.last().map_or_else(|| mark(1, 0, &[]), |last| last.mark.clone());
        if !self.tail.is_empty() {
            self.shelf.pop(out);
        }
        let mut log = Appender { shelf: &mut self.shelf, items: std::mem::take(&mut self.tail), out, pace };
        for (commit, reverted) in unsaved.into_iter().flatten() {
            for change in &commit.changes {
                if log.add(item_of(schema, change, change.sides(reverted).1), change.row().copy_work()) {
                    log.end_record(&position).await;
                }
            }
        }
        if self.debt > 0 {
            position = log.sweep(schema, tables, &position, &mut self.debt).await;
        }
        let items = log.items;
        if items.len() < SMALL_BYTES {
            self.tail = items.clone();
        }
        if !items.is_empty() {
            self.shelf.push(items, &position, out);
        }
        let (lap, entity, key) = parts(&position);
        self.shelf.expire(&mark(lap - 1, entity, key), out);
    }

    /// Adds the items of the next record to the rows of a state that is being restored.
    pub async fn restore(state: &mut State, items: &[u8], pace: &Pace) -> Option<()> {
        let mut rest = items;
        while !rest.is_empty() {
            pace.step(Self::restore_some(state, &mut rest)?).await;
        }
        state.saved.rows.tail = if items.len() < SMALL_BYTES { items.to_vec() } else { Vec::new() };
        Some(())
    }

    /// Gives the work done.
    #[inline(never)]
    fn restore_some(state: &mut State, rest: &mut &[u8]) -> Option<usize> {
        const ITEMS: usize = 256;
        let (mut work, mut scratch) = (0, Vec::new());
        for _ in 0..ITEMS {
            if rest.is_empty() {
                break;
            }
            let item = Item::read(rest)?;
            let (key, row) = item.parts(&state.schema)?;
            state.set(item.entity, key, row.as_ref(), &mut scratch);
            work += item.restore_work();
        }
        Some(work)
    }
}
