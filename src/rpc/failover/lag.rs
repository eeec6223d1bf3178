//! Compares the heads of several endpoints, so that one which lags is asked last.

use crate::chain::Header;
use crate::rpc::upstream::Upstream;
use crate::rpc::wire::Method;
use crate::runtime::{Signal, try_all};
use std::cell::Cell;
use std::convert::Infallible;
use std::rc::Rc;

/// Heads are compared soon after the start, and then at longer and longer intervals.
const FIRST_INTERVAL_MS: f64 = 2000.0;
const LONGEST_INTERVAL_MS: f64 = 20_000.0;
/// An endpoint whose head is this much older than another's is not just slow to hear of a block.
const LAG_SECONDS: u64 = 15;

/// When heads are to be compared next.
pub struct ComparisonSchedule {
    due_at: Cell<f64>,
    interval_ms: Cell<f64>,
}

impl ComparisonSchedule {
    pub fn new(now: f64) -> Self {
        Self { due_at: Cell::new(now + FIRST_INTERVAL_MS), interval_ms: Cell::new(FIRST_INTERVAL_MS) }
    }

    pub fn is_due(&self, now: f64) -> bool {
        now >= self.due_at.get()
    }

    pub fn schedule_next(&self, now: f64) {
        self.interval_ms.set(LONGEST_INTERVAL_MS.min(self.interval_ms.get() * 2.0));
        self.due_at.set(now + self.interval_ms.get());
    }
}

/// Raises `new_head` when an endpoint is found to lag, since the next look at the head will go to a better one.
pub async fn compare_heads(upstreams: Vec<Rc<Upstream>>, now: f64, new_head: Signal) {
    let Ok(heads) = try_all(upstreams.iter().map(|upstream| head_if_healthy(upstream, now))).await;
    let Some(best) = heads.iter().flatten().max_by_key(|head| head.number) else { return };
    for (upstream, head) in upstreams.iter().zip(&heads) {
        let Some(head) = head else { continue };
        let mut health = upstream.health.borrow_mut();
        let is_stuck = health.note_compared_head(head.number);
        let is_old = best.timestamp.saturating_sub(head.timestamp) > LAG_SECONDS;
        let lags = head.number < best.number && (is_stuck || is_old);
        if lags && !health.lags() {
            new_head.raise();
        }
        health.set_lags(lags);
    }
}

async fn head_if_healthy(upstream: &Rc<Upstream>, now: f64) -> Result<Option<Header>, Infallible> {
    let is_failing = {
        let health = upstream.health.borrow();
        health.is_down() || health.is_method_cooling_down(Method::Block, now)
    };
    Ok(if is_failing { None } else { upstream.request_head().await.ok() })
}
