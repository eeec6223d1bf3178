//! The subscriptions to events. Reading a timeline may wait for storage, so each runs as a task of its own.

use super::start::{StartFinder, StartPoint};
use crate::error::{Code, Result};
use crate::fold::Fold;
use crate::hub::{Confirmations, EventFeed, Subscriber, query_options};
use crate::indexer::admission::Admission;
use crate::indexer::phases::Phases;
use crate::indexer::reads::{EventReads, RenderedPage};
use crate::indexer::sessions::{Declarations, Session};
use crate::protocol::Called;
use crate::runtime::{Runtime, Signal};
use crate::timeline::Direction;
use crate::value::Options;
use serde_json::Value;
use std::rc::Rc;

const SUBSCRIPTION_KEYS: [&str; 5] = ["event", "address", "where", "from", "confirmations"];

/// A watched query that takes longer than this rests after each read, so that it gets a small share of the worker.
const COSTLY_READ_MS: f64 = 2.0;
/// It rests this many times as long as the read took, up to [`MAX_REST_MS`].
const REST_FACTOR: f64 = 8.0;
const MAX_REST_MS: f64 = 2_000.0;

/// Serves `events.subscribe` and `events.watch`.
pub struct EventSubscriptions {
    runtime: Rc<dyn Runtime>,
    phases: Rc<Phases>,
    admission: Rc<Admission>,
    reads: Rc<EventReads>,
    start_finder: Rc<StartFinder>,
    /// Raised when the status may have changed, or a tab has returned credit.
    status_or_credit: Signal,
}

/// All that a watched page depends on. While this stays the same, the page is not read again.
#[derive(PartialEq, Eq)]
enum PageInputs {
    Refused(Code),
    Waiting,
    Admitted { fold: *const Fold, version: u64, caught_up: bool, damaged_from: Option<u64> },
}

impl EventSubscriptions {
    pub fn new(
        runtime: &Rc<dyn Runtime>,
        phases: &Rc<Phases>,
        admission: &Rc<Admission>,
        reads: &Rc<EventReads>,
        start_finder: &Rc<StartFinder>,
        status_or_credit: Signal,
    ) -> Self {
        Self {
            runtime: runtime.clone(),
            phases: phases.clone(),
            admission: admission.clone(),
            reads: reads.clone(),
            start_finder: start_finder.clone(),
            status_or_credit,
        }
    }

    /// `events.subscribe`: sends each matching event once, and a rollback after a reorg. It returns only if it fails.
    pub(super) async fn send_events(
        &self,
        session: &Session,
        subscriber: &Subscriber,
        query: &Option<Value>,
        called: &Called,
    ) -> Result<()> {
        let options = query_options(query).only("A subscription to events", &SUBSCRIPTION_KEYS)?;
        let (needed, confirmations) = (Declarations::Events(options), Confirmations::parse(options)?);
        let start = self.start_finder.note_call(called, confirmations);
        let mut fold = self.admission.until_iterator_admitted(session, needed).await?;
        let mut query = self.reads.parse_query(&fold, options)?;
        let mut feed = self.open_feed(session, &fold, options, confirmations, start).await?;
        subscriber.confirm(&feed.cursor());
        loop {
            subscriber.flush();
            let changed = self.status_or_credit.next();
            let canonical = self.admission.until_iterator_admitted(session, needed).await?;
            if !Rc::ptr_eq(&canonical, &fold) {
                if canonical.definition().digest() != fold.definition().digest() {
                    let message = "A generation on another stream has become canonical. Subscribe again from 'start'.";
                    return Err(Code::SubscriptionLost.error(message));
                }
                query = self.reads.parse_query(&canonical, options)?;
                fold = canonical;
            }
            if !subscriber.has_credit() {
                changed.await;
                continue;
            }
            let (timeline, confirmed_end) = (fold.timeline(), confirmations.confirmed_end(&fold));
            let item = if let Some(rollback) = feed.roll_back(&**timeline)? {
                Some(rollback)
            } else if feed.next() < confirmed_end {
                // A reorg during the read may replace the blocks. The chunk is then dropped, and read again.
                let position = timeline.position(confirmed_end);
                let chunk = query.read(feed.next()..confirmed_end, Direction::Forward).await?;
                if timeline.is_valid(&position) { feed.advance(&query, &chunk) } else { None }
            } else {
                self.check_not_halted()?;
                changed.await;
                continue;
            };
            if let Some(item) = item {
                subscriber.send(&item);
            }
            subscriber.flush();
            self.runtime.pause().await;
        }
    }

    /// `events.watch`: sends the result of `events.list` whenever it changes. It never returns, since an error only
    /// suspends it.
    pub(super) async fn send_pages(
        &self,
        session: &Session,
        subscriber: &Subscriber,
        query: &Option<Value>,
    ) -> Result<()> {
        subscriber.confirm("null");
        let options = query_options(query);
        let mut last_page: Option<RenderedPage> = None;
        loop {
            let (inputs, started) = (self.page_inputs(session, options), self.runtime.now());
            let page = match self.admission.admit(session, Declarations::Events(options)) {
                Ok(Some(fold)) => self.reads.page(session, &fold, options).await.map(Some),
                Ok(None) => Ok(None),
                Err(refusal) => Err(refusal),
            };
            match page {
                Ok(Some(page)) => {
                    if last_page.is_none_or(|last| page.differs_from(&last)) || subscriber.is_suspended() {
                        subscriber.send(&page.to_json());
                    }
                    last_page = Some(page);
                }
                Ok(None) => {}
                Err(error) => subscriber.suspend(&error),
            }
            subscriber.flush();
            let elapsed = self.runtime.now() - started;
            if elapsed > COSTLY_READ_MS {
                self.runtime.sleep((elapsed * REST_FACTOR).min(MAX_REST_MS)).await;
            }
            let is_due = || subscriber.has_credit() && self.page_inputs(session, options) != inputs;
            self.status_or_credit.until(|| is_due().then_some(())).await;
        }
    }

    fn page_inputs(&self, session: &Session, options: Options) -> PageInputs {
        match self.admission.admit(session, Declarations::Events(options)) {
            Err(refusal) => PageInputs::Refused(refusal.code),
            Ok(None) => PageInputs::Waiting,
            Ok(Some(fold)) => PageInputs::Admitted {
                fold: Rc::as_ptr(&fold),
                version: fold.version(),
                caught_up: self.admission.as_of_for(session, &fold).caught_up,
                damaged_from: fold.timeline().progress().damaged_from,
            },
        }
    }

    /// A feed at the place that the option `from` names.
    async fn open_feed(
        &self,
        session: &Session,
        fold: &Fold,
        options: Options<'_>,
        confirmations: Confirmations,
        start: Option<StartPoint>,
    ) -> Result<EventFeed> {
        self.check_not_halted()?;
        let from = options.read("from", "'start', 'now' or a cursor", Value::as_str)?;
        let first_block = match from.unwrap_or("now") {
            "start" => 0,
            "now" => self.start_finder.first_block(session, start.as_ref()).await?,
            cursor => {
                let expected = "'start', 'now' or the `cursor` of an earlier item";
                return EventFeed::resume(cursor, confirmations)
                    .ok_or_else(|| options.wrong("from", expected).with_code(Code::InvalidCursor));
            }
        };
        Ok(EventFeed::new(fold.timeline().position(first_block), confirmations))
    }

    fn check_not_halted(&self) -> Result<()> {
        self.phases.halt_of_canonical().map_or(Ok(()), Err)
    }
}
