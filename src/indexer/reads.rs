//! Reads of rows and events. A read of rows is one synchronous look at the state, so it never sees half a block.

use super::admission::Need;
use super::{Indexer, Session};
use crate::error::{Code, Result};
use crate::fold::{EventPage, EventQuery, Fold, Paging};
use crate::hub::{AsOf, array, page_members, row_page_members};
use crate::protocol::{Read, ReadKind};
use crate::state::{Aggregate, Query, State, View};
use crate::value::{JsonSink, Options, describe};
use serde_json::Value;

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
        if reads.waits()? { Ok(None) } else { self.read(session, reads) }
    }

    pub(super) async fn read_later(&self, session: &Session, reads: &Reads) -> Result<String> {
        if reads.waits()? {
            self.synced(session, None).await?;
        }
        self.vault.changed.until(|| self.read(session, reads).transpose()).await
    }

    pub(super) async fn list_events(&self, session: &Session, query: &Option<Value>) -> Result<String> {
        if waits(options(query))? {
            self.synced(session, None).await?;
        }
        let (members, as_of) =
            self.event_page(session, &*self.admitted(session, Need::Events(options(query))).await?, query).await?;
        Ok(as_of.stamp(&members))
    }

    pub(super) async fn event_page(
        &self,
        session: &Session,
        fold: &Fold,
        query: &Option<Value>,
    ) -> Result<(String, AsOf)> {
        let options = options(query).only("A query of events", &Paging::KEYS)?;
        let (query, paging) = (EventQuery::parse(&fold.definition, options)?, Paging::parse(options)?);
        let caught_up = self.as_of_for(session, fold).caught_up;
        let EventPage { events, next, end } = query.list(fold, &paging).await?;
        let block = (end > fold.stream.start()).then(|| end - 1);
        Ok((page_members("events", &array(&events), next.as_deref()), AsOf { block, caught_up }))
    }

    fn read(&self, session: &Session, reads: &Reads) -> Result<Option<String>> {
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
        let (state, at, mut as_of) = (fold.state(), reads.options()?.count("at")?, self.as_of_for(session, &fold));
        let view = view_at(&fold, &state, at)?;
        if at.is_some() {
            as_of = AsOf { block: at, caught_up: true };
        }
        if reads.all.is_none() {
            return answer(&fold, &view, &reads.reads[0], as_of).map(Some);
        }
        if reads.reads.iter().any(|read| options(&read.query).get("at").is_some()) {
            return Err(Code::InvalidQuery.error("`readAll` reads at one block. Put `at` in its second argument."));
        }
        let results = reads.reads.iter().map(|read| answer(&fold, &view, read, as_of)).collect::<Result<Vec<_>>>()?;
        Ok(Some(as_of.stamp(&page_members("results", &array(&results), None))))
    }
}

fn view_at<'a>(fold: &Fold, state: &'a State, at: Option<u64>) -> Result<View<'a>> {
    let Some(at) = at else { return Ok(state.view()) };
    let is_complete = fold.stream.source().end().is_some_and(|end| fold.next() > end);
    if at >= fold.next() && !is_complete {
        return Err(Code::BlockUnavailable.error(format!("Block {at} is not indexed yet. Await `synced({at})` first.")));
    }
    state.view_before(at + 1).ok_or_else(|| {
        Code::BlockUnavailable.error(format!(
            "State is kept back to block {}, so it cannot be read at block {at}. Set the processor's `history` to keep more.",
            state.floor() - 1
        ))
    })
}

fn answer(fold: &Fold, view: &View, read: &Read, as_of: AsOf) -> Result<String> {
    let schema = &fold.definition.schema;
    let id = schema.find(&read.entity)?;
    let (entity, subject) = (&schema.entities()[id], read.subject.as_ref().unwrap_or(&Value::Null));
    let query = |what, keys| {
        options(&read.query).only(what, keys)?;
        Query::parse(schema, id, read.query.as_ref())
    };
    let aggregate = match read.kind {
        ReadKind::Get => {
            options(&read.query).only("`get`", &["at", "wait"])?;
            let row = view.get(id, &entity.key_of(subject)?);
            return Ok(JsonSink::render(|sink| match &row {
                Some(row) => entity.emit(row, sink),
                None => sink.null(),
            }));
        }
        ReadKind::List => {
            let page = view.list(&query("`list`", &["where", "orderBy", "limit", "after", "at", "wait"])?)?;
            return Ok(as_of.stamp(&row_page_members(entity, &page)));
        }
        ReadKind::Count => return Ok(view.count(&query("`count`", &["where", "at", "wait"])?).to_string()),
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
}
