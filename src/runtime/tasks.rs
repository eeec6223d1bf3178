use super::{Pending, Runtime, Task};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Tasks that end together, if they have not ended by themselves.
pub struct Tasks {
    runtime: Rc<dyn Runtime>,
    /// By their numbers, ascending.
    running: Rc<RefCell<Vec<(u64, Task)>>>,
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
            running.upgrade().map(|running| {
                let mut running = running.borrow_mut();
                running.binary_search_by_key(&number, |(own, _)| *own).map(|at| running.remove(at))
            });
        }));
        self.running.borrow_mut().push((number, task));
    }

    /// For good: later work is dropped unstarted.
    pub fn stop(&self) {
        self.stopped.set(true);
        drop(self.running.take());
    }
}
