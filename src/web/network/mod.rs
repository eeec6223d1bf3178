//! `fetch` and `WebSocket`, taken from `globalThis` alone, because this also runs in Node.

mod body;
mod error;
mod http;
mod socket;

use crate::rpc::{Network, Transport};
use crate::runtime::{Pending, Signal};
use std::rc::Rc;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen]
extern "C" {
    /// An object with the `download` of src/js/runtime/download.ts.
    pub type Downloader;
    #[wasm_bindgen(method)]
    fn download(this: &Downloader, url: &str, sha256: Option<&str>, max_bytes: usize) -> js_sys::Promise;
}

/// The core's [`Network`].
pub struct WebNetwork(pub Downloader);

impl Network for WebNetwork {
    fn connect(&self, url: &str, headers: &[(String, String)], new_head: Signal) -> Rc<dyn Transport> {
        // The core has checked that the scheme is http, https, ws or wss.
        let is_websocket = url.starts_with(['w', 'W']);
        if is_websocket { socket::Socket::new(url, new_head) } else { Rc::new(http::Http::new(url, headers)) }
    }

    fn download(&self, url: &str, sha256: Option<&str>, max_bytes: usize) -> Pending<Result<Vec<u8>, String>> {
        let downloading = JsFuture::from(self.0.download(url, sha256, max_bytes));
        Box::pin(async move {
            let bytes = downloading.await.map_err(|cause| cause.as_string().unwrap_or_default())?;
            Ok(bytes.unchecked_into::<js_sys::Uint8Array>().to_vec())
        })
    }
}
