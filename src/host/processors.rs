//! Builds the processors that tabs bring, and shares one between the tabs that bring the same.

use crate::error::Result;
use crate::generation::{Builder, Processor, ProcessorSpec};
use serde_json::Value;
use std::cell::RefCell;
use std::rc::{Rc, Weak};

/// The processors that attached tabs hold. A further tab with the same module and params runs no code.
#[derive(Default)]
pub struct ProcessorCache {
    entries: RefCell<Vec<CachedProcessor>>,
}

struct CachedProcessor {
    params: Option<Value>,
    processor: Weak<Processor>,
}

impl ProcessorCache {
    pub async fn get_or_build(&self, builder: &Builder, spec: ProcessorSpec) -> Result<Rc<Processor>> {
        self.entries.borrow_mut().retain(|entry| entry.processor.strong_count() > 0);
        if let Some(processor) = self.find(&builder.params, &spec) {
            return Ok(processor);
        }
        let processor = Rc::new(builder.prepare(spec).await?);
        let entry = CachedProcessor { params: builder.params.clone(), processor: Rc::downgrade(&processor) };
        self.entries.borrow_mut().push(entry);
        Ok(processor)
    }

    fn find(&self, params: &Option<Value>, spec: &ProcessorSpec) -> Option<Rc<Processor>> {
        let ProcessorSpec::Module { code, url } = spec else { return None };
        self.entries
            .borrow()
            .iter()
            .filter(|entry| entry.params == *params)
            .filter_map(|entry| entry.processor.upgrade())
            .find(|processor| processor.module().is_some_and(|module| module.url == *url && module.code == *code))
    }
}
