//! JSON-RPC on the endpoints that dapps really have.
//!
//! A call enters at the [`Pool`], whose `route` picks a `link` and fails over. The link batches and paces calls, `parse`
//! reads the answer as it arrives, and `refusal` says what a failure means. `health` and `limits` keep what was learned.

mod audit;
mod call;
mod confirm;
mod cuts;
mod decode;
mod endpoint;
mod exchange;
mod found;
mod get_logs;
mod headers;
mod health;
mod limits;
mod link;
mod method;
mod pace;
pub mod parse;
mod pool;
mod reads;
mod receipts;
mod redact;
pub mod refusal;
mod retention;
mod route;
mod transactions;
mod transport;

pub use audit::{Audit, Silence};
pub use decode::Receipt;
pub use endpoint::{Endpoint, EndpointInfo};
pub use found::{LogRange, RangeLogs};
pub use get_logs::LogsOutcome;
pub use limits::{FEWEST_OVER_CAP, RequestLimits};
pub use method::Method;
pub use parse::parse_logs;
pub use pool::Pool;
pub use transactions::TransactionPlace;
pub use transport::{Chunks, MAX_RESPONSE_BYTES, Network, Response, Transport, TransportError};

// TRANSITIONAL
pub use crate::chain::CallOutcome;
