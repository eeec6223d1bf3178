//! What the error messages about an ABI share.

use crate::error::{Code, Error};

/// A message lists no more names than this.
const MAX_LISTED: usize = 20;

pub fn invalid(message: impl Into<String>) -> Error {
    Code::InvalidAbi.error(message)
}

/// Joins names for an error message. Each is given once, and a long list is cut short.
pub fn listing(names: &mut dyn Iterator<Item = &str>) -> String {
    let mut shown = Vec::new();
    for name in names {
        if shown.len() == MAX_LISTED {
            shown.push("…");
            break;
        }
        if !shown.contains(&name) {
            shown.push(name);
        }
    }
    if shown.is_empty() { "none".into() } else { shown.join(", ") }
}
