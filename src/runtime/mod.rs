//! Time, randomness and tasks, behind a trait so that tests can run the core in virtual time.

mod all;
mod background;
mod lock;
pub mod memory;
mod pace;
mod signal;
#[cfg(not(target_arch = "wasm32"))]
mod simulated;
mod tasks;

use futures::future::{AbortHandle, Either, LocalBoxFuture, abortable, select};
use std::pin::pin;

pub use all::try_all;
pub use background::Background;
pub use lock::{Guard, Lock};
pub use pace::{Pace, TURN_WORK};
pub use signal::Signal;
#[cfg(not(target_arch = "wasm32"))]
pub use simulated::Simulated;
pub use tasks::Tasks;

/// Dropping one cancels the work, where the work can be cancelled.
pub type Pending<T> = LocalBoxFuture<'static, T>;

pub trait Runtime {
    /// Milliseconds on a monotonic clock. It starts from the time since the Unix epoch, so stored times mean something
    /// to the next worker, whose clock may all the same be behind or ahead.
    fn now(&self) -> f64;
    /// Milliseconds since the Unix epoch on the system clock, which can be set. Never time a wait by it.
    fn wall_clock(&self) -> f64;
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

    /// Runs `work` to its end even if the caller stops waiting for it.
    pub fn finish<T: 'static>(&self, work: Pending<T>) -> Pending<T> {
        let (send, receive) = futures::channel::oneshot::channel();
        self.spawn(Box::pin(async move {
            let _unheard = send.send(work.await);
        }));
        Box::pin(async move {
            match receive.await {
                Ok(value) => value,
                Err(_runtime_is_gone) => std::future::pending().await,
            }
        })
    }

    /// `None` if `work` took longer than `ms`.
    pub async fn within<T>(&self, ms: f64, work: impl Future<Output = T>) -> Option<T> {
        unless(self.sleep(ms), work).await
    }

    /// The wait after `failures` failures in a row: doubling from `first` to `most`, less up to a quarter of jitter.
    pub fn backoff(&self, failures: u32, first: f64, most: f64) -> f64 {
        let full = (first * f64::from(1u32 << failures.saturating_sub(1).min(20))).min(most);
        full * (1.0 - (self.random() % 256) as f64 / 1024.0)
    }
}

/// `None` if `stop` ended first.
pub async fn unless<T>(stop: impl Future, work: impl Future<Output = T>) -> Option<T> {
    match select(pin!(work), pin!(stop)).await {
        Either::Left((value, _)) => Some(value),
        Either::Right(_) => None,
    }
}

#[must_use = "dropping a task stops it"]
pub struct Task(AbortHandle);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}
