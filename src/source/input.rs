//! Checks on what the user wrote in `contracts`, and the errors for it.

use crate::error::{Code, Error, Result};
use crate::value::describe;
use serde_json::{Map, Value};

pub fn invalid(message: impl Into<String>) -> Error {
    Code::InvalidProcessor.error(message)
}

pub fn expected(what: &str, given: &Value) -> Error {
    invalid(format!("expected {what}, not {}", describe(given)))
}

/// Fails unless `given` is an object that has only `known` keys.
pub fn check_keys(given: &Value, known: &[&str]) -> Result<()> {
    let members = members(given).ok_or_else(|| expected("an object", given))?;
    match members.keys().find(|key| !known.contains(&key.as_str())) {
        Some(key) => Err(invalid(format!("unknown key `{key}`: the keys are {}", known.join(", ")))),
        None => Ok(()),
    }
}

/// The members of a plain object, which a tagged value is not.
pub fn members(value: &Value) -> Option<&Map<String, Value>> {
    value.as_object().filter(|_| ["$undefined", "$bigint", "$number"].iter().all(|tag| value.get(tag).is_none()))
}

pub fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
