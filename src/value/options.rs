//! The one checker of the options objects that an app passes: their keys, and the value of each.

use super::input::{Integer, describe, is_undefined};
use crate::error::{Code, Error, Result};
use serde_json::{Map, Value};

/// The first key of an options object that is not one of `known`.
pub fn unknown_key<'a>(members: &'a Map<String, Value>, known: &[&str]) -> Option<&'a str> {
    members.keys().map(String::as_str).find(|key| !known.contains(key))
}

fn is_present(value: &&Value) -> bool {
    !value.is_null() && !is_undefined(value)
}

/// An options object from the app, and the code of the errors that are found in it.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    value: Option<&'a Value>,
    code: Code,
}

impl<'a> Options<'a> {
    /// `null` and `undefined` count as an empty object. Follow it with [`Self::only`] to check the keys.
    pub fn of(value: Option<&'a Value>, code: Code) -> Self {
        Self { value: value.filter(is_present), code }
    }

    /// Refuses any key but `known`. `what` names the object in the message.
    pub fn only(self, what: &str, known: &[&str]) -> Result<Self> {
        let Some(value) = self.value else { return Ok(self) };
        let Some(members) = value.as_object() else {
            return Err(self.code.error(format!("{what} must be an object, not {}.", describe(value))));
        };
        match unknown_key(members, known) {
            Some(key) => Err(self.code.error(format!("{what} has no `{key}`. It takes {}.", known.join(", ")))),
            None => Ok(self),
        }
    }

    /// An option as it was given, even if that is `undefined`.
    pub fn raw(&self, key: &str) -> Option<&'a Value> {
        self.value?.get(key)
    }

    /// An option, unless it is `undefined`. For options in which `null` is a mistake, or has a meaning.
    pub fn defined(&self, key: &str) -> Option<&'a Value> {
        self.raw(key).filter(|value| !is_undefined(value))
    }

    /// An option, unless it is `undefined` or `null`.
    pub fn get(&self, key: &str) -> Option<&'a Value> {
        self.raw(key).filter(is_present)
    }

    /// Converts an option with `read`. If that gives `None`, the error says that the option must be `expected`.
    pub fn read<T>(&self, key: &str, expected: &str, read: impl FnOnce(&'a Value) -> Option<T>) -> Result<Option<T>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        read(value).map(Some).ok_or_else(|| self.wrong(key, expected))
    }

    /// An option that is a block number or a count.
    pub fn count(&self, key: &str) -> Result<Option<u64>> {
        self.read(key, "a whole number, zero or more", Integer::count_of)
    }

    /// The index in `choices` of an option's value.
    pub fn choice(&self, key: &str, choices: &[&str]) -> Result<Option<usize>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        let index = choices.iter().position(|choice| value == choice);
        index.map(Some).ok_or_else(|| self.wrong(key, &format!("'{}'", choices.join("' or '"))))
    }

    /// The error for an option that is not what it must be.
    pub fn wrong(&self, key: &str, expected: &str) -> Error {
        let given = self.raw(key).map_or("absent".into(), describe);
        self.code.error(format!("`{key}` must be {expected}, but is {given}."))
    }
}
