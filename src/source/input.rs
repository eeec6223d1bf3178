//! Checks on what the user wrote in `contracts`, and the errors for it.

use crate::error::{Code, Error, Result};
use crate::value::{describe, members, unknown_key};
use serde_json::Value;

pub fn invalid(message: impl Into<String>) -> Error {
    Code::InvalidProcessor.error(message)
}

pub fn expected(what: &str, given: &Value) -> Error {
    invalid(format!("expected {what}, not {}", describe(given)))
}

/// Fails unless `given` is an object that has only `known` keys.
pub fn check_keys(given: &Value, known: &[&str]) -> Result<()> {
    let members = members(given).ok_or_else(|| expected("an object", given))?;
    match unknown_key(members, known) {
        Some(key) => Err(invalid(format!("unknown key `{key}`: the keys are {}", known.join(", ")))),
        None => Ok(()),
    }
}
