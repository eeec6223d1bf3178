//! What a tab and the worker say to each other. `src/js/protocol.ts` is generated from these types.
//!
//! A session is one `connect`. The tab sends one request at a time as JSON text, and the worker takes them in order.
//! A line break and *bulk* may follow it: megabytes of a node's JSON, which is then neither escaped nor parsed twice.
//! The worker sends frames: JSON arrays of messages that belong to one task in the tab. Values are tagged JSON, as
//! [`crate::value`] describes.

mod parse;
mod report;
mod request;
mod shared;

pub use report::*;
pub use request::*;

/// Raised whenever a tab and a worker of different releases would misunderstand each other.
pub const PROTOCOL_VERSION: u32 = 1;

/// How many items a subscription may be sent before the tab returns credit for them.
pub const CREDIT_WINDOW: u32 = 32;
