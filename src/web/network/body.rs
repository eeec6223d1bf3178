//! Reads the body of an HTTP response as it arrives.

use super::error::unreachable;
use crate::rpc::{Chunks, TransportError};
use futures::future::LocalBoxFuture;
use js_sys::{Promise, Uint8Array};
use std::cell::RefCell;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortController, ReadableStreamReadResult, Response};

/// Small enough to stay in the CPU's cache from the browser's copy to the parser.
const BUFFER_BYTES: u32 = 256 << 10;
const MAX_SPARE_BUFFERS: usize = 4;

#[wasm_bindgen]
extern "C" {
    type Stream;
    #[wasm_bindgen(catch, method, js_name = getReader)]
    fn reader(this: &Stream, options: &JsValue) -> Result<Reader, JsValue>;

    type Reader;
    #[wasm_bindgen(method)]
    fn read(this: &Reader, into: Option<Uint8Array>) -> Promise;
}

thread_local! {
    /// The buffers of finished responses, for later ones to use.
    static SPARE_BUFFERS: RefCell<Vec<Uint8Array>> = const { RefCell::new(Vec::new()) };
}

/// Aborts its request if it is dropped before the end.
pub struct Body {
    unfinished: Option<AbortController>,
    reader: Option<Reader>,
    /// What the browser reads into. Fresh memory for each read would cost more than parsing it does.
    read_buffer: Option<Uint8Array>,
}

impl Body {
    /// It is made before the request is sent, so that giving up on the headers aborts the request too.
    pub fn new(request: AbortController) -> Self {
        Self { unfinished: Some(request), reader: None, read_buffer: None }
    }

    pub fn read_from(&mut self, response: &Response) {
        let Some(stream) = response.body().map(JsCast::unchecked_into::<Stream>) else { return };
        self.reader = stream.reader(&crate::web::js::object("mode", "byob".into())).ok();
        match self.reader {
            Some(_) => {
                self.read_buffer =
                    SPARE_BUFFERS.with_borrow_mut(Vec::pop).or_else(|| Some(Uint8Array::new_with_length(BUFFER_BYTES)))
            }
            // Older WebKit reads only into memory of its own.
            None => self.reader = stream.reader(&JsValue::UNDEFINED).ok(),
        }
    }
}

impl Chunks for Body {
    fn read<'a>(&'a mut self, buffer: &'a mut Vec<u8>) -> LocalBoxFuture<'a, Result<bool, TransportError>> {
        Box::pin(async move {
            let Some(reader) = &self.reader else { return Ok(false) };
            let reuses_buffer = self.read_buffer.is_some();
            let read = JsFuture::from(reader.read(self.read_buffer.take())).await.map_err(unreachable)?;
            let read: ReadableStreamReadResult = read.unchecked_into();
            if let Ok(chunk) = read.get_value().dyn_into::<Uint8Array>() {
                let start = buffer.len();
                buffer.resize(start + chunk.length() as usize, 0);
                chunk.copy_to(&mut buffer[start..]);
                // A read takes the buffer away, and gives its memory back under the chunk.
                self.read_buffer = reuses_buffer.then(|| Uint8Array::new(&chunk.buffer()));
            }
            if read.get_done() == Some(true) {
                (self.unfinished, self.reader) = (None, None);
            }
            Ok(self.reader.is_some())
        })
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        if let Some(controller) = &self.unfinished {
            controller.abort();
        }
        SPARE_BUFFERS.with_borrow_mut(|spare| {
            if spare.len() < MAX_SPARE_BUFFERS {
                spare.extend(self.read_buffer.take());
            }
        });
    }
}
