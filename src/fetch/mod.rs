//! Gets a stream the logs that it wants.

mod planner;
mod scan;

pub use planner::Planner;
pub use scan::{Piece, Selector, scan};
