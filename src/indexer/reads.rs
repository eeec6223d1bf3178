//! Reads of rows and events. A read of rows is of exactly one block.
//!
//! It is first tried in the task that brought it. If it turns out to be long, it starts again on a snapshot, in turns.

use super::admission::Need;
use super::{Indexer, Session};
use crate::error::{Code, Result};
use crate::event_query::{EventPage, EventQuery, Paging};
use crate::fold::Fold;
use crate::hub::{AsOf, array, page_members, row_page_members, too_large, within_limit};
use crate::protocol::{Read, ReadKind};
use crate::runtime::Pace;
use crate::state::limits::ANSWER_BYTES;
use crate::state::{Aggregate, Query, Row, Schema, State, View};
use crate::value::{JsonSink, Options, describe};
use futures::FutureExt;
use serde_json::Value;
use std::rc::Rc;

const MOST_READS: usize = 10_000;

/// One `read`, or with `all` a `readAll` and its options.
pub struct Reads {
    pub reads: Vec<Read>,
    pub all: Option<Option<Value>>,
}

pub fn options(query: &Option<Value>) -> Options<'_> {
    Options::of(query.as_ref(), Code::InvalidQuery)
}

fn waits(options: Options) -> Result<bool> {
    Ok(options.choice("wait", &["synced"])?.is_some())
}

/// The state that answers some reads.
struct Target {
    fold: Rc<Fold>,
    /// The blocks from this one on count as undone.
    before: u64,
    as_of: AsOf,
}

impl Reads {
    fn options(&self) -> Result<Options<'_>> {
        match &self.all {
            Some(query) => options(query).only("`readAll`", &["at", "wait"]),
            None => Ok(options(&self.reads[0].query)),
        }
    }

    fn waits(&self) -> Result<bool> {
        self.reads.iter().try_fold(waits(self.options()?)?, |any, read| Ok(waits(options(&read.query))? || any))
    }
}

impl Indexer {
    /// `None` if it has to wait.
    pub(super) fn read_now(&self, session: &Session, reads: &Reads) -> Result<Option<String>> {
        if reads.waits()? { Ok(None) } else { self.read_if_short(session, reads) }
    }

    fn read_if_short(&self, session: &Session, reads: &Reads) -> Result<Option<String>> {
        let Some(target) = self.target(session, reads)? else { return Ok(None) };
        let now = || self.database.runtime.now();
        let pace = self.hub.borrow_mut().reads.allowance(&now);
        let answer = answer_all(&target.fold.state(), &target, reads, &pace).now_or_never();
        self.hub.borrow_mut().reads.charge(&pace, &now);
        answer.transpose()
    }

    pub(super) async fn read_later(&self, session: &Session, reads: &Reads) -> Result<String> {
        if reads.waits()? {
            self.synced(session, None).await?;
        }
        let admitted = || self.signals.status.until(|| self.target(session, reads).transpose());
        admitted().await?;
        // Only its wait may have kept it from being answered at once.
        if let Some(answer) = self.read_if_short(session, reads)? {
            return Ok(answer);
        }
        let lining_up = self.hub.borrow_mut().reads.line_up(session.id);
        let _place = lining_up.await;
        let pace = Pace::in_turns(&self.database.runtime);
        pace.pause().await;
        let target = loop {
            let target = admitted().await?;
            if target.fold.state().sharing().is_shareable() {
                break target;
            }
            target.fold.until_shareable().await;
        };
        let snapshot = target.fold.state().snapshot(target.before);
        within_limit(&pace, Box::pin(answer_all(&snapshot, &target, reads, &pace))).await?
    }

    pub(super) async fn list_events(&self, session: &Session, query: &Option<Value>) -> Result<String> {
        if waits(options(query))? {
            self.synced(session, None).await?;
        }
        let (members, as_of) =
            self.event_page(session, &*self.admitted(session, Need::Events(options(query))).await?, query).await?;
        Ok(as_of.stamp(&members))
    }

    pub(super) fn event_query(&self, fold: &Fold, options: Options) -> Result<EventQuery> {
        let (contracts, timeline) = (fold.definition().contracts.clone(), fold.timeline().clone());
        EventQuery::parse(contracts, timeline, self.database.runtime.clone(), options)
    }

    pub(super) async fn event_page(
        &self,
        session: &Session,
        fold: &Fold,
        query: &Option<Value>,
    ) -> Result<(String, AsOf)> {
        let options = options(query).only("A query of events", &Paging::KEYS)?;
        let (query, paging) = (self.event_query(fold, options)?, Paging::parse(options)?);
        let caught_up = self.as_of_for(session, fold).caught_up;
        let EventPage { events, next, end } = query.list(&|| fold.valid_next(), &paging).await?;
        let block = (end > fold.timeline().progress().start).then(|| end - 1);
        Ok((page_members("events", &array(&events), next.as_deref()), AsOf { block, caught_up }))
    }

