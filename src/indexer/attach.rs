//! Accepts or refuses a tab's `connect`. Nothing that it brings is in force until it has been accepted.

use super::{Indexer, Session, Settings};
use crate::error::Result;
use crate::fetch::Conditions;
use crate::generation::Offer;
use crate::protocol::Connected;
use std::rc::Rc;

/// Milliseconds that a first visit waits for the head: enough for a dev chain on the same machine.
const FIRST_HEAD_PATIENCE: f64 = 250.0;

impl Indexer {
    pub async fn attach(
        self: &Rc<Self>,
        session: Rc<Session>,
        settings: Settings,
        reattach: bool,
    ) -> Result<Connected> {
        self.count_connecting(1);
        let offered = self.offer_own(&session, &settings, reattach).await;
        self.count_connecting(-1);
        offered?;

        let before = self.around.conditions.get();
        if self.takes_settings(reattach) {
            self.apply(settings);
        }
        self.sessions.borrow_mut().push(session.clone());
        self.follow_sessions(before);
        self.publish();
        if !reattach {
            self.wait_for_first_head().await;
        }
        let (id, coherence) = (self.id.clone(), self.hub.borrow().coherence());
        Ok(Connected { id, status: self.status(&session), coherence })
    }

    pub fn detach(&self, session: &Session) {
        session.tasks.stop();
        self.hub.borrow_mut().cancel_session(session.id);
        self.sessions.borrow_mut().retain(|other| other.id != session.id);
        self.follow_sessions(self.around.conditions.get());
    }

    /// A tab that comes back is not a newer `connect`, so its settings count only where there are none.
    fn takes_settings(&self, reattach: bool) -> bool {
        !reattach || !self.has_settings.get()
    }

    async fn offer_own(self: &Rc<Self>, session: &Session, settings: &Settings, reattach: bool) -> Result<()> {
        let Some(processor) = session.own() else { return Ok(()) };
        let policy = if self.takes_settings(reattach) { settings.policy } else { self.generations.policy() };
        self.offer(&processor, if reattach { Offer::Reattach } else { Offer::Deploy }, policy).await?;
        self.adopt(session, processor);
        Ok(())
    }

    fn apply(&self, settings: Settings) {
        let Settings { poll_interval, finality, policy, seeds } = settings;
        self.has_settings.set(true);
        self.generations.set_policy(policy);
        self.around.conditions.update(|conditions| Conditions { poll_interval, finality, ..conditions });
        if self.around.seeds.set(seeds) {
            self.fetchers.stop();
        }
    }

    fn count_connecting(&self, change: i32) {
        self.connecting.update(|count| Some(count.unwrap_or(0).saturating_add_signed(change)));
        self.signals.sessions.raise();
    }

    /// A subscription that follows `connect` starts exactly if the head is known by then. Otherwise it goes by
    /// timestamps, which a dev chain makes up. No read is delayed by this, since nothing is stored yet.
    async fn wait_for_first_head(&self) {
        let Some(fold) = self.generations.canonical().filter(|_| !self.around.pool.is_empty()) else { return };
        let is_asking = || self.fetcher(&fold).is_some_and(|fetcher| fetcher.trouble().is_none());
        let answered =
            self.signals.status.until(|| (fold.timeline().progress().head.is_some() || !is_asking()).then_some(()));
        self.database.runtime.within(FIRST_HEAD_PATIENCE, answered).await;
    }
}
