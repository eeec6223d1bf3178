//! Gets a stream the logs that it wants.

mod fetcher;
mod planner;
mod scan;

pub use fetcher::{Conditions, Fetcher, Surroundings, Ticket};
pub use planner::Planner;
pub use scan::{ScannedRange, Selector, scan};
