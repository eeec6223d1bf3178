use super::body::Body;
use super::unreachable;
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

pub struct Http(Result<(String, Headers), TransportError>);

impl Http {
    pub fn new(url: &str, headers: &[(String, String)]) -> Self {
        let prepare = || {
            let (url, all) = (Url::new(url)?, Headers::new()?);
            all.set("content-type", "application/json")?;
            // `fetch` refuses a URL with credentials in it.
            let credentials = [url.username(), url.password()].join(":");
            if credentials != ":" {
                all.set("authorization", &format!("Basic {}", btoa(&unescape(&credentials))?))?;
                url.set_username("");
                url.set_password("");
            }
            for (name, value) in headers {
                all.set(name, value)?;
            }
            Ok((url.href(), all))
        };
        // What was thrown would quote the URL or the header.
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
            let retry_after = response.headers().get("retry-after").ok().flatten();
            let retry_after_ms = retry_after.map(|text| match text.trim().parse::<u32>() {
                Ok(seconds) => f64::from(seconds) * 1000.0,
                Err(_) => Date::parse(&text) - Date::now(),
            });
            Ok(Response {
                status: response.status(),
                retry_after_ms: retry_after_ms.filter(|ms| *ms > 0.0),
                body: Vec::new(),
                rest: Some(Box::new(body)),
            })
        })
    }
}

async fn start(url: &str, init: &RequestInit) -> Result<(web_sys::Response, Body), JsValue> {
    let controller = AbortController::new()?;
    init.set_signal(Some(&controller.signal()));
    let mut body = Body::new(controller);
    let response: web_sys::Response = JsFuture::from(fetch(url, init)).await?.unchecked_into();
    body.read_from(&response);
    Ok((response, body))
}
