//! What an indexer does by itself: publish, run the right fetchers, promote, reclaim, and close when no tab is left.

use super::Indexer;
use super::fetchers::RunningFetcher;
use crate::error::Code;
use crate::fetch::{Conditions, Fetcher};
use crate::fold::Fold;
use crate::protocol::Phase;
use futures::future::join5;
use std::rc::Rc;

/// Milliseconds for which an indexer with no tab stays in memory, so that a reload finds it there.
const LINGER: f64 = 15_000.0;
/// Milliseconds between frames while catching up. Each frame wakes every tab, and most then render.
const CATCH_UP_INTERVAL: f64 = 50.0;
/// Milliseconds between checks for what changes only by the passing of time.
const CHECK_INTERVAL: f64 = 3_000.0;

impl Indexer {
    pub(super) fn start_upkeep(self: &Rc<Self>) {
        let indexer = self.clone();
        self.tasks.spawn(Box::pin(async move {
            join5(
                indexer.keep_publishing(),
                indexer.keep_house(),
                indexer.keep_checking(),
                indexer.end_when_lost(),
                indexer.end_when_unused(),
            )
            .await;
        }));
    }

    pub(super) fn publish(&self) {
        self.follow_folds();
        self.hub.borrow_mut().publish(self);
        self.sessions.borrow().iter().for_each(|session| session.port.flush());
    }

    pub(super) fn running_fetcher(&self, fold: &Fold) -> Option<Rc<RunningFetcher>> {
        self.fetchers.of(&self.generations.stream_of(fold)?)
    }

    pub(super) fn fetcher(&self, fold: &Fold) -> Option<Rc<Fetcher>> {
        self.running_fetcher(fold).map(|running| running.fetcher.clone())
    }

    /// Pools what the attached tabs bring and see. `before` is what the fetchers last went by.
    pub(super) fn follow_sessions(&self, before: Conditions) {
        let (sessions, around) = (self.sessions.borrow(), &self.around);
        let known = around.pool.inspect();
        around.pool.set_endpoints(sessions.iter().rev().flat_map(|session| session.endpoints.clone()).collect());
        let has_new_endpoint = around.pool.inspect().iter().any(|info| !known.contains(info));
        let now = Conditions {
            visible: sessions.iter().any(|session| session.visible.get()),
            online: sessions.iter().any(|session| session.online.get()),
            ..around.conditions.get()
        };
        around.conditions.set(now);
        if has_new_endpoint {
            self.fetchers.forget_trouble();
        }
        if now.online && !before.online {
            around.pool.wake();
        }
        // Slowing down can wait for the next round.
        let slowed =
            Conditions { visible: before.visible && now.visible, online: before.online && now.online, ..before };
        if has_new_endpoint || now != slowed {
            around.wake.raise();
        }
        self.signals.sessions.raise();
    }

    /// One fetcher for each stream that a held fold reads, while there is someone to fetch for and somewhere to fetch from.
    fn follow_folds(&self) {
        let mut wanted = self.generations.streams_in_use();
        if self.around.pool.is_empty() {
            wanted.retain(|stream| !self.sessions.borrow().is_empty() && !self.around.seeds.attempt(stream).is_over());
        }
        self.fetchers.follow(&self.around, &wanted);
    }

    async fn keep_publishing(&self) {
        loop {
            let changed = self.signals.publishing.next();
            self.publish();
            if let Some(quiet) = self.catching_up() {
                let news = self.signals.status.until(|| (self.catching_up() != Some(quiet)).then_some(()));
                self.database.runtime.within(CATCH_UP_INTERVAL, news).await;
            }
            changed.await;
        }
    }

    /// `None` unless a fold is working through history. Its value changes with whatever happens at the tip meanwhile.
    fn catching_up(&self) -> Option<Option<u64>> {
        let is_behind = |fold: &Rc<Fold>| fold.timeline().progress().is_behind() || !fold.is_caught_up();
        let is_working = |fold: &Rc<Fold>| is_behind(fold) && self.phase(fold).0 == Phase::Syncing;
        let at_tip = || self.generations.canonical().filter(|fold| !is_behind(fold)).map(|fold| fold.version());
        self.generations.folds().iter().any(is_working).then(at_tip)
    }

    /// A node that has gone silent raises no signal, and neither does a stall by lasting.
    async fn keep_checking(&self) {
        loop {
            self.database.runtime.sleep(CHECK_INTERVAL).await;
            self.count_successor_stalls();
            if self.fetchers.any_overdue() {
                self.around.wake.raise();
                self.signals.fetchers.raise();
            }
        }
    }

    async fn keep_house(&self) {
        // The default policy must not promote or delete what the app's own would keep.
        self.signals.sessions.until(|| self.has_settings.get().then_some(())).await;
        let (generations, mut counted) = (&self.generations, Default::default());
        let must_reclaim = || generations.policy().reclaims && self.is_full() && generations.can_reclaim();
        loop {
            let is_due = || generations.promotion_is_due() || must_reclaim() || generations.unopened() != counted;
            self.signals.status.until(|| is_due().then_some(())).await;
            let trouble = Box::pin(generations.promote_if_due()).await.err();
            if self.promotion_error.replace(trouble.clone()) != trouble {
                self.signals.successor.raise();
            }
            if must_reclaim() {
                Box::pin(generations.reclaim()).await;
                self.around.wake.raise();
            }
            if generations.unopened() != counted {
                counted = generations.unopened();
                generations.measure_unopened().await;
            }
            if trouble.is_some() || must_reclaim() {
                self.database.runtime.sleep(1_000.0).await;
            }
        }
    }

    fn is_full(&self) -> bool {
        let troubles = self.generations.folds().into_iter().filter_map(|fold| self.phase(&fold).1);
        troubles.chain(self.promotion_error.borrow().clone()).any(|error| error.code == Code::StorageFull)
    }

    async fn end_when_lost(&self) {
        self.end(self.database.lost().await);
        self.dismiss();
    }

    async fn end_when_unused(&self) {
        let changed = &self.signals.sessions;
        let is_used = || !self.sessions.borrow().is_empty() || self.connecting.get() != Some(0);
        loop {
            changed.until(|| (!is_used()).then_some(())).await;
            if self.database.runtime.within(LINGER, changed.until(|| is_used().then_some(()))).await.is_none() {
                return self.end(Code::Closed.error("The indexer is closed."));
            }
        }
    }
}
