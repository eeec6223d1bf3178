//! Chooses between naming a factory's children in each request, and fetching their topics from every address.

use crate::fetch::{Planner, Selector};
use crate::source::ChildQuery;
use crate::stream::{Asked, Stream};
use std::cell::Cell;
use std::rc::Rc;

/// Up to this many, a list is one request on nearly every node.
const ALWAYS_LISTED: usize = 500;
/// Sending this many addresses, with their share of the requests, costs about as much as receiving one log.
const ADDRESSES_A_LOG: usize = 5;

#[derive(Default)]
pub struct Strategy {
    /// Topics proved too noisy, and are tried again once there are this many children.
    listed_until: Cell<usize>,
    /// For the logs of children that were not known when their range was asked for.
    pub planner: Rc<Planner>,
}

impl Strategy {
    pub fn selector(self: &Rc<Self>, stream: &Rc<Stream>) -> Selector {
        let (strategy, stream) = (self.clone(), stream.clone());
        Rc::new(move |from, to| {
            let (source, children) = (stream.source(), stream.children());
            let list = children.list();
            let by_topic =
                list.len() > ALWAYS_LISTED.max(strategy.listed_until.get()) && source.can_fetch_children_by_topic();
            let (query, tag) =
                if by_topic { (ChildQuery::ByTopic, Asked::ALL) } else { (ChildQuery::Listed(list), list.len()) };
            (source.filters(from, to, stream.origin(), query), tag)
        })
    }

    /// A batch that was fetched by topic held this many logs of other contracts.
    pub fn note_noise(&self, noise: usize, children: usize) {
        if noise > children / ADDRESSES_A_LOG {
            self.listed_until.set(children * 2);
        }
    }
}
