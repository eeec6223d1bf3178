//! Lets a reader find out, however late it asks, from which block on the logs that it saw have changed.
//!
//! The high bits of a revision count how often its stream has been opened. The low bits start at a random number with
//! each opening, and count the changes since.

use serde::{Deserialize, Serialize};

/// How many changes are remembered one by one.
const MAX_CHANGES: usize = 128;
const LOW_BITS: u32 = 40;
/// The count of openings starts above this. Format 1 also has revisions that were taken from the clock, whose high
/// bits are all below it.
const OPENINGS_BASE: u64 = 1 << 10;
/// No stream changes this often between two openings.
const MAX_CHANGES_PER_OPENING: u64 = 1 << 20;

/// A stream's revision, and the changes that led to it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Revisions {
    current: u64,
    /// Ascending by revision, and also by block: a change takes the place of all earlier ones at or above its block.
    changes: Vec<Revision>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Revision {
    number: u64,
    first_changed_block: u64,
}

impl Revisions {
    pub fn current(&self) -> u64 {
        self.current
    }

    /// Starts a new revision, in which the blocks from `from` on may differ.
    pub fn note_change(&mut self, from: u64) {
        self.current += 1;
        self.changes.truncate(self.changes.partition_point(|change| change.first_changed_block < from));
        self.changes.push(Revision { number: self.current, first_changed_block: from });
        if self.changes.len() > MAX_CHANGES {
            // The two oldest become one. A reader from between them goes back further than it needs to, which is safe.
            let oldest = self.changes.remove(0);
            self.changes[0].first_changed_block = oldest.first_changed_block;
        }
    }

    /// Call this when a stored stream is opened. `next` is where its coverage ends.
    ///
    /// A power cut can lose the last commits, while a cursor that saw them lives on in the app. So each opening counts
    /// as a change to the blocks from `next` on. The opening before may have been lost too, and then this one gets the
    /// same count. The random low bits tell the revisions of the two apart.
    pub fn note_opening(&mut self, next: u64, random: u64) {
        let opening = opening_of(self.current).max(OPENINGS_BASE) + 1;
        // It starts in the lower half, so that counting changes never carries into the high bits.
        self.current = (opening << LOW_BITS) + random % (1 << (LOW_BITS - 1));
        self.note_change(next);
    }

    /// The lowest block that has changed since `revision`, if any has.
    pub fn first_changed_since(&self, revision: u64) -> Option<u64> {
        let opening = opening_of(revision);
        let first_of_opening = self.changes.partition_point(|change| opening_of(change.number) < opening);
        if let Some(change) = self.changes.get(first_of_opening)
            && is_of_lost_opening(revision, change.number)
        {
            return Some(change.first_changed_block);
        }
        if revision > self.current {
            // Nothing is known about the stream that this reader saw.
            return Some(0);
        }
        let first_later = self.changes.partition_point(|change| change.number <= revision);
        self.changes.get(first_later).map(|change| change.first_changed_block)
    }
}

fn opening_of(revision: u64) -> u64 {
    revision >> LOW_BITS
}

/// Whether `revision` has the same count of openings as `stored`, but is too far from it to be of the same opening.
fn is_of_lost_opening(revision: u64, stored: u64) -> bool {
    opening_of(revision) == opening_of(stored)
        && opening_of(revision) > OPENINGS_BASE
        && stored.abs_diff(revision) > MAX_CHANGES_PER_OPENING
}
