//! The subscriptions that read the stream. Each runs until it is cancelled or fails.

use super::admission::Need;
use super::reads::options;
use super::start::Call;
use super::{Indexer, Session};
use crate::error::{Code, Result};
use crate::fold::Fold;
use crate::hub::{Confirmations, EventFeed, Facts, Outlet};
use crate::protocol::Called;
use crate::timeline::Direction;
use crate::value::Options;
use serde_json::Value;
use std::convert::Infallible;
use std::rc::Rc;

impl Indexer {
    pub(super) async fn pump_events(
        &self,
        session: &Session,
        outlet: &Outlet,
        query: &Option<Value>,
        called: &Called,
    ) -> Result<Infallible> {
        let options =
            options(query).only("A subscription to events", &["event", "address", "where", "from", "confirmations"])?;
        let call = self.note_call(called, Confirmations::parse(options)?);
        let mut fold = self.admitted_iterator(session, Need::Events(options)).await?;
        let mut query = self.event_query(&fold, options)?;
        let mut feed = self.open_feed(session, &fold, options, call).await?;
        outlet.confirm(&feed.cursor());
        loop {
            outlet.flush();
            let changed = self.signals.status_or_credit.next();
            let canonical = self.admitted_iterator(session, Need::Events(options)).await?;
            if !Rc::ptr_eq(&canonical, &fold) {
                if canonical.definition().digest() != fold.definition().digest() {
                    let message = "A generation on another stream has become canonical. Subscribe again from 'start'.";
                    return Err(Code::SubscriptionLost.error(message));
                }
                (query, fold) = (self.event_query(&canonical, options)?, canonical);
            }
            if !outlet.has_credit() {
                changed.await;
                continue;
            }
            let (timeline, gate) = (fold.timeline(), feed.confirmations.gate(&fold));
            let item = if let Some(rollback) = feed.take_back(&**timeline)? {
                Some(rollback)
            } else if feed.next() < gate {
                let promised = timeline.position(gate);
                let chunk = query.read(feed.next()..gate, Direction::Forward).await?;
                timeline.is_valid(&promised).then(|| feed.advance(&query, &chunk)).flatten()
            } else {
                self.halt().map_or(Ok(()), Err)?;
                changed.await;
                continue;
            };
            item.inspect(|item| outlet.send(item));
            outlet.flush();
            self.database.runtime.pause().await;
        }
    }

    /// `events.list`, read again whenever the events or `caughtUp` may have changed. An error only suspends it.
    pub(super) async fn watch_events(&self, session: &Session, outlet: &Outlet, query: &Option<Value>) -> Infallible {
        outlet.confirm("null");
        let (runtime, mut sent) = (&self.database.runtime, None);
        let admit = || self.admit(session, Need::Events(options(query)));
        let look = || {
            let state = |fold: Rc<Fold>| {
                (
                    Rc::as_ptr(&fold),
                    fold.version(),
                    self.as_of_for(session, &fold).caught_up,
                    fold.timeline().progress().damaged_from,
                )
            };
            admit().map(|admitted| admitted.map(state)).map_err(|error| error.code)
        };
        loop {
            let (seen, started) = (look(), runtime.now());
            let page = match admit() {
                Ok(Some(fold)) => self.event_page(session, &fold, query).await.map(Some),
                Ok(None) => Ok(None),
                Err(refusal) => Err(refusal),
            };
            match page {
                Ok(Some((members, as_of))) => {
                    let now = (members, as_of.caught_up);
                    if sent.as_ref() != Some(&now) || outlet.is_suspended() {
                        outlet.send(&as_of.stamp(&now.0));
                    }
                    sent = Some(now);
                }
                Ok(None) => {}
                Err(error) => outlet.suspend(&error),
            }
            outlet.flush();
            // A costly query gets a small share of the worker's time.
            let took = runtime.now() - started;
            if took > 2.0 {
                runtime.sleep((took * 8.0).min(2_000.0)).await;
            }
            self.signals.status_or_credit.until(|| (outlet.has_credit() && look() != seen).then_some(())).await;
        }
    }

    async fn open_feed(
        &self,
        session: &Session,
        fold: &Fold,
        options: Options<'_>,
        call: Option<Call>,
    ) -> Result<EventFeed> {
        let (timeline, confirmations) = (fold.timeline(), Confirmations::parse(options)?);
        self.halt().map_or(Ok(()), Err)?;
        let from = options.read("from", "'start', 'now' or a cursor", Value::as_str)?;
        let next = match from.unwrap_or("now") {
            "start" => 0,
            "now" => self.first_block(session, call.as_ref()).await?,
            cursor => {
                let expected = "'start', 'now' or the `cursor` of an earlier item";
                return EventFeed::resume(cursor, confirmations)
                    .ok_or_else(|| Code::InvalidCursor.error(options.wrong("from", expected).message));
            }
        };
        Ok(EventFeed::new(timeline.position(next), confirmations))
    }
}
