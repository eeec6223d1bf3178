//! Which logs a stream wants, and how to ask a node for them.

use super::children::{Child, ChildQuery, Children, Scope};
use super::index::Index;
use super::part::{Emitters, Include, Part, Rule, Rules, Span, Start};
use super::{digest, filters, sorted};
use crate::chain::{Address, B256, Block, Filter, Log};

/// Two with the same digest are interchangeable.
#[derive(Clone, Debug)]
pub struct Source {
    digest: String,
    /// The ranges that bound the stream.
    spans: Vec<Span>,
    wanted: Matcher,
    /// For each wanted part, its patterns as a node is asked for them.
    requests: Vec<Vec<Filter>>,
    /// Sorted. A rule's number is its place here.
    rule_ids: Vec<B256>,
    rules: Vec<Rule>,
    /// A part for each rule.
    creations: Matcher,
}

#[derive(Clone, Debug)]
struct Matcher {
    parts: Vec<Part>,
    /// Places of a part, and of a pattern in it.
    patterns: Vec<(usize, usize)>,
    index: Index,
}

impl Matcher {
    fn new(parts: Vec<Part>, rule_ids: &[B256]) -> Self {
        let (mut patterns, mut groups) = (Vec::new(), Vec::new());
        for (place, part) in parts.iter().enumerate() {
            let mut table = Vec::new();
            for (position, pattern) in part.patterns.iter().enumerate() {
                match &pattern.topics[0][..] {
                    [] => table.push((None, patterns.len())),
                    any_of => table.extend(any_of.iter().map(|topic| (Some(*topic), patterns.len()))),
                }
                patterns.push((place, position));
            }
            groups.push((&part.emitters, table));
        }
        Self { index: Index::new(rule_ids, groups), parts, patterns }
    }

