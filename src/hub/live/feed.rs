//! One tab's subscription to a live query.

use super::queries::{LiveId, LiveQueries};
use crate::error::{Error, Result};
use crate::hub::context::PublishContext;
use crate::hub::page::AsOf;
use crate::hub::pass::PublishPass;
use crate::hub::port::Subscriber;
use crate::hub::query::{AdmittedQuery, EntityQuery};
use std::rc::Rc;

const KEYS: [&str; 4] = ["where", "orderBy", "limit", "after"];

/// Sends a live query's result whenever it differs from the last one sent. An error only suspends it.
pub struct WatchFeed {
    query: EntityQuery,
    state: WatchState,
    sent: Option<SentResult>,
    /// Whether the live query has had a new result since `sent`.
    has_news: bool,
}

enum WatchState {
    Waiting,
    /// It asks again in each pass, since the deploy that is the cause may be rolled back.
    Refused(Error),
    Admitted(LiveId),
}

/// The parts of a result that make it worth sending. A later block alone does not.
#[derive(PartialEq)]
struct SentResult {
    members: Rc<str>,
    caught_up: bool,
}

impl WatchFeed {
    pub fn new(query: EntityQuery) -> Self {
        Self { query, state: WatchState::Waiting, sent: None, has_news: true }
    }

    /// The live query that it holds, once it has been admitted.
    pub(in crate::hub) fn live_id(&self) -> Option<LiveId> {
        if let WatchState::Admitted(id) = self.state { Some(id) } else { None }
    }

    pub(in crate::hub) fn admit_if_needed(
        &mut self,
        context: &dyn PublishContext,
        session: u32,
        live_queries: &mut LiveQueries,
    ) {
        if self.live_id().is_some() {
            return;
        }
        self.state = match self.query.admit(context, session, &KEYS) {
            Ok(Some(AdmittedQuery { fold, query })) => {
                WatchState::Admitted(live_queries.acquire(&fold.definition().schema, query))
            }
            Ok(None) => WatchState::Waiting,
            Err(refusal) => WatchState::Refused(refusal),
        };
        self.has_news = true;
    }

    /// Call this when all live queries have been dropped. The feed is admitted again in the next pass.
    pub(in crate::hub) fn forget_live_query(&mut self) {
        self.state = WatchState::Waiting;
    }

    pub(in crate::hub) fn note_news(&mut self) {
        self.has_news = true;
    }

    /// Whether the tab's other live queries should wait for this one. They wait only until it has news, since on a busy
    /// fold it may always be behind. They never wait for its first result.
    pub(in crate::hub) fn awaits_job(&self, live_queries: &LiveQueries) -> bool {
        self.sent.is_some() && !self.has_news && self.live_id().is_some_and(|id| live_queries.is_behind(id))
    }

    pub(in crate::hub) fn send(
        &mut self,
        pass: &PublishPass,
        live_queries: &LiveQueries,
        session: u32,
        subscriber: &Subscriber,
        may_send: bool,
    ) {
        let outcome = match &self.state {
            WatchState::Refused(refusal) => Err(refusal.clone()),
            WatchState::Admitted(id) if may_send => self.send_result(*id, pass, live_queries, session, subscriber),
            _ => Ok(()),
        };
        if let Err(error) = outcome {
            subscriber.suspend(&error);
            // The next result is sent whatever it holds, since it tells the tab that the error is over.
            self.sent = None;
        }
    }

    fn send_result(
        &mut self,
        id: LiveId,
        pass: &PublishPass,
        live_queries: &LiveQueries,
        session: u32,
        subscriber: &Subscriber,
    ) -> Result<()> {
        let (Some(result), Some(state_as_of)) = (live_queries.result(id), pass.as_of) else { return Ok(()) };
        let tab_is_caught_up = state_as_of.caught_up && !pass.context.own_processor_is_pending(session);
        if !self.has_news && self.sent.as_ref().is_some_and(|sent| sent.caught_up == tab_is_caught_up) {
            return Ok(());
        }
        let result = result.as_ref().map_err(Clone::clone)?;
        // A query that is not behind is right for the present state, even if it was computed for an earlier one.
        let as_of = if live_queries.is_behind(id) { result.as_of } else { state_as_of };
        let as_of = AsOf { caught_up: tab_is_caught_up && as_of.caught_up, ..as_of };
        let latest = SentResult { members: result.members.clone(), caught_up: as_of.caught_up };
        if self.sent.as_ref() != Some(&latest) {
            subscriber.send(&as_of.render_with(&result.members));
        }
        self.sent = Some(latest);
        self.has_news = false;
        Ok(())
    }
}
