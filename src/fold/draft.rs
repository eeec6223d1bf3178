//! Runs the handlers over the next blocks, in short tasks, and collects what they write. The state is not touched.
//!
//! Most of the cost of a fold is in moving changed rows out of the handlers' cache. History needs no undo, so there the
//! handlers hold their rows back over many chunks, and a row that changes again and again moves once.

use super::{Delivery, EventBlocks, Failure, Fold, HandlerCall, Handlers, Job};
use crate::error::Error;
use crate::source::Routed;
use crate::state::Writes;
use crate::timeline::{Chunk, Direction, Position};
use std::cell::Cell;
use std::ops::RangeInclusive;
use std::rc::Rc;

/// Milliseconds after which a draft of history is applied, so that tabs see progress.
const DRAFT_TIME: RangeInclusive<f64> = 350.0..=1_000.0;
/// Within that, a draft lasts this many times as long as the rows of the last took to move.
const TIME_A_RELEASE: f64 = 30.0;
/// A draft keeps some 50 bytes for each log.
const MOST_DRAFT_LOGS: usize = 250_000;
/// Of the rows that the handlers hold back. The block that passes this is the draft's last.
const MOST_DRAFT_BYTES: usize = 16 << 20;

pub struct Draft {
    pub from: u64,
    /// Exclusive. Equal to `from` if a damaged segment is in the way, or a handler has left stray work.
    pub end: u64,
    pub trail: EventBlocks,
    /// One entry for each block, or for history one in all, under its last block with events.
    pub writes: Vec<(u64, Writes)>,
}

impl Draft {
    fn empty(from: u64) -> Self {
        Self { from, end: from, trail: EventBlocks::default(), writes: Vec::new() }
    }
}

/// The blocks of one task, routed.
struct RoutedChunk {
    run: Chunk,
    deliveries: Vec<Delivery>,
    logs: usize,
}

/// How much of some work fits in a task, going by how long it has taken. Reads wait for the task under way.
pub struct Stride {
    size: Cell<usize>,
    milliseconds: f64,
}

impl Stride {
    pub fn new(first: usize, milliseconds: f64) -> Self {
        Self { size: Cell::new(first), milliseconds }
    }

    pub fn measure(&self, done: usize, took: f64) {
        let stride = self.size.get();
        if done >= stride || took > self.milliseconds {
            let fitting = (done as f64 * self.milliseconds / took.max(0.1)) as usize;
            self.size.set(fitting.clamp(stride / 2, stride * 2).clamp(8, 65_536));
        }
    }
}

impl Fold {
    /// Starts at `seen`, and moves it to the end of all that it reads. Fails with the block at which a handler failed.
    pub(super) async fn draft(&self, seen: &Cell<Position>, undoable_from: u64) -> Result<Draft, (u64, Error)> {
        let (runtime, from, handlers) = (&self.database.runtime, seen.get().next, self.handlers.borrow().clone());
        let is_history = from < undoable_from;
        let time = (self.release_time.get() * TIME_A_RELEASE).clamp(*DRAFT_TIME.start(), *DRAFT_TIME.end());
        let deadline = runtime.now() + time;
        let halt = self.halt.borrow().as_ref().map_or(u64::MAX, |(block, _)| *block);
        let limit = if is_history { halt.min(undoable_from) } else { halt };
        let (mut draft, mut logs) = (Draft::empty(from), 0);
        loop {
            seen.set(Position { next: limit.min(self.timeline.progress().next), ..seen.get() });
            let Ok(run) = self.timeline.read(draft.end..seen.get().next, Direction::Forward, None).await else { break };
            let started = runtime.now();
            let (mut chunk, mut holds_enough) = (self.route(run, &mut draft.trail), false);
            if let Some(handlers) = handlers.as_deref().filter(|_| !chunk.deliveries.is_empty()) {
                holds_enough = self.deliver(handlers, &mut chunk, is_history, &mut draft.writes).await?;
            }
            self.logs_a_task.measure(chunk.logs, runtime.now() - started);
            (draft.end, logs) = (chunk.run.end, logs + chunk.logs);
            draft.trail.truncate(draft.end);
            drop(chunk);

            let is_full = holds_enough || logs >= MOST_DRAFT_LOGS || draft.end >= limit;
            if !is_history || is_full || self.strikes.is_careful() || !self.more_comes(draft.end, deadline).await {
                break;
            }
        }
        let last = draft.trail.blocks.last().map(|block| block.number);
        if let (Some(handlers), Some(last), true) = (&handlers, last, is_history) {
            self.release_time.set(0.0);
            let writes = loop {
                let started = runtime.now();
                let released =
                    handlers.release().map_err(|error| (from, error.at(&format!("Blocks {from} to {last}"))))?;
                self.release_time.update(|time| time + runtime.now() - started);
                runtime.pause().await;
                if let Some(writes) = released {
                    break writes;
                }
            };
            draft.writes.push((last, writes));
        } else if !draft.writes.is_empty() {
            // Callbacks that the last handler has left behind run now, and show themselves before anything is applied.
            runtime.pause().await;
        }
        let has_stray = handlers.is_some_and(|handlers| handlers.has_stray());
        Ok(if has_stray { Draft::empty(from) } else { draft })
    }

