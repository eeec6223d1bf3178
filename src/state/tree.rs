//! Rows in one order, as a sorted list of sorted leaves.

use super::cell;
use super::order::{Entry, Order};
use super::row::Row;
use crate::runtime::memory::free_in_turns;
use std::cmp::Ordering;
use std::rc::Rc;

const SMALLEST_FULL_LEAF: usize = 64;
/// A larger tree is freed in turns.
const MOST_FREED_AT_ONCE: usize = 20_000;

/// Every call on a tree is given the same ascending [`Order`]. `cells` are those of its leading columns.
#[derive(Clone, Default)]
pub struct Tree {
    leaves: Vec<Leaf>,
    len: usize,
}

/// Never empty. Clones of a tree share its leaves, until one of them changes a leaf.
#[derive(Clone)]
struct Leaf {
    last_head: u64,
    entries: Rc<Vec<Entry>>,
}

/// An entry, or the end of the tree. A change to the tree voids it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    leaf: usize,
    index: usize,
}

/// From the first position up to, but not including, the second.
pub type Span = (Position, Position);

impl Leaf {
    fn new(entries: Vec<Entry>) -> Self {
        Self { last_head: entries[entries.len() - 1].head, entries: Rc::new(entries) }
    }

    #[inline]
    fn entries_mut(&mut self) -> &mut Vec<Entry> {
        Rc::make_mut(&mut self.entries)
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if self.len > MOST_FREED_AT_ONCE {
            // Shared leaves are let go at once, or a change to the other tree would still have to copy them.
            self.leaves.retain(|leaf| Rc::strong_count(&leaf.entries) == 1);
            let work = |leaf: Leaf| leaf.entries.len() * Row::FREE_WORK;
            free_in_turns(Box::new(std::mem::take(&mut self.leaves).into_iter().map(work)));
        }
    }
}

