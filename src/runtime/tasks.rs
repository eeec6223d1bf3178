//! A group of tasks that are stopped together.

use super::interface::{Pending, Runtime, Task};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Tasks that run until they end by themselves, or until the group is stopped or dropped.
pub struct Tasks {
    runtime: Rc<dyn Runtime>,
    /// Ascending by id.
    running: Rc<RefCell<Vec<RunningTask>>>,
    next_id: Cell<u64>,
    is_stopped: Cell<bool>,
}

struct RunningTask {
    id: u64,
    _handle: Task,
}

impl Tasks {
    pub fn new(runtime: Rc<dyn Runtime>) -> Self {
        Self { runtime, running: Rc::default(), next_id: Cell::new(0), is_stopped: Cell::new(false) }
    }

    pub fn spawn(&self, work: Pending<()>) {
        if self.is_stopped.get() {
            return;
        }
        let id = self.next_id.get();
        self.next_id.set(id + 1);
        let running = Rc::downgrade(&self.running);
        let handle = self.runtime.start(Box::pin(async move {
            work.await;
            // A task that has ended takes itself off the list, which would otherwise grow for ever.
            if let Some(running) = running.upgrade() {
                let mut running = running.borrow_mut();
                if let Ok(index) = running.binary_search_by_key(&id, |task| task.id) {
                    running.remove(index);
                }
            }
        }));
        self.running.borrow_mut().push(RunningTask { id, _handle: handle });
    }

    /// Stops them all, for good: work that is spawned later is dropped unstarted.
    pub fn stop(&self) {
        self.is_stopped.set(true);
        drop(self.running.take());
    }
}
