//! Queries over the events of a timeline. No events are stored: each query decodes and tests the logs that it reads.

mod filter;
mod paging;
mod query;

pub use filter::Scratch;
pub use paging::{EventPage, Paging};
pub use query::EventQuery;
