//! Has the handler runtime run a processor's module, and reads its definition.

use super::bindings::{self, Instance};
use super::convert::{from_js, to_js};
use super::handlers::JsHandlers;
use crate::error::{Code, Error, Result};
use crate::fold::{Definition, Handlers, Loader, Module, Program};
use crate::runtime::Pending;
use alloy_primitives::keccak256;
use serde_json::Value;
use std::rc::Rc;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

/// The core's [`Loader`].
pub struct JsLoader(bindings::HandlerRuntime);

impl JsLoader {
    /// `runtime` is what `createRuntime` returns.
    pub fn new(runtime: JsValue) -> Self {
        Self(runtime.unchecked_into())
    }
}

impl Loader for JsLoader {
    fn load(&self, module: &Module, params: Option<&Value>) -> Pending<Result<Rc<dyn Program>>> {
        let Module { hash, code, url } = module;
        if keccak256(code) != *hash {
            let message = format!("The stored code of the processor {url} does not match its hash. Deploy it again.");
            return Box::pin(std::future::ready(Err(Code::ModuleLoadFailed.error(message))));
        }
        let loading = self.0.load(&const_hex::encode(hash), code, url, params.map(to_js).unwrap_or_default());
        // The future is made at once, so that a rejection is handled even if nobody waits for it.
        let loading = JsFuture::from(loading);
        Box::pin(async move {
            let instance = Rc::new(Instance(loading.await.map_err(load_error)?.unchecked_into()));
            let definition = from_js(instance.0.definition(), Code::InvalidProcessor)?;
            Ok(Rc::new(JsProgram { instance, definition }) as Rc<dyn Program>)
        })
    }
}

fn load_error(thrown: JsValue) -> Error {
    let thrown: bindings::LoadError = thrown.unchecked_into();
    let code = match thrown.code().as_string().as_deref() {
        Some("INVALID_OPTIONS") => Code::InvalidOptions,
        Some("INVALID_PROCESSOR") => Code::InvalidProcessor,
        _ => Code::ModuleLoadFailed,
    };
    let error = code.error(thrown.message()).with_retryable(thrown.retryable());
    match thrown.cause().as_string() {
        Some(cause) => error.with_cause(&cause),
        None => error,
    }
}

struct JsProgram {
    instance: Rc<Instance>,
    definition: Value,
}

impl Program for JsProgram {
    fn definition(&self) -> &Value {
        &self.definition
    }

    fn handlers(&self, definition: Rc<Definition>) -> Box<dyn Handlers> {
        Box::new(JsHandlers::new(self.instance.clone(), definition))
    }
}
