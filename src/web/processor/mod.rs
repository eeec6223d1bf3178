//! Runs the app's JavaScript processor. src/js/runtime is the other side.

mod access;
mod bindings;
mod dictionary;
mod handlers;
mod read;
mod strays;
mod tape;

use crate::error::{Code, Error, Result};
use crate::fold::{Definition, Handlers, Loader, Module, Program};
use crate::runtime::Pending;
use crate::value::json;
use alloy_primitives::keccak256;
use handlers::JsHandlers;
use serde_json::Value;
use std::rc::Rc;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

pub struct JsLoader(bindings::Runtime);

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
        let loading = self.0.load(&const_hex::encode(hash), code, url, params.map(json).as_deref());
        // Made at once, so that a rejection is handled even if nobody waits for it.
        let loading = JsFuture::from(loading);
        Box::pin(async move {
            let instance = Rc::new(Instance(loading.await.map_err(error_of)?.unchecked_into()));
            let definition = parse(&instance.0.definition(), Code::InvalidProcessor)?;
            Ok(Rc::new(JsProgram { instance, definition }) as Rc<dyn Program>)
        })
    }
}

/// A running copy of a module. Once it is dropped, a load of the same bytes with other params may have it.
struct Instance(bindings::Program);

impl Drop for Instance {
    fn drop(&mut self) {
        self.0.release();
    }
}

fn error_of(thrown: JsValue) -> Error {
    let fault: bindings::Fault = thrown.unchecked_into();
    let code = match fault.code().as_string().as_deref() {
        Some("INVALID_OPTIONS") => Code::InvalidOptions,
        Some("INVALID_PROCESSOR") => Code::InvalidProcessor,
        _ => Code::ModuleLoadFailed,
    };
    code.error(fault.message()).with_retryable(fault.retryable())
}

/// Tagged JSON made from a user's value, which can be nested too deeply to read.
fn parse(json: &str, code: Code) -> Result<Value> {
    serde_json::from_slice(json.as_bytes()).map_err(|error| code.error(format!("the value cannot be read: {error}")))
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
