//! Lets a reader find out, however late, from which block on what it saw is no longer true.

use serde::{Deserialize, Serialize};

const MOST_KEPT: usize = 128;
/// The high bits of a revision count the openings of its stream. Format 1 also has revisions that were taken from the
/// clock, which all lie below the first run.
const RUN_BITS: u32 = 40;
const FIRST_RUN: u64 = 1 << 10;
/// Changes between two openings.
const MOST_IN_A_RUN: u64 = 1 << 20;

fn run_of(revision: u64) -> u64 {
    revision >> RUN_BITS
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Revisions {
    pub current: u64,
    /// A revision and the first block that it changed. Both ascend: a change hides all earlier ones above it.
    changes: Vec<(u64, u64)>,
}

impl Revisions {
    pub fn note_change(&mut self, from: u64) {
        self.current += 1;
        self.changes.truncate(self.changes.partition_point(|(_, block)| *block < from));
        self.changes.push((self.current, from));
        if self.changes.len() > MOST_KEPT {
            // Readers from between the two oldest go back further than they need to, which is safe.
            let (_, oldest) = self.changes.remove(0);
            self.changes[0].1 = oldest;
        }
    }

    /// A power cut can lose the last commits, though a cursor that saw them lives on. So each opening counts as a change
    /// where the coverage ends, and starts at a random place in the next run of numbers. A worker whose opening was
    /// lost has used that run too, and the place tells its revisions apart.
    pub fn note_opening(&mut self, next: u64, random: u64) {
        let run = run_of(self.current).max(FIRST_RUN) + 1;
        self.current = (run << RUN_BITS) + random % (1 << (RUN_BITS - 1));
        self.note_change(next);
    }

    pub fn first_changed_since(&self, revision: u64) -> Option<u64> {
        let first_of_run = self.changes.get(self.changes.partition_point(|(made, _)| run_of(*made) < run_of(revision)));
        if let Some((made, block)) = first_of_run
            && run_of(revision) == run_of(*made)
            && run_of(revision) > FIRST_RUN
            && made.abs_diff(revision) > MOST_IN_A_RUN
        {
            return Some(*block);
        }
        if revision > self.current {
            return Some(0);
        }
        self.changes.get(self.changes.partition_point(|(made, _)| *made <= revision)).map(|(_, block)| *block)
    }
}
