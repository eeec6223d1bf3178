//! Gets a stream the logs that it wants.
//!
//! The `fetcher` decides which blocks to fetch, and offers them to the stream. A `scan` fetches one long range as many
//! requests, whose widths the `planner` chooses.

mod context;
mod fetcher;
mod planner;
mod scan;

pub use context::{FetchContext, FetchSettings};
pub use fetcher::{Fetcher, HeadRequest};
pub use planner::Planner;
pub use scan::{ScannedRange, Selector, scan};
