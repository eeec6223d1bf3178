//! The text that is sent to an endpoint in one go.

use super::method::Method;
use std::ops::Range;

/// One request, or a JSON-RPC batch of several.
pub struct Payload {
    pub text: String,
    /// The ids of its requests, in order.
    pub ids: Range<u64>,
}

impl Payload {
    /// `requests` gives the method and the params of each.
    pub fn new(first_id: u64, requests: &mut dyn Iterator<Item = (Method, &str)>) -> Self {
        let mut texts = Vec::new();
        for ((method, params), id) in requests.zip(first_id..) {
            texts.push(format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{}","params":{params}}}"#, method.name()));
        }
        let text = texts.join(",");
        let is_batch = texts.len() > 1;
        Self { text: if is_batch { format!("[{text}]") } else { text }, ids: first_id..first_id + texts.len() as u64 }
    }

    pub fn request_count(&self) -> usize {
        (self.ids.end - self.ids.start) as usize
    }
}
