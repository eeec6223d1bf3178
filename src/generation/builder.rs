//! Makes processors from what a tab has sent, or from what is stored.

use super::processor::Processor;
use super::storage;
use crate::error::{Code, Result};
use crate::fold::{Definition, Loader, Module};
use crate::runtime::Runtime;
use crate::store::Database;
use serde_json::Value;
use std::rc::Rc;

const MAX_MODULE_BYTES: usize = 8 << 20;
/// A module with a top-level `await` may never finish loading.
const MAX_LOAD_MS: f64 = 20_000.0;

/// A processor as a tab hands it over: a module with handlers, or a definition that has none.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[cfg_attr(not(target_arch = "wasm32"), ts(rename = "Processor", tag = "kind", rename_all = "camelCase"))]
pub enum ProcessorSpec {
    Module { code: String, url: String },
    Plain { definition: Value },
}

/// Runs processors' modules with one indexer's params.
#[derive(Clone)]
pub struct Builder {
    pub runtime: Rc<dyn Runtime>,
    pub loader: Rc<dyn Loader>,
    pub params: Option<Value>,
}

impl Builder {
    /// Runs the module, if there is one, and checks the definition.
    pub async fn prepare(&self, spec: ProcessorSpec) -> Result<Processor> {
        match spec {
            ProcessorSpec::Module { code, url } => self.build(Module::new(code, url)).await,
            ProcessorSpec::Plain { definition } => Processor::plain(&definition),
        }
    }

    /// Runs the stored code of a generation.
    pub(super) async fn rebuild(&self, database: &Rc<Database>, generation: &str) -> Result<Processor> {
        let processor = self.build(storage::read_module(database, generation).await?).await?;
        if processor.id != generation {
            return Err(Code::GenerationFrozen.error(format!(
                "The stored code of generation {generation} now asks for other logs than it did. \
                 What a processor fetches must depend on its params alone."
            )));
        }
        Ok(processor)
    }

    /// The definition of a stored generation. Its code is run only if the stored definition is damaged.
    pub(super) async fn stored_definition(&self, database: &Rc<Database>, generation: &str) -> Result<Rc<Definition>> {
        match storage::read_definition(database, generation).await {
            Some(json) => Definition::parse(&json).map(Rc::new),
            None => self.rebuild(database, generation).await.map(|processor| processor.definition),
        }
    }

    async fn build(&self, module: Module) -> Result<Processor> {
        if module.code.len() > MAX_MODULE_BYTES {
            let message =
                format!("A processor's module is at most {} MiB. Import less into it.", MAX_MODULE_BYTES >> 20);
            return Err(Code::LimitExceeded.error(message).with_limit(MAX_MODULE_BYTES as u64));
        }
        let Some(loaded) = self.runtime.within(MAX_LOAD_MS, self.loader.load(&module, self.params.as_ref())).await
        else {
            return Err(Code::ModuleLoadFailed.error(
                "The processor's module did not finish loading. \
                 Check that its URL answers, and remove any top-level await.",
            ));
        };
        Processor::with_code(module, loaded?)
    }
}
