//! The work that no request asks for: promotion, clean-up, and checks for what changes only as time passes.

use super::fetchers::Fetchers;
use super::phases::Phases;
use super::successor::Successor;
use crate::error::Code;
use crate::generation::Generations;
use crate::runtime::{Runtime, Signal};
use std::rc::Rc;

const CHECK_INTERVAL_MS: f64 = 3_000.0;
/// The wait before a promotion or a clean-up that has failed is tried again.
const RETRY_INTERVAL_MS: f64 = 1_000.0;

/// Two loops that run for as long as the indexer is open.
pub struct Maintenance {
    runtime: Rc<dyn Runtime>,
    generations: Rc<Generations>,
    fetchers: Rc<Fetchers>,
    phases: Rc<Phases>,
    successor: Rc<Successor>,
    status_changed: Signal,
}

impl Maintenance {
    pub fn new(
        runtime: &Rc<dyn Runtime>,
        generations: &Rc<Generations>,
        fetchers: &Rc<Fetchers>,
        phases: &Rc<Phases>,
        successor: &Rc<Successor>,
        status_changed: &Signal,
    ) -> Self {
        Self {
            runtime: runtime.clone(),
            generations: generations.clone(),
            fetchers: fetchers.clone(),
            phases: phases.clone(),
            successor: successor.clone(),
            status_changed: status_changed.clone(),
        }
    }

    /// No signal is raised when a node stops answering, or when a stall has lasted too long, so these are polled for.
    pub async fn check_regularly(&self) {
        loop {
            self.runtime.sleep(CHECK_INTERVAL_MS).await;
            self.successor.check_for_stall();
            self.fetchers.wake_if_overdue();
        }
    }

    /// Promotes the successor when that is due, and makes room when storage is full. It also measures the generations
    /// and streams that are stored but not open, for `status.storage`.
    pub async fn promote_and_reclaim(&self) {
        let generations = &self.generations;
        let mut measured = Default::default();
        loop {
            let has_work =
                || generations.promotion_is_due() || self.must_reclaim() || generations.unopened() != measured;
            self.status_changed.until(|| has_work().then_some(())).await;
            let promotion_failed = self.successor.promote_if_due().await.is_err();
            if self.must_reclaim() {
                Box::pin(generations.reclaim()).await;
                self.fetchers.wake();
            }
            if generations.unopened() != measured {
                measured = generations.unopened();
                generations.measure_unopened().await;
            }
            if promotion_failed || self.must_reclaim() {
                self.runtime.sleep(RETRY_INTERVAL_MS).await;
            }
        }
    }

    fn must_reclaim(&self) -> bool {
        self.generations.policy().reclaims && self.storage_is_full() && self.generations.can_reclaim()
    }

    fn storage_is_full(&self) -> bool {
        let fold_errors = self.generations.folds().into_iter().filter_map(|fold| self.phases.status_of(&fold).error);
        fold_errors.chain(self.successor.promotion_error()).any(|error| error.code == Code::StorageFull)
    }
}
