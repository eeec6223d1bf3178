use super::{Integer, describe, is_undefined};
use crate::error::{Code, Error, Result};
use serde_json::Value;

/// An options object from the app. An option that is `undefined` or `null` counts as absent.
#[derive(Clone, Copy)]
pub struct Options<'a> {
    value: Option<&'a Value>,
    code: Code,
}

impl<'a> Options<'a> {
    /// For an object whose keys something else checks.
    pub fn of(value: Option<&'a Value>, code: Code) -> Self {
        Self { value: value.filter(|value| !value.is_null() && !is_undefined(value)), code }
    }

    /// Refuses any key but `known`. `what` names the object.
    pub fn only(self, what: &str, known: &[&str]) -> Result<Self> {
        let Some(value) = self.value else { return Ok(self) };
        let Some(members) = value.as_object() else {
            return Err(self.code.error(format!("{what} must be an object, not {}.", describe(value))));
        };
        match members.keys().find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(self.code.error(format!("{what} has no `{key}`. It takes {}.", known.join(", ")))),
            None => Ok(self),
        }
    }

    /// As it was given, `undefined` included.
    pub fn raw(&self, key: &str) -> Option<&'a Value> {
        self.value?.get(key)
    }

    pub fn get(&self, key: &str) -> Option<&'a Value> {
        self.raw(key).filter(|value| !value.is_null() && !is_undefined(value))
    }

    /// `expected` says what `read` takes.
    pub fn read<T>(&self, key: &str, expected: &str, read: impl FnOnce(&'a Value) -> Option<T>) -> Result<Option<T>> {
        self.get(key).map(|value| read(value).ok_or_else(|| self.wrong(key, expected))).transpose()
    }

    pub fn count(&self, key: &str) -> Result<Option<u64>> {
        self.read(key, "a whole number, zero or more", Integer::count_of)
    }

    /// The index of its value in `choices`.
    pub fn choice(&self, key: &str, choices: &[&str]) -> Result<Option<usize>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        let index = choices.iter().position(|choice| value == choice);
        index.map(Some).ok_or_else(|| self.wrong(key, &format!("'{}'", choices.join("' or '"))))
    }

    pub fn wrong(&self, key: &str, expected: &str) -> Error {
        let given = self.raw(key).map_or("absent".into(), describe);
        self.code.error(format!("`{key}` must be {expected}, but is {given}."))
    }
}
