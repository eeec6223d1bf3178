//! A row and a key, each as encoded bytes.

use super::cell;
use std::rc::Rc;

/// The memory that a row takes beyond its bytes: its reference counts, the allocator's header and a pointer to it.
const ROW_OVERHEAD_BYTES: usize = 40;

/// One allocation that holds the cells of the key, and then those of the other fields as they were declared.
///
/// A row never changes, so tables, indexes, commits and answers all share it.
#[derive(Clone, Debug, Eq)]
pub struct Row(Rc<[u8]>);

/// The cells of an entity's key fields. The row that has this key starts with these bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key(Vec<u8>);

impl Row {
    /// The work of fetching a row from memory. Work is in the units of a [`WorkBudget`](crate::runtime::WorkBudget).
    pub const VISIT_WORK: usize = 3;
    /// The work of finding a row, or the place for one, in a tree.
    pub const SEEK_WORK: usize = 24;
    /// The work of freeing a row.
    pub(in crate::state) const FREE_WORK: usize = 4;
    /// Copying this many bytes is one unit of work.
    pub(in crate::state) const COPIED_BYTES_PER_WORK: usize = 64;

    pub(in crate::state) fn new(bytes: &[u8]) -> Self {
        count_touch();
        Self(bytes.into())
    }

    pub fn bytes(&self) -> &[u8] {
        count_touch();
        &self.0
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// The work of copying its bytes.
    pub(in crate::state) fn copy_work(&self) -> usize {
        Self::VISIT_WORK + self.len() / Self::COPIED_BYTES_PER_WORK
    }

    /// The bytes of memory that it takes.
    pub fn memory(&self) -> usize {
        self.len() + ROW_OVERHEAD_BYTES
    }
}

impl PartialEq for Row {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0) || cell::equal(&self.0, &other.0)
    }
}

#[cfg(not(target_arch = "wasm32"))]
impl Drop for Row {
    fn drop(&mut self) {
        count_touch();
    }
}

/// Native builds count each time that a row is made, looked at or freed, so that tests can bound the work of a task
/// without trusting what the work itself reports to its budget.
#[inline]
fn count_touch() {
    #[cfg(not(target_arch = "wasm32"))]
    crate::runtime::Simulated::note_work();
}

impl Key {
    pub(in crate::state) fn new(cells: Vec<u8>) -> Self {
        Self(cells)
    }

    #[inline]
    pub(in crate::state) fn bytes(&self) -> &[u8] {
        &self.0
    }
}
