//! What to fetch, and which contract and event each log belongs to.
//!
//! A [`Source`] knows no names, and belongs to a stream. [`Contracts`] adds the names, and belongs to a generation.

mod children;
mod contracts;
mod digest;
mod emit;
mod entry;
mod filters;
mod index;
mod part;
mod selection;
mod wanted;

pub use children::{Child, ChildQuery, Children, Scope};
pub use contracts::{Contracts, Route, Routed};
pub use emit::emit_raw;
pub use part::Include;
pub use wanted::Source;

use crate::error::{Code, Error};

fn invalid(message: impl Into<String>) -> Error {
    Code::InvalidProcessor.error(message)
}

/// Ascending, each item once. A heap sort, since its code is a fraction of the standard sort's for each type.
fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    if !items.is_sorted() {
        items = std::collections::BinaryHeap::from(items).into_sorted_vec();
    }
    items.dedup();
    items
}