    /// `None` until a generation that suits the tab is canonical.
    fn target(&self, session: &Session, reads: &Reads) -> Result<Option<Target>> {
        if reads.reads.len() > MOST_READS {
            return Err(
                Code::LimitExceeded.error(format!("`readAll` takes at most {MOST_READS} reads. Use `list` with `in`."))
            );
        }
        for read in &reads.reads {
            if self.admit(session, Need::Entity(&read.entity))?.is_none() {
                return Ok(None);
            }
        }
        let fold = self.generations.canonical().ok_or_else(|| self.no_generation())?;
        let Some(at) = reads.options()?.count("at")? else {
            return Ok(Some(Target { before: u64::MAX, as_of: self.as_of_for(session, &fold), fold }));
        };
        check_kept(&fold, at)?;
        Ok(Some(Target { fold, before: at + 1, as_of: AsOf { block: Some(at), caught_up: true } }))
    }
}

fn check_kept(fold: &Fold, at: u64) -> Result<()> {
    let is_complete = fold.timeline().progress().last_wanted.is_some_and(|end| fold.next() > end);
    if at >= fold.next() && !is_complete {
        return Err(Code::BlockUnavailable.error(format!("Block {at} is not indexed yet. Await `synced({at})` first.")));
    }
    let floor = fold.state().floor();
    if at + 1 < floor {
        return Err(Code::BlockUnavailable.error(format!(
            "State is kept back to block {}, so it cannot be read at block {at}. Set the processor's `history` to keep more.",
            floor - 1
        )));
    }
    Ok(())
}

/// `state` is that of the target's fold, or a snapshot of it.
async fn answer_all(state: &State, target: &Target, reads: &Reads, pace: &Pace) -> Result<String> {
    let view = state.view_before(target.before).expect("a target's block is kept");
    if reads.all.is_some() && reads.reads.iter().any(|read| options(&read.query).get("at").is_some()) {
        return Err(Code::InvalidQuery.error("`readAll` reads at one block. Put `at` in its second argument."));
    }
    let (mut results, mut bytes) = (Vec::new(), 0);
    for read in &reads.reads {
        pace.step(Row::SEEK_WORK).await;
        let result = answer(state.schema(), view, read, target.as_of, pace).await?;
        if reads.all.is_none() {
            return Ok(result);
        }
        bytes += result.len();
        if bytes > ANSWER_BYTES {
            return Err(too_large());
        }
        pace.count(result.len() / 16);
        results.push(result);
    }
    Ok(target.as_of.stamp(&page_members("results", &array(&results), None)))
}

async fn answer(schema: &Schema, view: View<'_>, read: &Read, as_of: AsOf, pace: &Pace) -> Result<String> {
    let view = view.paced(pace);
    let id = schema.find(&read.entity)?;
    let (entity, subject) = (&schema.entities()[id], read.subject.as_ref().unwrap_or(&Value::Null));
    let query = |what, keys| {
        options(&read.query).only(what, keys)?;
        Query::parse(schema, id, read.query.as_ref()).inspect(|query| pace.count(query.parse_work()))
    };
    let aggregate = match read.kind {
        ReadKind::Get => {
            options(&read.query).only("`get`", &["at", "wait"])?;
            let row = view.get(id, &entity.key_of(subject)?).await;
            return Ok(JsonSink::render(|sink| match &row {
                Some(row) => entity.emit(row, sink),
                None => sink.null(),
            }));
        }
        ReadKind::List => {
            let page = view.list(&query("`list`", &["where", "orderBy", "limit", "after", "at", "wait"])?).await?;
            return Ok(as_of.stamp(&row_page_members(entity, &page, pace).await?));
        }
        ReadKind::Count => return Ok(view.count(&query("`count`", &["where", "at", "wait"])?).await.to_string()),
        ReadKind::Sum => Aggregate::Sum,
        ReadKind::Min => Aggregate::Min,
        ReadKind::Max => Aggregate::Max,
    };
    let not_a_name =
        || Code::InvalidQuery.error(format!("Name the field to total or compare, not {}.", describe(subject)));
    view.aggregate(
        &query("An aggregate", &["where", "at", "wait"])?,
        aggregate,
        subject.as_str().ok_or_else(not_a_name)?,
    )
    .await
}
