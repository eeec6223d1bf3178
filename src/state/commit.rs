//! What one step of the fold changed.

use super::row::Row;

/// Its changes are grouped by entity, in order, and name no key twice.
#[derive(Debug, PartialEq, Eq)]
pub struct Commit {
    pub block: u64,
    pub changes: Vec<Change>,
}

/// `before` and `after` differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub entity: usize,
    pub before: Option<Row>,
    pub after: Option<Row>,
}

impl Commit {
    pub fn entities(&self) -> Vec<usize> {
        let mut entities = Vec::new();
        let mut seen = 0;
        while let Some(change) = self.changes.get(seen) {
            entities.push(change.entity);
            seen += self.changes_to(change.entity).len();
        }
        entities
    }

    pub fn changes_to(&self, entity: usize) -> &[Change] {
        let rest = &self.changes[self.changes.partition_point(|change| change.entity < entity)..];
        &rest[..rest.partition_point(|change| change.entity == entity)]
    }

    /// The memory that it adds to a state by being in the journal.
    pub(super) fn weight(&self) -> usize {
        64 + self.changes.iter().map(|change| 24 + change.before.as_ref().map_or(0, Row::weight)).sum::<usize>()
    }
}

impl Change {
    /// The row that goes and the row that comes, when the change is made or else reverted.
    pub fn sides(&self, reverted: bool) -> (Option<&Row>, Option<&Row>) {
        let (before, after) = (self.before.as_ref(), self.after.as_ref());
        if reverted { (after, before) } else { (before, after) }
    }

    /// A row with the key that changed.
    pub fn row(&self) -> &Row {
        self.after.as_ref().or(self.before.as_ref()).expect("a change has a row on one side")
    }
}
