//! A lock for the tasks of one worker.

use super::signal::Signal;
use std::cell::Cell;
use std::rc::Rc;

/// Lets one task at a time do work that has awaits in it.
#[derive(Default)]
pub struct Lock {
    is_held: Rc<Cell<bool>>,
    released: Signal,
}

/// Proof that a lock is held. The lock is free again when the last clone is dropped.
#[derive(Clone)]
pub struct Guard {
    _release: Rc<ReleaseOnDrop>,
}

struct ReleaseOnDrop {
    is_held: Rc<Cell<bool>>,
    released: Signal,
}

impl Lock {
    /// Waits until the lock is free, and takes it.
    pub async fn acquire(&self) -> Guard {
        while self.is_held.get() {
            self.released.next().await;
        }
        self.is_held.set(true);
        Guard { _release: Rc::new(ReleaseOnDrop { is_held: self.is_held.clone(), released: self.released.clone() }) }
    }
}

impl Drop for ReleaseOnDrop {
    fn drop(&mut self) {
        self.is_held.set(false);
        self.released.raise();
    }
}
