//! Finds the log sets that a log is in.

use super::candidates::{CandidateIndex, TopicTable};
use super::children::Children;
use super::log_set::LogSet;
use crate::chain::{B256, Log};

/// Log sets, with an index over their patterns.
#[derive(Clone, Debug)]
pub struct LogSetMatcher {
    sets: Vec<LogSet>,
    /// The pattern that each of the index's candidates stands for.
    candidates: Vec<PatternId>,
    index: CandidateIndex,
}

#[derive(Clone, Copy, Debug)]
struct PatternId {
    set: usize,
    pattern: usize,
}

impl LogSetMatcher {
    /// `rule_ids` are the sorted ids of the source's factory rules.
    pub fn new(sets: Vec<LogSet>, rule_ids: &[B256]) -> Self {
        let (mut candidates, mut groups) = (Vec::new(), Vec::new());
        for (set_index, set) in sets.iter().enumerate() {
            let mut table = TopicTable::new();
            for (pattern_index, pattern) in set.patterns.iter().enumerate() {
                let candidate = candidates.len();
                candidates.push(PatternId { set: set_index, pattern: pattern_index });
                match &pattern.topics[0][..] {
                    [] => table.push((None, candidate)),
                    first_topics => table.extend(first_topics.iter().map(|topic| (Some(*topic), candidate))),
                }
            }
            groups.push((&set.emitters, table));
        }
        Self { index: CandidateIndex::new(rule_ids, groups), sets, candidates }
    }

    #[inline]
    pub fn sets(&self) -> &[LogSet] {
        &self.sets
    }

    /// Calls `found` with the index of each set that a log of this block is in, perhaps more than once.
    pub fn visit(&self, block: u64, log: &Log, origin: u64, children: &[&Children], mut found: impl FnMut(usize)) {
        self.index.visit(block, log, children, &mut |candidate| {
            let id = self.candidates[candidate];
            let set = &self.sets[id.set];
            if set.bounds.contains(block, origin) && set.patterns[id.pattern].matches(log) {
                found(id.set);
            }
        });
    }
}
