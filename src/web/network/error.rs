//! What `fetch` and `WebSocket` throw, as the core sees it.

use crate::rpc::TransportError;
use wasm_bindgen::prelude::*;

/// The error for a request that got no answer.
pub fn unreachable(thrown: JsValue) -> TransportError {
    let message = thrown.dyn_ref::<js_sys::Error>().map(|error| error.message().into());
    TransportError::Unreachable(message.unwrap_or_default())
}
