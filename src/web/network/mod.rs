//! `fetch` and `WebSocket`, from `globalThis` alone: this also runs in Node.

mod http;
mod socket;

use crate::rpc::{Network, Transport, TransportError};
use crate::runtime::{Pending, Signal};
use std::rc::Rc;
use wasm_bindgen::{JsCast, JsValue};

pub struct WebNetwork;

impl Network for WebNetwork {
    fn connect(&self, url: &str, headers: &[(String, String)], new_head: Signal) -> Rc<dyn Transport> {
        if url.starts_with(['w', 'W']) {
            socket::Socket::new(url, new_head)
        } else {
            Rc::new(http::Http::new(url, headers))
        }
    }

    fn download(&self, url: &str) -> Pending<Result<Vec<u8>, TransportError>> {
        Box::pin(http::download(url.into()))
    }
}

fn unreachable(thrown: JsValue) -> TransportError {
    TransportError::Unreachable(
        thrown.dyn_ref::<js_sys::Error>().map(|error| error.message().into()).unwrap_or_default(),
    )
}
