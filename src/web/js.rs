//! Small helpers for JavaScript objects that have no binding of their own.

use js_sys::{Object, Reflect};
use wasm_bindgen::prelude::*;

/// `of[name]`, or `undefined` if reading it throws.
pub fn property(of: &JsValue, name: &str) -> JsValue {
    Reflect::get(of, &name.into()).unwrap_or_default()
}

/// `{ [name]: value }`, such as the options of a call.
pub fn object(name: &str, value: JsValue) -> JsValue {
    let object = Object::new();
    Reflect::set(&object, &name.into(), &value).unwrap_throw();
    object.into()
}
