//! Whether an indexer has ended, and the tasks that end with it.

use crate::error::{Error, Result};
use crate::runtime::{Runtime, Signal, Tasks};
use futures::future::{Either, select};
use std::cell::RefCell;
use std::pin::pin;
use std::rc::Rc;

/// An indexer is open until it is unused, deleted or loses its database. It never opens again.
pub struct Lifetime {
    tasks: Tasks,
    end_cause: RefCell<Option<Error>>,
    ended: Signal,
}

impl Lifetime {
    pub fn new(runtime: &Rc<dyn Runtime>) -> Rc<Self> {
        Rc::new(Self { tasks: Tasks::new(runtime.clone()), end_cause: RefCell::default(), ended: Signal::default() })
    }

    /// The tasks that belong to the indexer, and not to one of its sessions.
    pub fn tasks(&self) -> &Tasks {
        &self.tasks
    }

    /// `None` while the indexer is open.
    pub fn end_cause(&self) -> Option<Error> {
        self.end_cause.borrow().clone()
    }

    pub fn end(&self, cause: Error) {
        self.end_cause.replace(Some(cause));
        self.tasks.stop();
        self.ended.raise();
    }

    /// Fails if the indexer ends before `work` does. Work outside [`Lifetime::tasks`] needs this, because a read of a
    /// lost database never returns.
    pub async fn while_open<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        match select(pin!(self.ended.until(|| self.end_cause())), pin!(work)).await {
            Either::Left((cause, _)) => Err(cause),
            Either::Right((value, _)) => Ok(value),
        }
    }
}
