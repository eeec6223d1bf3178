use super::Signal;
use std::cell::Cell;
use std::rc::Rc;

/// Lets one task at a time do work that spans awaits.
#[derive(Default)]
pub struct Lock {
    held: Rc<Cell<bool>>,
    released: Signal,
}

/// The lock is free again when the last clone is dropped.
#[derive(Clone)]
pub struct Guard {
    _release: Rc<Release>,
}

struct Release(Rc<Cell<bool>>, Signal);

impl Lock {
    pub async fn acquire(&self) -> Guard {
        self.released.until(|| (!self.held.replace(true)).then_some(())).await;
        Guard { _release: Rc::new(Release(self.held.clone(), self.released.clone())) }
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        self.0.set(false);
        self.1.raise();
    }
}
