//! Decoders and encoders, prepared once from an ABI in any of its forms.

mod decode;
mod encode;
mod event;
mod function;
mod item;
mod signature;
mod types;

use crate::error::{Code, Error};

pub use event::{Event, EventParam};
pub use function::{Function, Overloads, revert_reason};

fn invalid(message: impl Into<String>) -> Error {
    Code::InvalidAbi.error(message)
}

/// Names for an error message, each once, cut short.
pub(crate) fn listing(names: &mut dyn Iterator<Item = &str>) -> String {
    const MOST: usize = 20;
    let mut shown = Vec::new();
    for name in names {
        if shown.len() == MOST {
            shown.push("…");
            break;
        }
        if !shown.contains(&name) {
            shown.push(name);
        }
    }
    if shown.is_empty() { "none".into() } else { shown.join(", ") }
}
