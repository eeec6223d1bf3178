//! One row subscription: what it is still to be given.

use super::answer::row_array;
use crate::error::{Code, Error, Result};
use crate::runtime::Pace;
use crate::state::limits::PAGE_ROWS;
use crate::state::{Change, Commit, Entity, Query, Row, Schema, State};
use crate::value::{JsonSink, Sink, names};
use foldhash::HashMap;
use std::collections::VecDeque;
use std::rc::Rc;

/// The memory that the changes waiting for one subscriber may take.
pub const BACKLOG_BYTES: usize = 32 << 20;

/// Items go out in the order of its fields: `seed`, `rollback`, then `queue`. A commit that bears on the query has been
/// given exactly if it lies below the queue.
pub struct RowFeed {
    schema: Rc<Schema>,
    query: Query,
    promised_final: bool,
    /// Blocks below this are released.
    gate: u64,
    /// The subscriber knows nothing of the blocks below this.
    since: u64,
    /// As tagged JSON.
    seed: Option<String>,
    rollback: Option<Step>,
    queue: VecDeque<Step>,
    backlog: usize,
    backlog_limit: usize,
    failure: Option<Error>,
}

/// What some blocks do to the subscriber's view, in which a row that does not match is no row.
struct Step {
    first: u64,
    last: u64,
    changes: Vec<Change>,
}

impl Step {
    fn weight(&self) -> usize {
        let rows = self.changes.iter().flat_map(|change| change.before.iter().chain(&change.after));
        size_of::<Self>() + rows.map(Row::weight).sum::<usize>()
    }
}

