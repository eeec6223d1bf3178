//! The only Rust that knows JavaScript: the platform beneath the core, and the host as a worker or Node calls it.

pub mod network;
pub mod processor;
pub mod runtime;
pub mod storage;
