//! Limits each of many short waits in a row, with one timer for all of them.

use super::{Pending, Runtime};
use futures::future::{Either, select};

/// A browser's timers are slow to set and clear, and a large answer comes in hundreds of chunks. So the timer is left
/// running from one wait to the next, and is only set again when it has fired too early.
pub struct IdleTimeout<'a> {
    runtime: &'a dyn Runtime,
    limit_ms: f64,
    timer: Option<Pending<()>>,
}

impl<'a> IdleTimeout<'a> {
    pub fn new(runtime: &'a dyn Runtime, limit_ms: f64) -> Self {
        Self { runtime, limit_ms, timer: None }
    }

    /// `None` if `work` takes longer than the limit.
    pub async fn within<T>(&mut self, mut work: impl Future<Output = T> + Unpin) -> Option<T> {
        let deadline = self.runtime.now() + self.limit_ms;
        let mut left_ms = self.limit_ms;
        while left_ms > 0.0 {
            let timer = self.timer.get_or_insert_with(|| self.runtime.sleep(left_ms));
            if let Either::Left((result, _)) = select(&mut work, timer).await {
                return Some(result);
            }
            self.timer = None;
            left_ms = deadline - self.runtime.now();
        }
        None
    }
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests {
    use super::*;
    use crate::runtime::Simulated;

    #[test]
    fn the_limit_holds_for_each_wait_and_not_for_their_sum() {
        let runtime = Simulated::new(1);
        let (own, started) = (runtime.clone(), runtime.now());
        let in_time = runtime.block_on(async move {
            let (mut timeout, mut in_time) = (IdleTimeout::new(&*own, 100.0), Vec::new());
            for wait_ms in [60.0, 60.0, 90.0, 150.0] {
                in_time.push(timeout.within(own.sleep(wait_ms)).await.is_some());
            }
            in_time
        });
        assert_eq!(in_time, [true, true, true, false]);
        assert_eq!((runtime.now() - started).round(), 60.0 + 60.0 + 90.0 + 100.0);
    }
}
