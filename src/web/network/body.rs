//! The body of a response, piece by piece.

use super::unreachable;
use crate::rpc::{Chunks, TransportError};
use futures::future::LocalBoxFuture;
use js_sys::{Promise, Uint8Array};
use std::cell::RefCell;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{AbortController, ReadableStreamReadResult, Response};

/// Small enough to stay in the processor's cache from the browser's copy to the parser.
const PIECE_BYTES: u32 = 256 << 10;
const MOST_SPARE: usize = 4;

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
    static SPARE: RefCell<Vec<Uint8Array>> = const { RefCell::new(Vec::new()) };
}

/// Aborts its request if it is dropped before the end.
pub struct Body {
    unfinished: Option<AbortController>,
    reader: Option<Reader>,
    /// What the browser reads into. Fresh memory for each piece would cost more than parsing it does.
    piece: Option<Uint8Array>,
}

impl Body {
    pub fn new(request: AbortController) -> Self {
        Self { unfinished: Some(request), reader: None, piece: None }
    }

    pub fn read_from(&mut self, response: &Response) {
        let Some(stream) = response.body().map(JsCast::unchecked_into::<Stream>) else { return };
        self.reader = stream.reader(&crate::web::object("mode", "byob".into())).ok();
        match self.reader {
            Some(_) => {
                self.piece = SPARE.with_borrow_mut(Vec::pop).or_else(|| Some(Uint8Array::new_with_length(PIECE_BYTES)))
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
            let is_lent = self.piece.is_some();
            let read = JsFuture::from(reader.read(self.piece.take())).await.map_err(unreachable)?;
            let read: ReadableStreamReadResult = read.unchecked_into();
            if let Ok(chunk) = read.get_value().dyn_into::<Uint8Array>() {
                let start = buffer.len();
                buffer.resize(start + chunk.length() as usize, 0);
                chunk.copy_to(&mut buffer[start..]);
                self.piece = is_lent.then(|| Uint8Array::new(&chunk.buffer()));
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
        SPARE.with_borrow_mut(|spare| spare.extend(self.piece.take().filter(|_| spare.len() < MOST_SPARE)));
    }
}
