//! Finds the events and functions in an ABI, whatever its form.

use super::types::{Param, Type, check_limits};
use super::{invalid, signature};
use crate::error::Result;
use crate::value::{describe, is_undefined};
use serde_json::Value;

#[derive(Default)]
pub struct Item {
    pub name: String,
    pub inputs: Vec<Param>,
    pub outputs: Vec<Param>,
    pub anonymous: bool,
}

/// Only wanted items are read, so that a type unknown here does no harm in any other.
#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    Events,
    Functions(&'a str),
}

impl Wanted<'_> {
    pub fn takes(self, kind: &str, name: &str) -> bool {
        match self {
            Self::Events => kind == "event",
            Self::Functions(wanted) => kind == "function" && name == wanted,
        }
    }
}

/// Where artifacts, compiler metadata, explorers and JSON modules keep an ABI.
const WRAPPERS: [&str; 4] = ["abi", "output", "result", "default"];

pub fn items(abi: &Value, wanted: Wanted) -> Result<Vec<Item>> {
    let entries = match abi {
        Value::Array(entries) => entries.as_slice(),
        Value::String(text) => {
            let text = text.trim_start_matches('\u{feff}').trim_start();
            if text.is_empty() {
                return Err(not_an_abi(abi));
            }
            if text.starts_with(['[', '{', '"']) {
                let parsed = serde_json::from_slice(text.as_bytes())
                    .map_err(|error| invalid(format!("not valid JSON: {error}")))?;
                return items(&parsed, wanted);
            }
            std::slice::from_ref(abi)
        }
        _ => match WRAPPERS.iter().find_map(|key| abi.get(key)) {
            Some(inner) => return items(inner, wanted),
            None if abi.get("type").is_some() => std::slice::from_ref(abi),
            None => return Err(not_an_abi(abi)),
        },
    };
    let texts: Vec<&str> = entries.iter().filter_map(Value::as_str).collect();
    let mut found = signature::items(&texts, wanted)?;
    for entry in entries.iter().filter(|entry| !entry.is_string()) {
        let text = |key| entry.get(key).and_then(Value::as_str);
        let (kind, name) = match (text("type"), text("name")) {
            (None, None) => return Err(not_an_abi(entry)),
            (kind, name) => (kind.unwrap_or("function"), name.unwrap_or("")),
        };
        if !["event", "function", "error", "constructor", "fallback", "receive"].contains(&kind) {
            return Err(not_an_abi(entry));
        }
        if wanted.takes(kind, name) {
            if !signature::is_identifier(name) {
                return Err(invalid(format!("{} needs a `name` that is a Solidity identifier", describe(entry))));
            }
            found.push(item(entry, name).map_err(|error| error.at(&format!("{kind} {name}")))?);
        }
    }
    Ok(found)
}

fn not_an_abi(value: &Value) -> crate::error::Error {
    invalid(format!(
        "{} is no ABI or part of one: give a JSON ABI, an artifact that has `abi`, or human-readable signatures",
        describe(value)
    ))
}

fn item(entry: &Value, name: &str) -> Result<Item> {
    Ok(Item {
        name: name.into(),
        inputs: params(entry, "inputs", 0)?,
        outputs: params(entry, "outputs", 0)?,
        anonymous: flag(entry, "anonymous")?,
    })
}

fn member<'a>(owner: &'a Value, key: &str) -> Option<&'a Value> {
    owner.get(key).filter(|value| !value.is_null() && !is_undefined(value))
}

fn flag(owner: &Value, key: &str) -> Result<bool> {
    let Some(value) = member(owner, key) else { return Ok(false) };
    value.as_bool().ok_or_else(|| invalid(format!("`{key}` must be true or false, not {}", describe(value))))
}

fn params(owner: &Value, key: &str, depth: usize) -> Result<Vec<Param>> {
    let Some(list) = member(owner, key) else { return Ok(Vec::new()) };
    let list = list.as_array().ok_or_else(|| invalid(format!("`{key}` must be a list, not {}", describe(list))))?;
    check_limits(depth, list.len())?;
    let mut found = Vec::new();
    for param in list {
        let text = |key| param.get(key).and_then(Value::as_str);
        let spelled = text("type").ok_or_else(|| invalid(format!("{} needs a `type`", describe(param))))?;
        let tuple = match spelled.split('[').next() {
            Some("tuple") => Some(Type::tuple(params(param, "components", depth + 1)?)?),
            _ => None,
        };
        let ty = signature::type_of(spelled, tuple)?;
        found.push(Param { name: text("name").unwrap_or("").into(), ty, indexed: flag(param, "indexed")? });
    }
    Ok(found)
}
