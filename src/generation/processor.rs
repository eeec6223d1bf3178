//! A processor that is ready to be a generation, and how it is stored.

use super::registry::Record;
use crate::error::{Code, Error, Result};
use crate::fold::{Definition, Handlers, Loader, Module, Program};
use crate::runtime::Runtime;
use crate::store::record::Format;
use crate::store::{Database, Write};
use crate::value::json;
use serde_json::Value;
use std::rc::Rc;

pub const DEFINITION: Format = Format { kind: "definition", migrations: &[] };
pub const CODE: Format = Format { kind: "code", migrations: &[] };

pub const MOST_MODULE_BYTES: usize = 8 << 20;
/// Milliseconds, for a module with a top-level `await`.
const LOAD_PATIENCE: f64 = 20_000.0;

/// Runs processors' modules with one indexer's params.
#[derive(Clone)]
pub struct Builder {
    pub runtime: Rc<dyn Runtime>,
    pub loader: Rc<dyn Loader>,
    pub params: Option<Value>,
}

/// A processor as a tab hands it over: a module with handlers, or a definition that has none.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(
    not(target_arch = "wasm32"),
    derive(ts_rs::TS),
    ts(rename = "Processor", tag = "kind", rename_all = "camelCase")
)]
pub enum ProcessorSpec {
    Module { code: String, url: String },
    Plain { definition: Value },
}

pub struct Processor {
    /// That of its generation: a hash of its bytes and its stream's digest.
    pub id: String,
    pub definition: Rc<Definition>,
    definition_json: String,
    /// Absent for a plain definition.
    code: Option<(Module, Rc<dyn Program>)>,
}

pub fn prefix(generation: &str) -> String {
    format!("generation/{generation}/")
}

fn code_key(generation: &str) -> String {
    format!("{}code", prefix(generation))
}

fn definition_key(generation: &str) -> String {
    format!("{}definition", prefix(generation))
}

fn identify(hash: &[u8], definition: &Definition) -> String {
    let digest = definition.contracts.source().digest();
    const_hex::encode(&alloy_primitives::keccak256([hash, digest.as_bytes()].concat())[..12])
}

impl Builder {
    pub async fn prepare(&self, given: ProcessorSpec) -> Result<Processor> {
        match given {
            ProcessorSpec::Module { code, url } => self.build(Module::new(code, url)).await,
            ProcessorSpec::Plain { definition } => Processor::plain(&definition),
        }
    }

    async fn build(&self, module: Module) -> Result<Processor> {
        if module.code.len() > MOST_MODULE_BYTES {
            let most = MOST_MODULE_BYTES >> 20;
            return Err(
                Code::LimitExceeded.error(format!("A processor's module is at most {most} MiB. Import less into it."))
            );
        }
        let loading = self.runtime.within(LOAD_PATIENCE, self.loader.load(&module, self.params.as_ref())).await;
        let too_slow = || {
            Code::ModuleLoadFailed.error("The processor's module did not finish loading. Check that its URL answers, and remove any top-level await.")
        };
        let program = loading.ok_or_else(too_slow)??;
        let definition = Rc::new(Definition::parse(program.definition())?);
        let (id, definition_json) = (identify(&module.hash.0, &definition), json(program.definition()));
        Ok(Processor { id, definition, definition_json, code: Some((module, program)) })
    }

    /// From a generation's stored bytes.
    pub async fn rebuild(&self, database: &Rc<Database>, generation: &str) -> Result<Processor> {
        let stored = database.get(code_key(generation)).await;
        let (code, url) = stored.and_then(|stored| CODE.decode(&stored)).ok_or_else(|| damaged(generation))?;
        let processor = self.build(Module::new(code, url)).await?;
        if processor.id != generation {
            return Err(Code::GenerationFrozen.error(format!(
                "The stored code of generation {generation} now asks for other logs than it did. \
                 What a processor fetches must depend on its params alone."
            )));
        }
        Ok(processor)
    }

    /// Runs code only where the stored definition is damaged.
    pub async fn definition(&self, database: &Rc<Database>, generation: &str) -> Result<Rc<Definition>> {
        let stored = database.get(definition_key(generation)).await;
        match stored.and_then(|stored| serde_json::from_slice(&DEFINITION.open(&stored)?).ok()) {
            Some(json) => Definition::parse(&json).map(Rc::new),
            None => self.rebuild(database, generation).await.map(|processor| processor.definition),
        }
    }
}

/// Checks the stored code without running it.
pub async fn damage(database: &Rc<Database>, record: &Record) -> Option<Error> {
    let is_whole =
        !record.has_code || database.get(code_key(&record.id)).await.is_some_and(|stored| CODE.open(&stored).is_some());
    (!is_whole).then(|| damaged(&record.id))
}

fn damaged(generation: &str) -> Error {
    Code::GenerationFrozen.error(format!(
        "The stored code of generation {generation} is damaged or missing. Load a page that has its processor."
    ))
}

impl Processor {
    fn plain(given: &Value) -> Result<Self> {
        let (definition, definition_json) = (Rc::new(Definition::parse(given)?), json(given));
        if definition.has_handlers() {
            return Err(Code::InvalidProcessor
                .error("Handlers run in the worker: pass their module or its URL as `processor`."));
        }
        let id = identify(definition_json.as_bytes(), &definition);
        Ok(Self { id, definition, definition_json, code: None })
    }

    pub fn module(&self) -> Option<&Module> {
        self.code.as_ref().map(|(module, _)| module)
    }

    pub fn handlers(&self, definition: &Rc<Definition>) -> Option<Box<dyn Handlers>> {
        self.code.as_ref().map(|(_, program)| program.handlers(definition.clone()))
    }

    pub(super) fn record(&self) -> Record {
        let bytes = self.definition_json.len() + self.module().map_or(0, |module| module.code.len());
        Record {
            id: self.id.clone(),
            stream: self.definition.contracts.source().digest().into(),
            has_code: self.code.is_some(),
            bytes: bytes as u64,
        }
    }

    pub(super) fn writes(&self) -> Vec<Write> {
        let definition =
            Write::Put(definition_key(&self.id), DEFINITION.seal(self.definition_json.clone().into_bytes()));
        let code = self.module().map(|module| {
            // An address that only holds the code again, or dies with its page, is of no use later.
            let url = if module.url.starts_with("data:") || module.url.starts_with("blob:") { "" } else { &module.url };
            Write::Put(code_key(&self.id), CODE.encode(&(&module.code, url)))
        });
        [definition].into_iter().chain(code).collect()
    }

    /// Whether the stored records are damaged, or name an earlier address.
    pub(super) async fn differs_from_stored(&self, database: &Rc<Database>) -> bool {
        let stored = database.scan(prefix(&self.id)).await;
        !self
            .writes()
            .into_iter()
            .all(|write| matches!(write, Write::Put(key, value) if stored.contains(&(key.clone(), value.clone()))))
    }
}
