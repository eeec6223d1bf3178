//! Hears from JavaScript of work that a finished handler has left behind, and keeps the report for the fold.

use super::bindings;
use crate::fold::{Definition, HandlerCall, Job, Stray};
use crate::runtime::Signal;
use std::cell::{Cell, RefCell};

#[derive(Default)]
pub struct Strays {
    /// The one of the earliest block.
    found: RefCell<Option<Stray>>,
    /// The lowest block that any job has had.
    lowest_block: Cell<Option<u64>>,
    wake: RefCell<Signal>,
}

impl Strays {
    pub fn note_job(&self, job: &Job) {
        let first = job.blocks[job.deliveries[0].block].number;
        self.lowest_block.update(|lowest| Some(lowest.map_or(first, |lowest| lowest.min(first))));
        self.wake.replace(job.wake.clone());
    }

    /// With no `report`, any event so far may be at fault.
    pub fn hear(&self, definition: &Definition, report: Option<bindings::Stray>) {
        let stray = match report {
            None => Stray { block: self.lowest_block.get().unwrap_or(0), failure: None },
            Some(report) => {
                let call = HandlerCall {
                    key: definition.handler_of.get(report.handler()).and_then(Option::as_deref),
                    block: report.block_number() as u64,
                    transaction: &report.transaction_hash(),
                    log_index: report.log_index() as u64,
                };
                Stray { block: call.block, failure: Some(call.failed(&report.message())) }
            }
        };
        if self.found.borrow().as_ref().is_none_or(|found| stray.block < found.block) {
            self.found.replace(Some(stray));
        }
        self.wake.borrow().raise();
    }

    pub fn any(&self) -> bool {
        self.found.borrow().is_some()
    }

    pub fn take(&self) -> Option<Stray> {
        self.found.take()
    }
}
