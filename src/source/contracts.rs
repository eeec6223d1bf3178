//! Gives each log of a stream to the contracts and events that it belongs to.

use super::children::Scope;
use super::emit::{emit_event, event_names};
use super::entry::{self, Entry};
use super::index::Index;
use super::part::{Emitters, Include};
use super::{Source, invalid};
use crate::abi::{Event, listing};
use crate::chain::{Address, Block, Filter, Log};
use crate::error::Result;
use crate::value::{Names, Sink};
use serde_json::Value;
use std::rc::Rc;

/// A processor's `contracts`.
#[derive(Debug)]
pub struct Contracts {
    source: Rc<Source>,
    entries: Vec<Entry>,
    routes: Vec<Route>,
    index: Index,
}

/// One selected event of one contract.
#[derive(Clone, Debug)]
pub struct Route {
    pub contract: String,
    pub event: Rc<Event>,
    pub include: Include,
    pub(super) names: Names,
    /// The names of the event and of the contract.
    pub(super) labels: Names,
    entry: usize,
    patterns: Vec<Filter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Routed {
    Unmatched,
    /// Some route matches the log, and none decodes it.
    Undecodable,
    Decoded,
}

impl Route {
    /// Addresses and ranges play no part.
    pub fn same_as(&self, other: &Route) -> bool {
        (&self.contract, &self.event, &self.patterns, self.include)
            == (&other.contract, &other.event, &other.patterns, other.include)
    }
}

impl Contracts {
    pub fn parse(chain_id: u64, contracts: &Value) -> Result<Self> {
        let (entries, rules) = entry::parse_all(contracts)?;
        let source = Source::new(chain_id, entries.iter().map(|entry| entry.part.clone()).collect(), rules);
        let (mut routes, mut groups) = (Vec::new(), Vec::new());
        for (place, entry) in entries.iter().enumerate() {
            let include = entry.part.include;
            let names = event_names(include);
            let mut table = Vec::new();
            for (event, patterns) in entry.events.iter().zip(&entry.selection) {
                let Some(patterns) = patterns.clone() else { continue };
                table.push((event.selector(), routes.len()));
                let (contract, event, names) = (entry.name.clone(), event.clone(), names.clone());
                let labels = crate::value::names(&[event.name(), &contract]);
                routes.push(Route { contract, event, include, names, labels, entry: place, patterns });
            }
            groups.push((&entry.part.emitters, table));
        }
        let index = Index::new(source.rule_ids(), groups);
        Ok(Self { source: Rc::new(source), entries, routes, index })
    }

    pub fn source(&self) -> &Rc<Source> {
        &self.source
    }

    /// By contract name.
    pub fn routes(&self) -> &[Route] {
        &self.routes
    }

    /// The routes of `contract.Event` or `contract.Event(types)`: several only where they differ in topic count.
    pub fn find(&self, name: &str) -> Result<Vec<usize>> {
        let (place, variants) = entry::find(&self.entries, name)?;
        let entry = &self.entries[place];
        let signature = entry.events[variants[0]].signature();
        let own = || self.routes.iter().enumerate().filter(|(_, route)| route.entry == place);
        let found: Vec<usize> = own().filter(|(_, route)| route.event.signature() == signature).map(|r| r.0).collect();
        if found.is_empty() {
            let selected = listing(&mut own().map(|(_, route)| route.event.signature()));
            let cure = format!("add it to contracts.{}.events, which selects {selected}", entry.name);
            return Err(invalid(format!("{name} is not fetched: {cure}")));
        }
        Ok(found)
    }

    /// Appends the routes that match the log and decode it, in order of contract name.
    pub fn route(&self, block: u64, log: &Log, scope: Scope, out: &mut Vec<usize>) -> Routed {
        let start = out.len();
        let mut best = Routed::Unmatched;
        self.index.visit(block, log, &[scope.children], &mut |route| {
            let outcome = self.offer(&self.routes[route], block, log, scope.origin);
            best = best.max(outcome);
            if let (Routed::Decoded, Err(place)) = (outcome, out[start..].binary_search(&route)) {
                out.insert(start + place, route);
            }
        });
        best
    }

    fn offer(&self, route: &Route, block: u64, log: &Log, origin: u64) -> Routed {
        let entry = &self.entries[route.entry];
        if !entry.part.span.contains(block, origin) || !route.patterns.iter().any(|pattern| pattern.matches(log)) {
            return Routed::Unmatched;
        }
        if log.topics.len() != route.event.topic_count() {
            return if abi_is_wrong(entry, &route.event, log) { Routed::Undecodable } else { Routed::Unmatched };
        }
        if route.event.selector().is_some() {
            return if route.event.decodes(log) { Routed::Decoded } else { Routed::Undecodable };
        }
        // An anonymous event is known by ruling out the rest of the ABI, selected or not.
        let first = log.topics.first().copied();
        if first.is_some() && entry.events.iter().any(|event| event.selector() == first) {
            return Routed::Unmatched;
        }
        let mut candidates = entry.events.iter().filter(|event| event.selector().is_none() && event.decodes(log));
        match (candidates.next(), candidates.next()) {
            (Some(only), None) if Rc::ptr_eq(only, &route.event) => Routed::Decoded,
            (Some(_), None) => Routed::Unmatched,
            _ => Routed::Undecodable,
        }
    }

    /// The whole event, for a log that [`Contracts::route`] gave to this route.
    pub fn emit(&self, route: usize, block: &Block, log: &Log, sink: &mut dyn Sink) {
        emit_event(&self.routes[route], block, log, sink);
    }

    /// A contract that both name, and that has one address in place of another. A list that only grew or shrank has not.
    pub fn moved_from(&self, other: &Contracts) -> Option<&str> {
        let exceeds = |own: &[Address], other: &[Address]| own.iter().any(|item| other.binary_search(item).is_err());
        let moved = |entry: &&Entry| {
            let before = other.entries.iter().find(|before| before.name == entry.name);
            match (&entry.part.emitters, before.map(|before| &before.part.emitters)) {
                (Emitters::Listed(now), Some(Emitters::Listed(before))) => exceeds(now, before) && exceeds(before, now),
                _ => false,
            }
        };
        self.entries.iter().find(moved).map(|entry| entry.name.as_str())
    }
}

/// For a log that has the selector of `event` but another number of topics, and so other `indexed` parameters.
#[cold]
fn abi_is_wrong(entry: &Entry, event: &Event, log: &Log) -> bool {
    // Among all contracts that is expected: the `Transfer` of ERC-20 and that of ERC-721 differ in nothing else.
    let names_its_contracts = entry.part.emitters != Emitters::Any;
    let is_variant =
        |other: &Rc<Event>| other.selector() == event.selector() && other.topic_count() == log.topics.len();
    names_its_contracts && event.selector().is_some() && !entry.events.iter().any(is_variant)
}
