//! Reads a processor's `contracts`, and links factories to their children.

use super::part::{Argument, Emitters, Include, Part, Rule, Rules, Span, Start};
use super::selection::{self, Selection, members, one_or_many, unfiltered};
use super::{digest, invalid, sorted};
use crate::abi::{Event, listing};
use crate::chain::Filter;
use crate::error::{Code, Error, Result};
use crate::value::{Integer, address_of, describe, is_undefined};
use serde_json::Value;
use std::rc::Rc;

/// One member of `contracts`.
#[derive(Debug)]
pub struct Entry {
    pub name: String,
    /// All that the ABI has.
    pub events: Vec<Rc<Event>>,
    pub selection: Selection,
    pub part: Part,
}

/// The entries by name, and the rules of their factories.
pub fn parse_all(contracts: &Value) -> Result<(Vec<Entry>, Rules)> {
    let given = members(contracts).filter(|given| !given.is_empty());
    let given = given.ok_or_else(|| expected("an object with at least one contract", contracts).at("contracts"))?;
    let (mut entries, mut factories) = (Vec::new(), Vec::new());
    for name in sorted(given.keys().collect()) {
        entries.push(Entry::parse(name, &given[name])?);
        factories.push(given[name].get("address").filter(|address| members(address).is_some()));
    }
    let rules = link(&mut entries, factories)?;
    Ok((entries, rules))
}

/// The entry and the places of the events that `contract.Event` means.
pub fn find(entries: &[Entry], label: &str) -> Result<(usize, Vec<usize>)> {
    let dot = label.rfind('.').ok_or_else(|| expected("'contract.Event'", &label.into()))?;
    let (contract, event) = (&label[..dot], &label[dot + 1..]);
    let entry = entries.binary_search_by(|entry| entry.name.as_str().cmp(contract)).map_err(|_| {
        let known = listing(&mut entries.iter().map(|entry| entry.name.as_str()));
        invalid(format!("there is no contract {contract}: use one of {known}"))
    })?;
    Ok((entry, selection::named(&entries[entry].events, event)?))
}

impl Entry {
    fn parse(name: &str, given: &Value) -> Result<Self> {
        let place = format!("contracts.{name}");
        let at = |key: &'static str| {
            let place = &place;
            move |error: Error| error.at(&format!("{place}.{key}"))
        };
        check_keys(given, &["abi", "address", "startBlock", "endBlock", "events", "include"])
            .map_err(|error| error.at(&place))?;
        let option = |key| given.get(key).filter(|value| !is_undefined(value));

        let events = events(option("abi")).map_err(at("abi"))?;
        let emitters = emitters(given.get("address")).map_err(at("address"))?;
        let start = start(option("startBlock")).map_err(at("startBlock"))?;
        let end = option("endBlock").map(|end| end_after(start, end)).transpose().map_err(at("endBlock"))?;
        let include = include(option("include").map_or(&[], one_or_many)).map_err(at("include"))?;
        let selection = selection::parse(&events, option("events"), &format!("{place}.events"))?;

        let (mut patterns, mut unwanted) = (Vec::new(), Vec::new());
        for (event, selected) in events.iter().zip(&selection) {
            if selected.is_some() {
                check_distinct(event, &events).map_err(at("abi"))?;
            }
            patterns.extend(selected.iter().flatten().cloned());
            unwanted.extend(event.selector().filter(|_| selected.as_deref() != Some(&[unfiltered(event)])));
        }
        if given.get("address").is_none() && option("events").is_none() && patterns.contains(&Filter::default()) {
            let cause = "an anonymous event at any address means every log of the chain";
            return Err(invalid(format!("{cause}: give an `address`, or name the wanted `events`")).at(&place));
        }
        let part = Part { emitters, span: Span { start, end }, include, patterns, unwanted: sorted(unwanted) };
        Ok(Self { name: name.into(), events, selection, part })
    }

    /// How this entry's event announces children in the argument `arg`. The entry's filters on that event apply.
    fn rule(&self, variants: &[usize], arg: &Value) -> Result<Rule> {
        let event = &self.events[variants[0]];
        if variants.len() > 1 {
            return Err(invalid(format!("the factory's ABI has {} twice: keep one", event.signature())));
        }
        let key = arg.as_str().map_or_else(|| describe(arg), String::from);
        let param = event.param(&key).map(|param| &event.params()[param]);
        let Some(param) = param.filter(|param| param.ty == "address") else {
            let cause = param.map_or("no argument".into(), |param| format!("a {}, not an address,", param.ty));
            let addresses = event.params().iter().filter(|param| param.ty == "address" && !param.name.is_empty());
            let addresses = listing(&mut addresses.map(|param| param.name.as_str()));
            let cure = format!("give an address argument ({addresses}), by name or position");
            return Err(invalid(format!("`arg` {key} is {cause} in {}: {cure}", event.signature())));
        };
        let patterns = self.selection[variants[0]].clone().unwrap_or_else(|| vec![unfiltered(event)]);
        let mut creation = Part { patterns, include: Include::default(), ..self.part.clone() };
        if creation.patterns == [unfiltered(event)] {
            creation.unwanted.retain(|selector| Some(*selector) != event.selector());
        }
        Ok(Rule {
            creation,
            topic_count: event.topic_count(),
            min_data_len: event.min_data_len(),
            argument: param.topic.map_or(Argument::Data(param.offset), Argument::Topic),
        })
    }
}