impl RowFeed {
    /// Blocks below `gate` are released. The seed is the state before it.
    pub async fn open(
        state: &State,
        query: Query,
        seed: bool,
        gate: u64,
        promised_final: bool,
        pace: &Pace,
    ) -> Result<Self> {
        query.reject_paging("A row subscription")?;
        let view = state.view_before(gate).ok_or_else(|| {
            Code::BlockUnavailable.error(format!(
                "The subscription would start before block {gate}, but state is kept only from before block {}. Ask \
                 for fewer confirmations, or keep more history in the processor.",
                state.floor()
            ))
        })?;
        let too_many = |_| {
            let cure = "Narrow `where`, or subscribe with no seed.";
            Code::LimitExceeded.error(format!("The seed would have more than {PAGE_ROWS} rows. {cure}"))
        };
        let mut feed = Self {
            schema: state.schema().clone(),
            seed: None,
            query,
            promised_final,
            gate,
            since: if seed { 0 } else { u64::MAX },
            rollback: None,
            queue: VecDeque::new(),
            backlog: 0,
            backlog_limit: BACKLOG_BYTES,
            failure: None,
        };
        if seed {
            let page = view.paced(pace).list(&feed.query).await.map_err(too_many)?;
            let rows = row_array(feed.entity(), &page.rows, pace).await?;
            feed.seed = Some(format!(r#"{{"kind":"seed","at":"origin","rows":{rows}}}"#));
        }
        for commit in state.journal(gate) {
            feed.applied(commit, pace).await;
        }
        feed.failure.take().map_or(Ok(feed), Err)
    }

    /// The subscriber's view is the state before this block.
    pub fn first_owed(&self) -> u64 {
        self.queue.front().map_or(u64::MAX, |step| step.first)
    }

    /// The same subscription on another state, if before block `end` that has the same matching rows.
    pub async fn moved(&self, from: &State, to: &State, query: Query, end: u64, pace: &Pace) -> Option<Self> {
        let moved = Self::open(to, query, false, end, self.promised_final, pace).await.ok()?;
        let is_told = self.seed.is_none() && self.rollback.is_none() && self.failure.is_none();
        (is_told && self.entity().same_as(moved.entity())).then_some(())?;
        let given = from.view_before(end)?.paced(pace).list(&self.query).await.ok()?;
        let found = to.view_before(end)?.paced(pace).list(&moved.query).await.ok()?;
        (given == found).then(|| Self { gate: self.gate, since: self.since.min(moved.first_owed()), ..moved })
    }

    /// In place of [`BACKLOG_BYTES`].
    pub fn set_backlog_limit(&mut self, bytes: usize) {
        self.backlog_limit = bytes;
    }

    /// Blocks below `gate` are released. Call this while the tab has no credit: only released blocks can be merged.
    pub fn release(&mut self, gate: u64) {
        self.gate = gate;
    }

    pub async fn applied(&mut self, commit: &Commit, pace: &Pace) {
        let changes = self.visible(commit, false, pace).await;
        if changes.is_empty() || self.failure.is_some() {
            return;
        }
        self.since = self.since.min(commit.block);
        self.push(Step { first: commit.block, last: commit.block, changes });
        self.bound_backlog();
    }

    /// The blocks from `from` on were undone. `commits` are theirs, newest first.
    pub async fn reverted(&mut self, from: u64, commits: &[Rc<Commit>], pace: &Pace) {
        if self.failure.is_some() {
            return;
        }
        if self.promised_final && from < self.gate {
            return self.fail(Code::FinalityViolated.error(format!(
                "Block {from} was released as final, and has been taken back. Subscribe again and rebuild the view."
            )));
        }
        let mut undone = Vec::new();
        for commit in commits {
            undone.push((commit.block, self.visible(commit, true, pace).await));
        }
        // What takes back the blocks from one up to, but not including, another.
        let undoing = |from: u64, to: u64| {
            let blocks = undone.iter().filter(move |(block, _)| (from..to).contains(block));
            blocks.flat_map(|(_, changes)| changes.iter().cloned())
        };
        let queued_from = self.first_owed();
        while let Some(mut step) = self.pop_back_if_reaches(from) {
            if step.first < from {
                step.changes.extend(undoing(from, step.last + 1));
                self.push(Step { last: from - 1, changes: net(self.entity(), &step.changes), ..step });
            }
        }
        let deepens = self.rollback.as_ref().is_some_and(|waiting| from < waiting.first);
        if deepens || undoing(self.since, queued_from).next().is_some() {
            let mut changes = self.rollback.take().map_or(Vec::new(), |earlier| earlier.changes);
            changes.extend(undoing(from, queued_from));
            self.rollback = Some(Step { first: from, last: from, changes: net(self.entity(), &changes) });
        }
    }

    /// The next item as tagged JSON, if one is ready.
    pub fn take(&mut self, gate: u64) -> Result<Option<String>> {
        self.release(gate);
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        if self.seed.is_some() {
            return Ok(self.seed.take());
        }
        if let Some(step) = self.rollback.take() {
            return Ok(Some(self.render("rolledBack", "forkPoint", step.first as f64 - 1.0, &step.changes)));
        }
        while let Some(step) = self.pop_released() {
            if !step.changes.is_empty() {
                return Ok(Some(self.render("changed", "block", step.last as f64, &step.changes)));
            }
        }
        Ok(None)
    }

    fn entity(&self) -> &Entity {
        &self.schema.entities()[self.query.entity()]
    }

    async fn visible(&self, commit: &Commit, reverted: bool, pace: &Pace) -> Vec<Change> {
        let mut visible = Vec::new();
        for change in commit.changes_to(self.query.entity()) {
            let (before, after) = change.sides(reverted);
            let [before, after] = [before, after].map(|row| row.filter(|row| self.query.test(row, pace)).cloned());
            visible.extend((before != after).then_some(Change { entity: change.entity, before, after }));
            pace.step(Row::VISIT_WORK).await;
        }
        visible
    }

    fn push(&mut self, step: Step) {
        self.backlog += step.weight();
        self.queue.push_back(step);
    }

    /// Every block of a merged step was released once, so a gate that has since moved back into it holds none back.
    fn pop_released(&mut self) -> Option<Step> {
        self.backlog -= self.queue.front().filter(|step| step.first < self.gate)?.weight();
        self.queue.pop_front()
    }

    fn pop_back_if_reaches(&mut self, block: u64) -> Option<Step> {
        self.backlog -= self.queue.back().filter(|step| step.last >= block)?.weight();
        self.queue.pop_back()
    }

    fn bound_backlog(&mut self) {
        if self.backlog <= self.backlog_limit {
            return;
        }
        if let Some(mut merged) = self.pop_released() {
            while let Some(step) = self.pop_released() {
                merged.last = step.last;
                merged.changes.extend(step.changes);
            }
            merged.changes = net(self.entity(), &merged.changes);
            self.backlog += merged.weight();
            self.queue.push_front(merged);
        }
        // With less room than this, nearly every block would pay for another merge.
        if self.backlog > self.backlog_limit / 4 * 3 {
            self.fail(Code::SubscriptionLost.error(
                "More changes are waiting than a subscription may hold. Subscribe again with a seed, and take items \
                 sooner, narrow `where`, or ask for fewer confirmations.",
            ));
        }
    }

    fn fail(&mut self, failure: Error) {
        (self.seed, self.rollback, self.queue, self.backlog) = (None, None, VecDeque::new(), 0);
        self.failure = Some(failure);
    }

    fn render(&self, kind: &str, block_name: &str, block: f64, changes: &[Change]) -> String {
        let puts: Vec<&Row> = changes.iter().filter_map(|change| change.after.as_ref()).collect();
        let deletes: Vec<&Row> = changes.iter().filter(|change| change.after.is_none()).map(Change::row).collect();
        JsonSink::render(|sink| {
            sink.record(&names(&["kind", block_name, "puts", "deletes"]));
            sink.text(kind);
            sink.number(block);
            self.emit_rows(&puts, Entity::emit, sink);
            self.emit_rows(&deletes, Entity::emit_key, sink);
            sink.end();
        })
    }

    fn emit_rows(&self, rows: &[&Row], emit: fn(&Entity, &Row, &mut dyn Sink), sink: &mut dyn Sink) {
        sink.list(rows.len());
        rows.iter().for_each(|row| emit(self.entity(), row, sink));
        sink.end();
    }
}

/// One change for each key that `changes`, made in order, leave different.
fn net(entity: &Entity, changes: &[Change]) -> Vec<Change> {
    let (mut net, mut places) = (Vec::<Change>::new(), HashMap::default());
    for change in changes {
        let place = *places.entry(entity.key_bytes(change.row())).or_insert(net.len());
        match net.get_mut(place) {
            Some(earlier) => earlier.after = change.after.clone(),
            None => net.push(change.clone()),
        }
    }
    net.retain(|change| change.before != change.after);
    net
}
