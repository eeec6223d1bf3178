//! `db.X.watch`: live queries, each computed once for all tabs that ask the same.
//!
//! Each subscription is a [`WatchFeed`], which names one of the [`LiveQueries`]. A live query keeps its first rows up
//! to date from the rows that each commit changes, and so rarely has to read the state again.

mod feed;
mod leading_rows;
mod queries;
mod query;

pub use feed::WatchFeed;
pub use queries::{LiveId, LiveQueries};
pub use query::RefreshJob;
