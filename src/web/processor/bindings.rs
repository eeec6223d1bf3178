//! The objects of src/js/runtime, as Rust calls them.

use super::access::JobAccess;
use js_sys::Promise;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    pub type Runtime;
    #[wasm_bindgen(method)]
    pub fn load(this: &Runtime, hash: &str, code: &str, url: &str, params: Option<&str>) -> Promise;

    pub type Fault;
    #[wasm_bindgen(method, getter)]
    pub fn code(this: &Fault) -> JsValue;
    #[wasm_bindgen(method, getter)]
    pub fn message(this: &Fault) -> String;
    #[wasm_bindgen(method, getter)]
    pub fn retryable(this: &Fault) -> bool;

    pub type Program;
    #[wasm_bindgen(method, getter)]
    pub fn definition(this: &Program) -> String;
    #[wasm_bindgen(method)]
    pub fn handlers(this: &Program, layout: &str) -> Handlers;
    #[wasm_bindgen(method)]
    pub fn release(this: &Program);

    pub type Handlers;
    #[wasm_bindgen(method)]
    pub fn start(this: &Handlers, job: JobAccess, tape: u32, deliveries: usize, holds: bool) -> Run;
    #[wasm_bindgen(method, getter)]
    pub fn held(this: &Handlers) -> usize;
    #[wasm_bindgen(method, getter, js_name = heldBytes)]
    pub fn held_bytes(this: &Handlers) -> usize;
    #[wasm_bindgen(method, getter)]
    pub fn burden(this: &Handlers) -> usize;
    #[wasm_bindgen(method)]
    pub fn release(this: &Handlers) -> Vec<u8>;
    #[wasm_bindgen(method)]
    pub fn forget(this: &Handlers);
    #[wasm_bindgen(method, js_name = onStray)]
    pub fn on_stray(this: &Handlers, listener: &JsValue);

    pub type Stray;
    #[wasm_bindgen(method, getter)]
    pub fn handler(this: &Stray) -> usize;
    #[wasm_bindgen(method, getter, js_name = blockNumber)]
    pub fn block_number(this: &Stray) -> f64;
    #[wasm_bindgen(method, getter, js_name = transactionHash)]
    pub fn transaction_hash(this: &Stray) -> String;
    #[wasm_bindgen(method, getter, js_name = logIndex)]
    pub fn log_index(this: &Stray) -> f64;
    #[wasm_bindgen(method, getter)]
    pub fn message(this: &Stray) -> String;

    pub type Run;
    /// The number of deliveries done, a `Failure`, `undefined` for a pause, or a promise of one of those.
    #[wasm_bindgen(method)]
    pub fn proceed(this: &Run) -> JsValue;
    #[wasm_bindgen(method)]
    pub fn answer(this: &Run, read: u32, tape: u32);
    #[wasm_bindgen(method)]
    pub fn refuse(this: &Run, read: u32, error: &str);
    #[wasm_bindgen(method)]
    pub fn abandon(this: &Run);

    pub type Failure;
    #[wasm_bindgen(method, getter)]
    pub fn delivery(this: &Failure) -> usize;
    #[wasm_bindgen(method, getter)]
    pub fn message(this: &Failure) -> String;
}
