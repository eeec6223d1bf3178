//! Time, randomness and tasks, behind a trait so that tests can run the core in virtual time.

mod signal;
#[cfg(not(target_arch = "wasm32"))]
mod simulated;

use futures::future::{AbortHandle, Either, LocalBoxFuture, abortable, select};
use std::pin::pin;

pub use signal::Signal;
#[cfg(not(target_arch = "wasm32"))]
pub use simulated::Simulated;

/// Dropping one cancels the work, where the work can be cancelled.
pub type Pending<T> = LocalBoxFuture<'static, T>;

pub trait Runtime {
    /// Milliseconds since the Unix epoch, with a fraction where the platform has one.
    fn now(&self) -> f64;
    fn sleep(&self, ms: f64) -> Pending<()>;
    /// Lets waiting messages and I/O run, without the minimum delay of a timer.
    fn pause(&self) -> Pending<()>;
    fn random(&self) -> u64;
    fn spawn(&self, task: Pending<()>);
}

impl dyn Runtime {
    /// Runs `task` until it ends or the handle is dropped.
    pub fn start(&self, task: Pending<()>) -> Task {
        let (task, handle) = abortable(task);
        self.spawn(Box::pin(async move {
            let _aborted = task.await;
        }));
        Task(handle)
    }

    /// `None` if `work` took longer than `ms`.
    pub async fn within<T>(&self, ms: f64, work: impl Future<Output = T>) -> Option<T> {
        match select(pin!(work), self.sleep(ms)).await {
            Either::Left((value, _)) => Some(value),
            Either::Right(_) => None,
        }
    }

    /// The wait after `failures` failures in a row: doubling from `first` to `most`, less up to a quarter of jitter.
    pub fn backoff(&self, failures: u32, first: f64, most: f64) -> f64 {
        let full = (first * f64::from(1u32 << failures.saturating_sub(1).min(20))).min(most);
        full * (1.0 - (self.random() % 256) as f64 / 1024.0)
    }
}

#[must_use = "dropping a task stops it"]
pub struct Task(AbortHandle);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