    /// Lets other tasks run, and waits for a fetcher that is only a little behind. An app that pushes may be waiting for the fold.
    async fn more_comes(&self, next: u64, deadline: f64) -> bool {
        let (runtime, has_more) = (&self.database.runtime, || self.timeline.progress().next > next);
        runtime.pause().await;
        if !has_more() && self.timeline.progress().is_behind() && !self.timeline.progress().is_pushed {
            runtime.within(deadline - runtime.now(), self.timeline.changed().until(|| has_more().then_some(()))).await;
        }
        has_more() && runtime.now() < deadline
    }

    /// Gives whether the handlers now hold back as much as a draft should have. They may end the chunk early.
    async fn deliver(
        &self,
        handlers: &dyn Handlers,
        chunk: &mut RoutedChunk,
        is_history: bool,
        writes: &mut Vec<(u64, Writes)>,
    ) -> Result<bool, (u64, Error)> {
        self.build_indexes().await;
        let _attempt = self.mark_attempt().await;
        let job = Job {
            blocks: chunk.run.buffer.clone(),
            deliveries: chunk.deliveries.clone(),
            is_history,
            state: self.state.clone(),
            calls: Rc::new(self.calls.clone()),
            runtime: self.database.runtime.clone(),
            wake: self.may_resume.clone(),
        };
        let outcome = handlers.run(job).await;
        if self.strikes.is_careful() {
            // A worker that a handler has told to close gets no further task.
            self.database.runtime.pause().await;
        }
        if let Some(failure) = outcome.failure {
            return Err(self.explain(chunk, failure));
        }
        if let Some(undone) = chunk.deliveries.get(outcome.delivered) {
            chunk.run.end = chunk.run.buffer[undone.block].number;
            chunk.logs =
                chunk.run.buffer[chunk.run.within.start..undone.block].iter().map(|block| block.logs.len()).sum();
        }
        writes.extend(outcome.writes);
        Ok(outcome.held >= self.rows_a_task.size.get() || outcome.held_bytes >= MOST_DRAFT_BYTES)
    }

    #[inline(never)]
    fn route(&self, run: Chunk, trail: &mut EventBlocks) -> RoutedChunk {
        let mut chunk = RoutedChunk { run, deliveries: Vec::new(), logs: 0 };
        let (definition, mut routes) = (&self.definition, Vec::new());
        let stride = self.logs_a_task.size.get().min(self.rows_a_task.size.get());
        self.timeline.with_scope(&mut |scope| {
            for index in chunk.run.within.clone() {
                let block = &chunk.run.buffer[index];
                if chunk.logs >= stride {
                    chunk.run.end = block.number;
                    break;
                }
                chunk.logs += block.logs.len();
                let mut eventful = false;
                for (position, log) in block.logs.iter().enumerate() {
                    routes.clear();
                    let delivery = |route| Delivery { block: index, log: position, route };
                    match definition.contracts.route(block.number, log, scope, &mut routes) {
                        Routed::Unmatched => continue,
                        Routed::Decoded => {
                            let handled = routes.iter().filter(|route| definition.handler_of[**route].is_some());
                            chunk.deliveries.extend(handled.map(|route| delivery(Some(*route))));
                        }
                        Routed::Undecodable => {
                            trail.undecodable.push(block.number);
                            chunk.deliveries.extend(definition.takes_undecodable.then(|| delivery(None)));
                        }
                    }
                    eventful = true;
                }
                if eventful {
                    trail.push(block);
                }
            }
        });
        chunk
    }

    fn explain(&self, chunk: &RoutedChunk, failure: Failure) -> (u64, Error) {
        let delivery = chunk.deliveries[failure.delivery.min(chunk.deliveries.len() - 1)];
        let block = &chunk.run.buffer[delivery.block];
        let log = &block.logs[delivery.log];
        let call = HandlerCall {
            key: delivery.route.and_then(|route| self.definition.handler_of[route].as_deref()),
            block: block.number,
            transaction: &const_hex::encode_prefixed(log.transaction_hash),
            log_index: log.log_index,
        };
        (block.number, call.failed(&failure.message))
    }
}
