//! The state-moved signal on its way to one tab.

use crate::protocol::StateMoved;
use std::collections::VecDeque;

/// Past this many, signals that a tab has not taken are joined.
const MOST_QUEUED: usize = 256;

#[derive(Default)]
pub struct MovedQueue(VecDeque<StateMoved>);

impl MovedQueue {
    pub fn push(&mut self, mut signal: StateMoved) {
        use StateMoved::*;
        if self.0.len() >= MOST_QUEUED {
            match (&mut signal, self.0.back()) {
                (
                    Applied { from_block, entities, .. },
                    Some(Applied { from_block: earlier, entities: touched, .. }),
                ) => {
                    *from_block = *earlier;
                    entities
                        .extend(touched.iter().filter(|name| !entities.contains(name)).cloned().collect::<Vec<_>>());
                    self.0.pop_back();
                }
                (Applied { .. }, _) => {}
                // A new token already means "refresh everything".
                (Retracted { generation, coherence, .. } | Repointed { generation, coherence }, _) => {
                    signal = Repointed { generation: generation.clone(), coherence: coherence.clone() };
                    self.0.clear();
                }
            }
        }
        self.0.push_back(signal);
    }

    pub fn take(&mut self) -> Option<StateMoved> {
        self.0.pop_front()
    }
}
