//! `fetch` and `WebSocket`, from `globalThis` alone: this also runs in Node.

mod body;
mod http;
mod socket;

use crate::rpc::{Network, Transport, TransportError};
use crate::runtime::{Pending, Signal};
use std::rc::Rc;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen]
extern "C" {
    /// Has the `download` of src/js/runtime.
    pub type Downloader;
    #[wasm_bindgen(method)]
    fn download(this: &Downloader, url: &str, sha256: Option<&str>, most: usize) -> js_sys::Promise;
}

pub struct WebNetwork(pub Downloader);

impl Network for WebNetwork {
    fn connect(&self, url: &str, headers: &[(String, String)], new_head: Signal) -> Rc<dyn Transport> {
        if url.starts_with(['w', 'W']) {
            socket::Socket::new(url, new_head)
        } else {
            Rc::new(http::Http::new(url, headers))
        }
    }

    fn download(&self, url: &str, sha256: Option<&str>, most: usize) -> Pending<Result<Vec<u8>, String>> {
        let downloading = JsFuture::from(self.0.download(url, sha256, most));
        Box::pin(async move {
            let bytes = downloading.await.map_err(|cause| cause.as_string().unwrap_or_default())?;
            Ok(bytes.unchecked_into::<js_sys::Uint8Array>().to_vec())
        })
    }
}

fn unreachable(thrown: JsValue) -> TransportError {
    TransportError::Unreachable(
        thrown.dyn_ref::<js_sys::Error>().map(|error| error.message().into()).unwrap_or_default(),
    )
}
