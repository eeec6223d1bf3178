//! All the endpoints of one indexer, and which of them a request tries next.

mod attempts;
mod lag;
mod upstreams;

pub use attempts::Failover;
pub use upstreams::Upstreams;
