//! `db.X.subscribe`: the changes to the rows that match a query, block by block.
//!
//! A [`RowFeed`] waits until it can open. It then holds an `OpenRowFeed`, which passes the canonical fold's commits to
//! a [`RowQueue`] in the background. The queue makes the items.

mod feed;
mod open;
mod queue;

pub use feed::RowFeed;
pub use open::StateChange;
pub use queue::{BACKLOG_BYTES, RowQueue};
