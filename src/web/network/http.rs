//! JSON-RPC over `fetch`.

use super::body::Body;
use super::error::unreachable;
use crate::rpc::{Response, Transport, TransportError};
use crate::runtime::Pending;
use js_sys::{Date, Promise};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortController, Headers, RequestInit, Url};

#[wasm_bindgen]
extern "C" {
    fn fetch(url: &str, init: &RequestInit) -> Promise;
    #[wasm_bindgen(catch)]
    fn btoa(text: &str) -> Result<String, JsValue>;
    fn unescape(text: &str) -> String;
}

/// An HTTP endpoint: its URL and headers. If those are not valid, every request fails with the error kept here.
pub struct Http(Result<(String, Headers), TransportError>);

impl Http {
    pub fn new(url: &str, headers: &[(String, String)]) -> Self {
        let prepare = || {
            let (url, all_headers) = (Url::new(url)?, Headers::new()?);
            all_headers.set("content-type", "application/json")?;
            // `fetch` refuses a URL with credentials in it.
            let credentials = [url.username(), url.password()].join(":");
            if credentials != ":" {
                all_headers.set("authorization", &format!("Basic {}", btoa(&unescape(&credentials))?))?;
                url.set_username("");
                url.set_password("");
            }
            for (name, value) in headers {
                all_headers.set(name, value)?;
            }
            Ok((url.href(), all_headers))
        };
        // What was thrown is dropped, because it quotes the URL or the header, and either may hold a key.
        Self(prepare().map_err(|_: JsValue| TransportError::Unreachable("the URL or a header is not valid".into())))
    }
}

impl Transport for Http {
    fn send(&self, request: String) -> Pending<Result<Response, TransportError>> {
        let prepared = self.0.clone();
        Box::pin(async move {
            let (url, headers) = prepared?;
            let init = RequestInit::new();
            init.set_method("POST");
            init.set_headers(&headers);
            init.set_body(&request.into());
            let (response, body) = start(&url, &init).await.map_err(unreachable)?;
            Ok(Response {
                status: response.status(),
                retry_after_ms: retry_after_ms(&response),
                body: Vec::new(),
                rest: Some(Box::new(body)),
            })
        })
    }
}

/// The wait that a `Retry-After` header asks for, whether it gives seconds or a date.
fn retry_after_ms(response: &web_sys::Response) -> Option<f64> {
    let text = response.headers().get("retry-after").ok()??;
    let ms = match text.trim().parse::<u32>() {
        Ok(seconds) => f64::from(seconds) * 1000.0,
        Err(_) => Date::parse(&text) - Date::now(),
    };
    (ms > 0.0).then_some(ms)
}

/// Ends when the headers have come.
async fn start(url: &str, init: &RequestInit) -> Result<(web_sys::Response, Body), JsValue> {
    let controller = AbortController::new()?;
    init.set_signal(Some(&controller.signal()));
    let mut body = Body::new(controller);
    let response: web_sys::Response = JsFuture::from(fetch(url, init)).await?.unchecked_into();
    body.read_from(&response);
    Ok((response, body))
}
