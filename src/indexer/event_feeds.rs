//! The subscriptions that read the stream. Each runs until it is cancelled or fails.

use super::admission::Need;
use super::reads::options;
use super::{Indexer, Session};
use crate::error::{Code, Result};
use crate::fold::{EventQuery, Fold};
use crate::hub::{Confirmations, EventFeed, Facts, Outlet};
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
    ) -> Result<Infallible> {
        let options =
            options(query).only("A subscription to events", &["event", "address", "where", "from", "confirmations"])?;
        let mut fold = self.admitted(session, Need::Events(options)).await?;
        let mut query = EventQuery::parse(&fold.definition, options)?;
        let mut feed = self.open_feed(&fold, options).await?;
        outlet.confirm(&feed.cursor());
        loop {
            outlet.flush();
            let changed = self.vault.changed.next();
            let canonical = self.admitted(session, Need::Events(options)).await?;
            if !Rc::ptr_eq(&canonical, &fold) {
                if canonical.stream.digest() != fold.stream.digest() {
                    let message = "A generation on another stream has become canonical. Subscribe again from 'start'.";
                    return Err(Code::SubscriptionLost.error(message));
                }
                (query, fold) = (EventQuery::parse(&canonical.definition, options)?, canonical);
            }
            if !outlet.has_credit() {
                changed.await;
                continue;
            }
            let (stream, gate) = (&fold.stream, feed.confirmations.gate(&fold));
            let item = if let Some(rollback) = feed.take_back(stream)? {
                Some(rollback)
            } else if feed.next() < gate {
                let promised = stream.position(gate);
                let run = query.read(&fold, feed.next()..gate, false).await?;
                (stream.valid_until(&promised) == gate).then(|| feed.advance(stream, &query, &run)).flatten()
            } else {
                self.halt().map_or(Ok(()), Err)?;
                changed.await;
                continue;
            };
            item.inspect(|item| outlet.send(item));
            outlet.flush();
            self.vault.runtime.pause().await;
        }
    }

    /// `events.list`, read again whenever the events or `caughtUp` may have changed.
    pub(super) async fn watch_events(
        &self,
        session: &Session,
        outlet: &Outlet,
        query: &Option<Value>,
    ) -> Result<Infallible> {
        outlet.confirm("null");
        let (runtime, mut sent) = (&self.vault.runtime, None);
        loop {
            let fold = self.admitted(session, Need::Events(options(query))).await?;
            let look = || self.canonical().map(|(fold, as_of)| (Rc::as_ptr(&fold), fold.version(), as_of.caught_up));
            let (seen, started) = (look(), runtime.now());
            let (members, as_of) = self.event_page(&fold, query).await?;
            if sent.as_ref().is_none_or(|(earlier, caught_up)| *earlier != members || *caught_up != as_of.caught_up) {
                outlet.send(&as_of.stamp(&members));
                outlet.flush();
                sent = Some((members, as_of.caught_up));
            }
            // A costly query gets a small share of the worker's time.
            let took = runtime.now() - started;
            if took > 2.0 {
                runtime.sleep((took * 8.0).min(2_000.0)).await;
            }
            self.vault.changed.until(|| (outlet.has_credit() && look() != seen).then_some(())).await;
        }
    }

    async fn open_feed(&self, fold: &Fold, options: Options<'_>) -> Result<EventFeed> {
        let (stream, confirmations) = (&fold.stream, Confirmations::parse(options)?);
        self.halt().map_or(Ok(()), Err)?;
        let from = options.read("from", "'start', 'now' or a cursor", Value::as_str)?;
        let next = match from.unwrap_or("now") {
            "start" => 0,
            "now" => {
                // History that is still to be folded is not news, so the head has to be known first.
                let known = || match self.halt() {
                    Some(halt) => Some(Err(halt)),
                    None if self.around.pool.is_empty() || stream.is_current().is_some() => Some(Ok(())),
                    None => None,
                };
                self.vault.changed.until(known).await?;
                let end = stream.head().map_or(0, |head| head + 1);
                match confirmations {
                    _ if self.as_of(fold).caught_up => confirmations.gate(fold),
                    Confirmations::Depth(depth) => end.saturating_sub(depth),
                    Confirmations::Final => {
                        stream.tip().map_or(end, |tip| end.saturating_sub(tip.head + 1 - tip.unsettled))
                    }
                }
            }
            cursor => {
                let expected = "'start', 'now' or the `cursor` of an earlier item";
                return EventFeed::resume(cursor, confirmations)
                    .ok_or_else(|| Code::InvalidCursor.error(options.wrong("from", expected).message));
            }
        };
        Ok(EventFeed::new(stream.position(next), confirmations))
    }
}
