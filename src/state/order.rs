//! The one way in which rows are ranked, by indexes and by queries alike.

use super::cell;
use super::row::{Layout, Row};
use std::cmp::Ordering;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Column {
    pub field: usize,
    pub descending: bool,
}

impl Column {
    pub fn ascending(field: usize) -> Self {
        Self { field, descending: false }
    }

    #[inline]
    pub fn compare(self, a: &[u8], b: &[u8]) -> Ordering {
        if self.descending { cell::compare(b, a) } else { cell::compare(a, b) }
    }
}

/// A total order: its columns end as soon as they include the whole key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Order {
    pub layout: Rc<Layout>,
    pub columns: Vec<Column>,
    /// Rows then rank as their bytes do.
    by_key: bool,
}

/// A row, with the first bytes of what it ranks by. Most comparisons end at `head`, and so follow no pointer.
#[derive(Clone)]
pub struct Entry {
    pub head: u64,
    pub row: Row,
}

impl Order {
    pub fn new(layout: &Rc<Layout>, key: &[usize], leading: &[Column]) -> Self {
        let by_key = key.iter().map(|field| Column::ascending(*field));
        let mut columns: Vec<Column> = Vec::with_capacity(leading.len() + key.len());
        let mut missing = key.len();
        for column in leading.iter().copied().chain(by_key.clone()) {
            if missing > 0 && columns.iter().all(|earlier| earlier.field != column.field) {
                missing -= usize::from(key.contains(&column.field));
                columns.push(column);
            }
        }
        Self { layout: layout.clone(), by_key: columns.iter().copied().eq(by_key), columns }
    }

    pub fn head(&self, row: &Row) -> u64 {
        let (mut head, mut filled) = (0, 0);
        for column in &self.columns {
            let cell = self.layout.cell(row, column.field);
            head |= (if column.descending { !cell::head(cell, 0xff) } else { cell::head(cell, 0) }) >> (8 * filled);
            filled += cell.len();
            if filled >= 8 {
                break;
            }
        }
        head
    }

    /// By the first `columns` only.
    pub fn compare_leading(&self, columns: usize, a: &Row, b: &Row) -> Ordering {
        let rank =
            |column: &Column| column.compare(self.layout.cell(a, column.field), self.layout.cell(b, column.field));
        self.columns[..columns].iter().map(rank).find(|rank| rank.is_ne()).unwrap_or(Ordering::Equal)
    }

    pub fn compare(&self, a: &Row, b: &Row) -> Ordering {
        self.compare_leading(self.columns.len(), a, b)
    }

    #[inline]
    pub fn rank(&self, a: &Entry, b: &Entry) -> Ordering {
        a.head.cmp(&b.head).then_with(|| self.compare(&a.row, &b.row))
    }

    /// Replaces `out` with the row's cells in the first `columns`.
    pub fn write_leading(&self, columns: usize, row: &Row, out: &mut Vec<u8>) {
        out.clear();
        self.columns[..columns].iter().for_each(|column| out.extend_from_slice(self.layout.cell(row, column.field)));
    }

    /// Ranks a row against the cells of some leading columns. It is equal if it has those cells.
    #[inline]
    pub fn probe(&self, row: &Row, mut cells: &[u8]) -> Ordering {
        if self.by_key {
            return cell::compare(row.bytes(), cells);
        }
        for column in &self.columns {
            let cell = self.layout.cell(row, column.field);
            match column.compare(cell, cells) {
                Ordering::Equal if cells.len() > cell.len() => cells = &cells[cell.len()..],
                rank => return rank,
            }
        }
        Ordering::Equal
    }
}