/// Gives each entry that has a factory its rule. A rule's id covers its factory's emitters, so parents go first.
fn link(entries: &mut [Entry], mut factories: Vec<Option<&Value>>) -> Result<Rules> {
    let mut rules = Vec::new();
    for first in 0..entries.len() {
        let mut path = vec![first];
        while let Some(&child) = path.last() {
            let Some(factory) = factories[child] else {
                path.pop();
                continue;
            };
            let place = format!("contracts.{}.address", entries[child].name);
            let (Some(label), Some(arg)) = (factory["factory"].as_str(), factory.get("arg")) else {
                return Err(expected("{ factory: 'contract.Event', arg: 'name' }", factory).at(&place));
            };
            let (parent, variants) = find(entries, label).map_err(|error| error.at(&format!("{place}.factory")))?;
            if let Some(start) = path.iter().position(|entry| *entry == parent) {
                let cycle = listing(&mut path[start..].iter().map(|entry| entries[*entry].name.as_str()));
                return Err(invalid(format!("factories form a cycle ({cycle}): give one an address")).at(&place));
            }
            if factories[parent].is_some() {
                path.push(parent);
                continue;
            }
            let rule = entries[parent].rule(&variants, arg).map_err(|error| error.at(&place))?;
            let id = digest::of_rule(&rule);
            entries[parent].part.unwanted.clone_from(&rule.creation.unwanted);
            entries[child].part.emitters = Emitters::Children(id);
            factories[child] = None;
            rules.push((id, rule));
        }
    }
    Ok(rules)
}

fn expected(what: &str, given: &Value) -> Error {
    invalid(format!("expected {what}, not {}", describe(given)))
}

fn check_keys(given: &Value, known: &[&str]) -> Result<()> {
    let members = members(given).ok_or_else(|| expected("an object", given))?;
    match members.keys().find(|key| !known.contains(&key.as_str())) {
        Some(key) => Err(invalid(format!("unknown key `{key}`: the keys are {}", known.join(", ")))),
        None => Ok(()),
    }
}

fn events(abi: Option<&Value>) -> Result<Vec<Rc<Event>>> {
    let events = Event::all_of(abi.ok_or_else(|| invalid("missing: give the contract's ABI"))?)?;
    if events.is_empty() {
        return Err(Code::InvalidAbi.error("it has no events: for a proxy, give the ABI of its implementation"));
    }
    Ok(events.into_iter().map(Rc::new).collect())
}

fn check_distinct(event: &Event, all: &[Rc<Event>]) -> Result<()> {
    let alike = |other: &&Rc<Event>| (other.selector(), other.topic_count()) == (event.selector(), event.topic_count());
    if event.selector().is_some() && all.iter().filter(alike).count() > 1 {
        let cause = "twice with different arguments indexed, and a log cannot tell which it is";
        return Err(Code::InvalidAbi.error(format!("it has {} {cause}: keep one", event.signature())));
    }
    Ok(())
}

/// A factory's children are none until [`link`] has run.
fn emitters(address: Option<&Value>) -> Result<Emitters> {
    let Some(address) = address else { return Ok(Emitters::Any) };
    if is_undefined(address) {
        return Err(invalid("it is undefined: wait until it is known, or leave the key out to mean any address"));
    }
    if members(address).is_some() {
        check_keys(address, &["factory", "arg"])?;
        return Ok(Emitters::Listed(Rc::new([])));
    }
    let parse = |value| address_of(value).ok_or_else(|| expected("an address (0x and 40 hex digits)", value));
    Ok(Emitters::Listed(sorted(one_or_many(address).iter().map(parse).collect::<Result<_>>()?).into()))
}

fn count(value: &Value) -> Result<u64> {
    Integer::count_of(value).ok_or_else(|| expected("a whole number or bigint from 0 to 2^53 - 2", value))
}

fn start(given: Option<&Value>) -> Result<Start> {
    let given = given.ok_or_else(|| invalid("missing: give the block of the deployment, or { behindHead: n }"))?;
    if members(given).is_none() {
        return count(given).map(Start::Block);
    }
    check_keys(given, &["behindHead"])?;
    count(given.get("behindHead").unwrap_or(given)).map(Start::BehindHead)
}

fn end_after(start: Start, given: &Value) -> Result<u64> {
    match (start, count(given)?) {
        (Start::Block(start), end) if end < start => {
            Err(invalid(format!("{end} is before startBlock {start}: raise it, or leave it out")))
        }
        (_, end) => Ok(end),
    }
}

fn include(names: &[Value]) -> Result<Include> {
    let mut include = Include::default();
    for name in names {
        match name.as_str() {
            Some("timestamp") => include.timestamp = true,
            Some("transaction") => include.transaction = true,
            _ => return Err(expected("'timestamp' or 'transaction'", name)),
        }
    }
    Ok(include)
}
