//! A row is one allocation: the cells of its key, then those of its other fields as they were declared.

use super::cell;
use super::field::{Field, FieldType};
use crate::runtime::Pace;
use std::rc::Rc;

#[derive(Clone, Debug, Eq)]
pub struct Row(Rc<[u8]>);

/// Native builds count each time that a row is made, looked at or freed, so that tests can bound the work of a task
/// without trusting what the work itself reports to its pace.
#[cfg(not(target_arch = "wasm32"))]
impl Drop for Row {
    fn drop(&mut self) {
        note_touch();
    }
}

#[inline]
fn note_touch() {
    #[cfg(not(target_arch = "wasm32"))]
    crate::runtime::Simulated::note_work();
}

impl Row {
    /// In the units of a pace: the work of fetching a row from memory, and of finding it or its place in a tree.
    pub const VISIT_WORK: usize = 3;
    pub const SEEK_WORK: usize = 24;
    pub(super) const FREE_WORK: usize = 4;

    pub(super) fn new(bytes: &[u8]) -> Self {
        note_touch();
        Self(bytes.into())
    }

    pub fn bytes(&self) -> &[u8] {
        note_touch();
        &self.0
    }

    /// The work of copying its bytes.
    pub(super) fn copy_work(&self) -> usize {
        Self::VISIT_WORK + self.0.len() / 64
    }

    /// The memory that it takes, with its counts, the allocator's header and a pointer to it.
    pub fn weight(&self) -> usize {
        self.0.len() + 40
    }
}

impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0) || (self.0.len() == other.0.len() && cell::compare(&self.0, &other.0).is_eq())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub(super) Vec<u8>);

/// Where each field lies in a row.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// In the order of a row's cells.
    types: Vec<FieldType>,
    /// By field, which cell is its own.
    places: Vec<usize>,
    key_cells: usize,
}

impl Layout {
    pub fn new(fields: &[Field], key: &[usize]) -> Self {
        let stored = key.iter().copied().chain((0..fields.len()).filter(|field| !key.contains(field)));
        let mut layout = Self { types: Vec::new(), places: vec![0; fields.len()], key_cells: key.len() };
        for field in stored {
            layout.places[field] = layout.types.len();
            layout.types.push(fields[field].ty);
        }
        layout
    }

    pub fn ty(&self, field: usize) -> FieldType {
        self.types[self.places[field]]
    }

    /// Whether a row's cells are in the order of the declaration.
    pub fn is_as_declared(&self) -> bool {
        self.places.is_sorted()
    }

    #[inline]
    fn skip<'a>(&self, cells: usize, row: &'a [u8]) -> &'a [u8] {
        self.types[..cells].iter().fold(row, |rest, ty| cell::split(*ty, rest).1)
    }

    #[inline]
    pub fn cell<'a>(&self, row: &'a Row, field: usize) -> &'a [u8] {
        let place = self.places[field];
        cell::split(self.types[place], self.skip(place, row.bytes())).0
    }

    /// The key that the bytes of a row start with.
    #[inline]
    pub fn key<'a>(&self, row: &'a [u8]) -> &'a [u8] {
        &row[..row.len() - self.skip(self.key_cells, row).len()]
    }

    /// As `key`, for bytes that may be of another layout.
    pub fn checked_key<'a>(&self, row: &'a [u8]) -> Option<&'a [u8]> {
        let rest = self.types[..self.key_cells].iter().try_fold(row, |rest, ty| Some(cell::try_split(*ty, rest)?.1))?;
        Some(&row[..row.len() - rest.len()])
    }

    /// As `cell`, counting the work of passing over the cells before it.
    #[inline]
    pub fn counted_cell<'a>(&self, row: &'a Row, field: usize, pace: &Pace) -> &'a [u8] {
        let place = self.places[field];
        let (cell, rest) = cell::split(self.types[place], self.skip(place, row.bytes()));
        pace.count(1 + place / 4 + (row.0.len() - rest.len()) / 256);
        cell
    }

    /// Every cell, by field, in one pass.
    pub fn cells<'a>(&self, row: &'a Row) -> impl Iterator<Item = &'a [u8]> {
        let mut rest = self.skip(self.key_cells, row.bytes());
        self.places.iter().enumerate().map(move |(field, place)| {
            if *place < self.key_cells {
                return self.cell(row, field);
            }
            let (cell, after) = cell::split(self.types[*place], rest);
            rest = after;
            cell
        })
    }
}