impl Tree {
    /// Adds an entry that ranks above all others.
    pub fn push(&mut self, entry: Entry) {
        self.insert(self.end(), entry);
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn end(&self) -> Position {
        Position { leaf: self.leaves.len(), index: 0 }
    }

    pub fn row(&self, at: Position) -> &Row {
        &self.leaves[at.leaf].entries[at.index].row
    }

    pub fn next(&self, Position { leaf, index }: Position) -> Position {
        if index + 1 < self.leaves[leaf].entries.len() {
            Position { leaf, index: index + 1 }
        } else {
            Position { leaf: leaf + 1, index: 0 }
        }
    }

    pub fn previous(&self, Position { leaf, index }: Position) -> Position {
        match index {
            0 => Position { leaf: leaf - 1, index: self.leaves[leaf - 1].entries.len() - 1 },
            _ => Position { leaf, index: index - 1 },
        }
    }

    pub fn rows_from(&self, at: Position) -> impl Iterator<Item = &Row> {
        self.leaves[at.leaf..].iter().flat_map(|leaf| leaf.entries.iter()).skip(at.index).map(|entry| &entry.row)
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.rows_from(Position::default())
    }

    pub fn count(&self, (from, to): Span) -> usize {
        self.leaves[from.leaf..to.leaf].iter().map(|leaf| leaf.entries.len()).sum::<usize>() + to.index - from.index
    }

    /// As `count`, in constant time.
    pub fn estimate(&self, (from, to): Span) -> usize {
        match to.leaf - from.leaf {
            ..8 => self.count((from, to)),
            leaves => (self.len as u64 * leaves as u64 / self.leaves.len() as u64) as usize,
        }
    }

    /// The first entry that is not `below`, which is asked only of those that have this very head.
    #[inline]
    fn partition(&self, head: u64, below: impl Fn(&Row) -> bool) -> Position {
        let leaf = self.leaves.partition_point(|leaf| {
            (leaf.last_head < head) | (leaf.last_head == head && below(&leaf.entries[leaf.entries.len() - 1].row))
        });
        let entries = self.leaves.get(leaf).map_or(&[][..], |leaf| &leaf.entries[..]);
        let index = entries.partition_point(|entry| (entry.head < head) | (entry.head == head && below(&entry.row)));
        Position { leaf, index }
    }

    /// The first entry whose head is above this one.
    fn partition_by_head(&self, head: u64) -> Position {
        // Rows often come in order.
        if self.leaves.last().is_none_or(|leaf| leaf.last_head <= head) {
            return self.end();
        }
        let leaf = self.leaves.partition_point(|leaf| leaf.last_head <= head);
        // Unlike a search, a count has all of the leaf fetched from memory at once.
        Position { leaf, index: self.leaves[leaf].entries.iter().filter(|entry| entry.head <= head).count() }
    }

    /// The first row that has these cells or ranks above them; with `past`, the first that ranks above.
    pub fn seek(&self, order: &Order, cells: &[u8], past: bool) -> Position {
        let bound = if past { Ordering::Greater } else { Ordering::Equal };
        self.partition(cell::head(cells, if past { 0xff } else { 0 }), |row| order.probe(row, cells) < bound)
    }

    /// Where the row with these cells in every column is, or else would be.
    pub fn find(&self, order: &Order, cells: &[u8]) -> Result<Position, Position> {
        let head = cell::head(cells, 0);
        let rank = |at: Position| {
            let entry = &self.leaves[at.leaf].entries[at.index];
            entry.head.cmp(&head).then_with(|| order.probe(&entry.row, cells))
        };
        let end = self.partition_by_head(head);
        // In an index, rows with one value mostly come in the order of their keys, so a new one goes last.
        let Some(last) = (end > Position::default()).then(|| self.previous(end)) else { return Err(end) };
        match rank(last) {
            Ordering::Less => Err(end),
            Ordering::Equal => Ok(last),
            Ordering::Greater => {
                let at = self.seek(order, cells, false);
                if rank(at).is_eq() { Ok(at) } else { Err(at) }
            }
        }
    }

    pub fn get(&self, order: &Order, cells: &[u8]) -> Option<&Row> {
        self.find(order, cells).ok().map(|at| self.row(at))
    }

    /// Makes `row` the one with these cells in every column, and gives the one that was.
    pub fn set(&mut self, order: &Order, cells: &[u8], row: Option<Row>) -> Option<Row> {
        match (self.find(order, cells), row) {
            (Ok(at), Some(row)) => Some(std::mem::replace(&mut self.leaves[at.leaf].entries_mut()[at.index].row, row)),
            (Ok(at), None) => Some(self.remove(at)),
            (Err(at), Some(row)) => {
                self.insert(at, Entry { head: cell::head(cells, 0), row });
                None
            }
            (Err(_), None) => None,
        }
    }

    fn insert(&mut self, at: Position, entry: Entry) {
        self.len += 1;
        // Leaves grow with their number, which keeps an insert into either level a short move.
        let full = SMALLEST_FULL_LEAF.max(self.leaves.len() / 64 * 2);
        let Some(leaf) = self.leaves.get_mut(at.leaf) else {
            return match self.leaves.last_mut().filter(|leaf| leaf.entries.len() < full) {
                Some(leaf) => {
                    leaf.last_head = entry.head;
                    leaf.entries_mut().push(entry);
                }
                None => self.leaves.push(Leaf::new(vec![entry])),
            };
        };
        let entries = leaf.entries_mut();
        if entries.len() == entries.capacity() {
            entries.reserve_exact(entries.len().min(full / 2));
        }
        entries.insert(at.index, entry);
        if entries.len() >= full {
            let upper = Leaf::new(entries.split_off(entries.len() / 2));
            leaf.last_head = entries[entries.len() - 1].head;
            self.leaves.insert(at.leaf + 1, upper);
        }
    }

    fn remove(&mut self, at: Position) -> Row {
        self.len -= 1;
        let leaf = &mut self.leaves[at.leaf];
        let entries = leaf.entries_mut();
        let removed = entries.remove(at.index);
        if entries.len() * 4 < entries.capacity() {
            entries.shrink_to_fit();
        }
        match leaf.entries.last() {
            Some(last) => leaf.last_head = last.head,
            None => drop(self.leaves.remove(at.leaf)),
        }
        removed.row
    }
}
