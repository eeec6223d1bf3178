//! What diagnostics show of an endpoint.

use crate::error::Error;
use serde::Serialize;

/// What has been learned about an endpoint. A cap that it has not shown is null.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct EndpointInfo {
    /// Its name, as errors give it. The name never holds a key.
    pub label: String,
    /// How many requests it has been sent.
    pub requests: u64,
    /// How many requests for logs it may be sent at once.
    pub concurrency: u32,
    /// Its cap on the blocks in one request for logs.
    pub max_blocks: Option<u64>,
    /// Its cap on the logs in one answer.
    pub max_results: Option<u64>,
    /// Its cap on the addresses in one request for logs.
    pub max_addresses: Option<u64>,
    /// The block below which it is known to have no logs, or null.
    pub pruned_below: Option<u64>,
    /// Why it is failing, or null.
    pub error: Option<Error>,
}
