//! Subscriptions and the state-moved signal, with no I/O.

mod rows;
mod watch;

pub use rows::{BACKLOG_BYTES, RowFeed};
pub use watch::{LiveId, LiveQueries};
