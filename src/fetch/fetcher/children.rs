//! Chooses between naming a factory's children in each request, and fetching their topics from every address.

use crate::fetch::{Planner, Selector};
use crate::source::ChildQuery;
use crate::stream::{Asked, Stream};
use std::cell::Cell;
use std::rc::Rc;

/// Up to this many, a list is one request on nearly every node.
const ALWAYS_LISTED: usize = 500;
/// Sending this many addresses, with their share of the requests, costs about as much as receiving one log.
const ADDRESSES_A_LOG: f64 = 5.0;
/// Noise is averaged over at least this many blocks, so that one busy block does not decide.
const SAMPLE_BLOCKS: f64 = 32.0;

#[derive(Default)]
pub struct Strategy {
    /// Logs of other contracts that a block has under the children's topics, as last measured.
    noise: Cell<f64>,
    /// For the logs of children that were not known when their range was asked for.
    pub planner: Rc<Planner>,
}

impl Strategy {
    pub fn selector(self: &Rc<Self>, stream: &Rc<Stream>) -> Selector {
        let (strategy, stream) = (self.clone(), stream.clone());
        Rc::new(move |from, to| {
            let (source, children) = (stream.source(), stream.children());
            let list = children.list();
            let is_quiet = strategy.noise.get() * (to - from + 1) as f64 * ADDRESSES_A_LOG <= list.len() as f64;
            let by_topic = list.len() > ALWAYS_LISTED && is_quiet && source.can_fetch_children_by_topic();
            let (query, tag) =
                if by_topic { (ChildQuery::ByTopic, Asked::ALL) } else { (ChildQuery::Listed(list), list.len()) };
            (source.filters(from, to, stream.origin(), query), tag)
        })
    }

    /// So many `blocks`, fetched by topic, held so many `logs` of other contracts.
    pub fn note_noise(&self, logs: usize, blocks: u64) {
        let (logs, blocks) = (logs as f64, blocks as f64);
        self.noise.update(|noise| noise + (logs - noise * blocks) / blocks.max(SAMPLE_BLOCKS));
    }
}
