use super::{Pending, Runtime, Task};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

/// Tasks that end together, if they have not ended by themselves.
pub struct Tasks {
    runtime: Rc<dyn Runtime>,
    running: Rc<RefCell<BTreeMap<u64, Task>>>,
    started: Cell<u64>,
    stopped: Cell<bool>,
}

impl Tasks {
    pub fn new(runtime: Rc<dyn Runtime>) -> Self {
        Self { runtime, running: Rc::default(), started: Cell::new(0), stopped: Cell::new(false) }
    }

    pub fn spawn(&self, work: Pending<()>) {
        if self.stopped.get() {
            return;
        }
        let (number, running) = (self.started.replace(self.started.get() + 1), Rc::downgrade(&self.running));
        let task = self.runtime.start(Box::pin(async move {
            work.await;
            running.upgrade().map(|running| running.borrow_mut().remove(&number));
        }));
        self.running.borrow_mut().insert(number, task);
    }

    /// For good: later work is dropped unstarted.
    pub fn stop(&self) {
        self.stopped.set(true);
        drop(self.running.take());
    }
}
