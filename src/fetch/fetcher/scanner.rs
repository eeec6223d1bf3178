//! Starts the scans of one stream, and chooses their filters.
//!
//! The choice is about a factory's children. A request can list them all, or it can name only their topics and so get
//! the like logs of every other contract too. Those unwanted logs are called noise here.

use crate::error::Result;
use crate::fetch::context::FetchContext;
use crate::fetch::planner::Planner;
use crate::fetch::scan::{ScannedRange, Selector, scan};
use crate::rpc::Audit;
use crate::source::{Child, ChildQuery};
use crate::stream::{RequestedChildren, Stream};
use futures::stream::LocalBoxStream;
use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

/// Up to this many children fit one request on nearly every node, so they are always listed.
const ALWAYS_LISTED: usize = 500;
/// Sending this many addresses, with their share of the requests, costs about as much as receiving one log.
const ADDRESSES_A_LOG: f64 = 5.0;
/// Noise is averaged over at least this many blocks, so that one busy block does not decide.
const NOISE_SAMPLE_BLOCKS: f64 = 32.0;
/// No node makes a request split for so few addresses.
const FEW_ADDRESSES: usize = 10;

type Scan = LocalBoxStream<'static, Result<ScannedRange>>;

pub struct Scanner {
    context: Rc<FetchContext>,
    stream: Rc<Stream>,
    audit: Rc<Audit>,
    planner: Rc<Planner>,
    /// Plans for children that were not known yet when their range was fetched. Their logs have another density.
    children_planner: Rc<Planner>,
    noise_a_block: Rc<Cell<f64>>,
}

impl Scanner {
    pub fn new(context: Rc<FetchContext>, stream: Rc<Stream>, audit: Rc<Audit>) -> Self {
        let (planner, children_planner, noise_a_block) = Default::default();
        Self { context, stream, audit, planner, children_planner, noise_a_block }
    }

    /// All that the stream's source wants of `blocks`. Each range's tag is how many children its requests covered.
    pub fn scan(&self, blocks: Range<u64>, split: Option<u64>) -> Scan {
        self.start(&self.planner, blocks, split, self.selector())
    }

    /// Only the logs of these children.
    pub fn scan_children(&self, blocks: Range<u64>, children: Vec<Child>) -> Scan {
        let (source, origin) = (self.stream.source().clone(), self.stream.origin());
        let selector = Rc::new(move |from, to| (source.child_filters(from, to, origin, &children), 0));
        self.start(&self.children_planner, blocks, None, selector)
    }

    /// From now on the ordinary scans take in the new children, so they must plan for those children's logs.
    pub fn adopt_density_of_children(&self) {
        self.planner.take_density_of(&self.children_planner);
    }

    /// So many `blocks`, fetched by topic, held so many `logs` of other contracts.
    pub fn note_noise(&self, logs: usize, blocks: u64) {
        let (logs, blocks) = (logs as f64, blocks as f64);
        self.noise_a_block.update(|noise| noise + (logs - noise * blocks) / blocks.max(NOISE_SAMPLE_BLOCKS));
    }

    /// Whether all the logs of this block are sure to come in one answer.
    pub fn needs_one_request(&self, block: u64) -> bool {
        let (filters, _) = self.selector()(block, block);
        !self.stream.source().has_factories() && matches!(&filters[..], [only] if only.addresses.len() <= FEW_ADDRESSES)
    }

    fn start(&self, planner: &Rc<Planner>, blocks: Range<u64>, split: Option<u64>, selector: Selector) -> Scan {
        let (pool, audit) = (self.context.pool.clone(), self.audit.clone());
        scan(pool, planner.clone(), audit, blocks.start, blocks.end - 1, split, selector)
    }

    fn selector(&self) -> Selector {
        let (stream, noise_a_block) = (self.stream.clone(), self.noise_a_block.clone());
        Rc::new(move |from, to| {
            let (source, children) = (stream.source(), stream.children());
            let list = children.list();
            let noise = noise_a_block.get() * (to - from + 1) as f64;
            let list_costs_more = list.len() > ALWAYS_LISTED && noise * ADDRESSES_A_LOG <= list.len() as f64;
            let (query, children_covered) = if list_costs_more && source.can_fetch_children_by_topic() {
                (ChildQuery::ByTopic, RequestedChildren::ALL)
            } else {
                (ChildQuery::Listed(list), list.len())
            };
            (source.filters(from, to, stream.origin(), query), children_covered)
        })
    }
}