    /// Gives the place of each part that matches, perhaps more than once.
    fn visit(&self, block: u64, log: &Log, origin: u64, children: &[&Children], mut found: impl FnMut(usize)) {
        self.index.visit(block, log, children, &mut |pattern| {
            let (place, position) = self.patterns[pattern];
            let part = &self.parts[place];
            if part.span.contains(block, origin) && part.patterns[position].matches(log) {
                found(place);
            }
        });
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Source {
    pub(super) fn new(chain_id: u64, mut parts: Vec<Part>, rules: Rules) -> Self {
        let rule_ids = sorted(rules.iter().map(|(id, _)| *id).collect());
        let by_id = |id: &B256| rules.iter().find(|(own, _)| own == id).map(|(_, rule)| rule.clone());
        let rules: Vec<Rule> = rule_ids.iter().filter_map(by_id).collect();
        let creations: Vec<Part> = rules.iter().map(|rule| rule.creation.clone()).collect();
        parts.extend(creations.iter().cloned());

        let declared = parts.iter().map(|part| part.span).collect();
        parts.retain(|part| !part.is_empty());
        // A source that selects nothing still needs a range to cover.
        let spans: Vec<Span> = if parts.is_empty() { declared } else { parts.iter().map(|part| part.span).collect() };
        Self {
            digest: digest::of_source(chain_id, &parts, &rule_ids, &spans),
            spans,
            requests: parts.iter().map(|part| filters::merge_to_few(part.patterns.clone())).collect(),
            wanted: Matcher::new(parts, &rule_ids),
            creations: Matcher::new(creations, &rule_ids),
            rule_ids,
            rules,
        }
    }

    pub(super) fn rule_ids(&self) -> &[B256] {
        &self.rule_ids
    }

    /// 32 hex digits that depend on what is stored, and on nothing else.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Whether some start counts from the origin: the head when the stream began.
    pub fn needs_origin(&self) -> bool {
        self.spans.iter().any(|span| matches!(span.start, Start::BehindHead(_)))
    }

    /// The lowest block wanted.
    pub fn start(&self, origin: u64) -> u64 {
        // No child is older than its factory, so the stream need not reach further back for one.
        let roots = self.wanted.parts.iter().filter(|part| !matches!(part.emitters, Emitters::Children(_)));
        let lowest = roots.map(|part| part.span.start.resolve(origin)).min();
        lowest.or_else(|| self.spans.iter().map(|span| span.start.resolve(origin)).min()).unwrap_or(0)
    }

    /// The highest block wanted, if every contract has an end.
    pub fn end(&self) -> Option<u64> {
        self.spans.iter().try_fold(0, |highest, span| Some(span.end?.max(highest)))
    }

    pub fn has_factories(&self) -> bool {
        !self.rules.is_empty()
    }

    pub fn includes(&self) -> Include {
        self.wanted.parts.iter().fold(Include::default(), |all, part| all.union(part.include))
    }

    /// Few filters that cover `from..=to`. They may select more than is wanted, and there may be none.
    pub fn filters(&self, from: u64, to: u64, origin: u64, children: ChildQuery) -> Vec<Filter> {
        self.cover(from, to, origin, &|emitters| match (emitters, children) {
            (Emitters::Any, _) | (Emitters::Children(_), ChildQuery::ByTopic) => Some(Vec::new()),
            (Emitters::Listed(addresses), _) => Some(addresses.to_vec()),
            (Emitters::Children(rule), ChildQuery::Listed(children)) => self.addresses(rule, children, to),
        })
    }

    /// As [`Source::filters`], for the logs of these children only.
    pub fn child_filters(&self, from: u64, to: u64, origin: u64, children: &[Child]) -> Vec<Filter> {
        self.cover(from, to, origin, &|emitters| match emitters {
            Emitters::Children(rule) => self.addresses(rule, children, to),
            _ => None,
        })
    }

    /// False if [`ChildQuery::ByTopic`] would select every log of the chain.
    pub fn can_fetch_children_by_topic(&self) -> bool {
        let of_children = self.wanted.parts.iter().filter(|part| matches!(part.emitters, Emitters::Children(_)));
        of_children.flat_map(|part| &part.patterns).all(|pattern| *pattern != Filter::default())
    }

    /// None if the rule has no child yet at block `to`.
    fn addresses(&self, rule: &B256, children: &[Child], to: u64) -> Option<Vec<Address>> {
        let own = |child: &&Child| child.block <= to && self.rule_ids.get(child.rule as usize) == Some(rule);
        let addresses = sorted(children.iter().filter(own).map(|child| child.address).collect());
        (!addresses.is_empty()).then_some(addresses)
    }

    /// `addresses` gives None to leave a part out, and an empty list for any address.
    fn cover(
        &self,
        from: u64,
        to: u64,
        origin: u64,
        addresses: &dyn Fn(&Emitters) -> Option<Vec<Address>>,
    ) -> Vec<Filter> {
        let mut found = Vec::new();
        for (part, requests) in self.wanted.parts.iter().zip(&self.requests) {
            if part.span.overlaps(from, to, origin)
                && let Some(addresses) = addresses(&part.emitters)
            {
                let filter = |request: &Filter| Filter { addresses: addresses.clone(), topics: request.topics.clone() };
                found.extend(requests.iter().map(|request| (filter(request), &part.unwanted[..])));
            }
        }
        filters::pool(found)
    }

    /// The children that `blocks` announce, nested ones too, in block order. It leaves out those that `scope` has
    /// from the same block or an earlier one.
    pub fn discover(&self, blocks: &[Block], scope: Scope) -> Vec<Child> {
        let nested = self.rules.iter().any(|rule| matches!(rule.creation.emitters, Emitters::Children(_)));
        let mut found = Children::default();
        let mut announced = Vec::new();
        for block in blocks.iter().take_while(|_| self.has_factories()) {
            // A child counts from the start of its block, so it may have announced its own earlier in that block.
            loop {
                for log in &block.logs {
                    self.creations.visit(block.number, log, scope.origin, &[scope.children, &found], |rule| {
                        let child = |address| Child { rule: rule as u32, address, block: block.number };
                        announced.extend(self.rules[rule].child_in(log).map(child));
                    });
                }
                let before = found.list().len();
                for child in announced.drain(..) {
                    let has =
                        |all: &Children| all.created(child.rule, &child.address).is_some_and(|at| at <= child.block);
                    if !has(scope.children) && !has(&found) {
                        found.push(child);
                    }
                }
                if !nested || found.list().len() == before {
                    break;
                }
            }
        }
        found.list().to_vec()
    }

    /// None if the stream does not want the log; else what is stored with it. The number of topics plays no part, as
    /// it plays none in a node's answer: correcting `indexed` in an ABI needs no new stream.
    pub fn select(&self, block: u64, log: &Log, scope: Scope) -> Option<Include> {
        let mut include = None;
        self.wanted.visit(block, log, scope.origin, &[scope.children], |part| {
            include = Some(self.wanted.parts[part].include.union(include.unwrap_or_default()));
        });
        include
    }
}
