//! Reads a contract's `events`: which are wanted, and with which indexed arguments.

use super::{filters, invalid, sorted};
use crate::abi::{Event, listing};
use crate::chain::Filter;
use crate::error::Result;
use crate::value::{describe, is_undefined, unescaped};
use serde_json::{Map, Value};
use std::rc::Rc;

const MAX_ALTERNATIVES: usize = 1000;

/// For each event of the ABI: None if it is not selected, else the patterns of which a log must match one.
pub type Selection = Vec<Option<Vec<Filter>>>;

/// The members of a plain object, which a tagged value is not.
pub fn members(value: &Value) -> Option<&Map<String, Value>> {
    value.as_object().filter(|_| ["$undefined", "$bigint", "$number"].iter().all(|tag| value.get(tag).is_none()))
}

pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

pub fn unfiltered(event: &Event) -> Filter {
    let mut pattern = Filter::default();
    pattern.topics[0].extend(event.selector());
    pattern
}

/// The places of the events that a name or a signature means. They have one signature, and differ in topic count.
pub fn named(events: &[Rc<Event>], label: &str) -> Result<Vec<usize>> {
    let label = Event::canonical_label(label);
    let is_meant = |place: &usize| events[*place].name() == label || events[*place].signature() == label;
    let places: Vec<usize> = (0..events.len()).filter(is_meant).collect();
    let Some(first) = places.first() else {
        let known = listing(&mut events.iter().map(|event| event.signature()));
        return Err(invalid(format!("the ABI has no event {label}: use one of {known}")));
    };
    if places.iter().any(|place| events[*place].signature() != events[*first].signature()) {
        let candidates = listing(&mut places.iter().map(|place| events[*place].signature()));
        return Err(invalid(format!("{label} is overloaded, so the name is ambiguous: use one of {candidates}")));
    }
    Ok(places)
}

pub fn parse(events: &[Rc<Event>], given: Option<&Value>, place: &str) -> Result<Selection> {
    let Some(given) = given else { return Ok(events.iter().map(|event| Some(vec![unfiltered(event)])).collect()) };
    let expected = || invalid(format!("expected an object such as {{ Transfer: true }}, not {}", describe(given)));
    let mut selection = vec![None; events.len()];
    for (label, choice) in members(given).ok_or_else(|| expected().at(place))? {
        let place = format!("{place}.{label}");
        let variants = named(events, label).map_err(|error| error.at(&place))?;
        if *choice == Value::Bool(false) {
            continue;
        }
        let alternatives = one_or_many(choice);
        if alternatives.len() > MAX_ALTERNATIVES {
            return Err(invalid("more than 1,000 filters: give an argument a list of values instead").at(&place));
        }
        for variant in &variants {
            selection[*variant].get_or_insert_with(Vec::new);
        }
        for (position, alternative) in alternatives.iter().enumerate() {
            let place = if choice.is_array() { format!("{place}[{position}]") } else { place.clone() };
            // A filter selects those variants of a signature that have its arguments in topics.
            let mut refusals = Vec::new();
            for variant in &variants {
                match pattern(&events[*variant], alternative, &place) {
                    Ok(pattern) => selection[*variant].get_or_insert_with(Vec::new).extend(pattern),
                    Err(error) => refusals.push(error),
                }
            }
            if refusals.len() == variants.len() {
                return Err(refusals.swap_remove(0));
            }
        }
    }
    Ok(selection.into_iter().map(|patterns| patterns.map(filters::merge)).collect())
}

/// None if an empty list of values leaves nothing to match.
fn pattern(event: &Event, filter: &Value, place: &str) -> Result<Option<Filter>> {
    let mut pattern = unfiltered(event);
    if *filter == Value::Bool(true) {
        return Ok(Some(pattern));
    }
    let expected = || invalid(format!("expected true, a filter or a list of filters, not {}", describe(filter)));
    let mut possible = true;
    for (key, values) in members(filter).ok_or_else(|| expected().at(place))? {
        let key = unescaped(key);
        let place = format!("{place}.{key}");
        let param = event.param(key);
        let Some((param, topic)) = param.and_then(|param| Some((param, event.params()[param].topic?))) else {
            let cause = if param.is_some() { "is not indexed in" } else { "is no argument of" };
            let indexed = event.params().iter().filter(|param| param.topic.is_some() && !param.name.is_empty());
            let indexed = listing(&mut indexed.map(|param| param.name.as_str()));
            let cure = format!("filter on an indexed argument ({indexed}), or in the handler");
            return Err(invalid(format!("{key} {cause} {}: {cure}", event.signature())).at(&place));
        };
        let topic_of = |value: &Value| match is_undefined(value) || value.is_null() {
            true => Err(invalid(format!("the value is {}: wait until it is known, or leave it out", describe(value)))),
            false => event.topic_of(param, value).map_err(|error| invalid(error.message)),
        };
        let topics: Result<Vec<_>> = one_or_many(values).iter().map(topic_of).collect();
        pattern.topics[topic] = sorted(topics.map_err(|error| error.at(&place))?);
        possible &= !pattern.topics[topic].is_empty();
    }
    Ok(possible.then_some(pattern))
}
