//! Subscriptions and the state-moved signal, with no I/O.

mod answer;
mod background;
mod events;
mod gate;
mod moved;
mod open_rows;
mod port;
mod queue;
mod registry;
mod round;
mod rows;
mod transaction;
mod watch;

pub use answer::{AsOf, array, page_members, row_page_members, too_large, within_limit};
pub use events::EventFeed;
pub use gate::Confirmations;
pub use port::{Outlet, Port};
pub use registry::{Asked, Facts, Feed, Hub, Latest};
pub use rows::{BACKLOG_BYTES, RowFeed};
pub use transaction::{Fate, TransactionWatch};
pub use watch::{LiveId, LiveQueries};
