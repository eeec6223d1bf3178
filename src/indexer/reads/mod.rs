//! Answers a tab's reads of rows and events, and its calls of `synced`.

mod evaluate;
mod events;
mod queue;
mod request;
mod rows;
mod synced;

pub use events::{EventReads, RenderedPage};
pub use request::ReadRequest;
pub use rows::RowReads;
pub use synced::SyncWaiter;
