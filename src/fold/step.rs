//! One bounded step: take back what the stream has changed, or fold the next chunk.

use super::{Delivery, Effect, Failure, Fold, Job, Move, Outcome};
use crate::chain::Block;
use crate::error::{Code, Error};
use crate::runtime::unless;
use crate::source::Routed;
use crate::state::{Commit, State};
use crate::stream::{Given, Position, Run};
use serde::{Deserialize, Serialize};
use std::rc::Rc;

pub const FIRST_STRIDE: usize = 512;
const MOST_STRIDE: usize = 16_384;
/// Milliseconds. Reads wait for the step under way.
const STEP_TIME: f64 = 6.0;

/// Why a step ended. Only after `Advanced` can another help before something else changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Advanced,
    /// The stream has nothing more.
    Level,
    /// It waits for a damaged segment, or for its code to load.
    Blocked,
    /// See [`Fold::stopped`].
    Stopped,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Undecodable {
    pub total: u64,
    /// The block of each one that can still be undone.
    recent: Vec<u64>,
}

/// The blocks of one step, routed.
struct Chunk {
    run: Run,
    deliveries: Vec<Delivery>,
    /// Indexes into the run's segment.
    eventful: Vec<usize>,
    undecodable: Vec<u64>,
    logs: usize,
}

impl Fold {
    pub async fn step(&self) -> Step {
        self.take_back();
        if self.stream.is_current() != Some(true) {
            self.was_level.set(false);
        }
        if self.stopped().is_some() {
            return Step::Stopped;
        }
        let from = self.next().max(self.stream.start());
        let end = self.halt.borrow().as_ref().map_or(u64::MAX, |(block, _)| *block).min(self.stream.next());
        if from >= end {
            if self.stream.is_current() == Some(true) {
                self.was_level.set(true);
                self.strikes.relax();
            }
            return Step::Level;
        }
        if self.lacks_handlers() {
            return Step::Blocked;
        }
        let promised = self.stream.position(end);
        let outdated = || self.stream.valid_until(&promised) < end;
        let Ok(run) = self.stream.read(from..end, false, None).await else { return Step::Blocked };
        if outdated() {
            return Step::Advanced;
        }

        let started = self.vault.runtime.now();
        let (mut chunk, undoable_from) = (self.route(run), self.undoable_from());
        let mut outcome = Outcome::default();
        let handlers = self.handlers.borrow().clone().filter(|_| !chunk.deliveries.is_empty());
        if let Some(handlers) = &handlers {
            let turn = self.mark_attempt().await;
            let job = Job {
                blocks: chunk.run.segment.clone(),
                deliveries: chunk.deliveries.clone(),
                undoable_from,
                state: self.state.clone(),
                calls: Rc::new(self.calls.clone()),
            };
            // A `read` at an orphaned block may never be answered.
            let ran = unless(self.vault.changed.until(|| outdated().then_some(())), handlers.run(job)).await;
            self.end_attempt(turn);
            match ran.filter(|_| !outdated()) {
                Some(done @ Outcome { failure: None, .. }) => outcome = done,
                failed => {
                    handlers.forget();
                    if let Some(failure) = failed.and_then(|outcome| outcome.failure) {
                        self.halt_at(&chunk, failure, promised);
                    }
                    return Step::Advanced;
                }
            }
            if let Some(undone) = chunk.deliveries.get(outcome.delivered) {
                chunk.run.end = chunk.run.segment[undone.block].number;
            }
        }
        self.apply(&mut chunk, outcome, undoable_from, promised);
        self.adapt_stride(chunk.logs, self.vault.runtime.now() - started);
        Step::Advanced
    }

    /// Undoes whatever the stream no longer holds.
    pub fn take_back(&self) {
        let position = self.position.get();
        if position == self.stream.position(position.next) {
            return;
        }
        let changed = |block: u64| self.stream.valid_until(&Position { next: block + 1, ..position }) <= block;
        self.halt.borrow_mut().take_if(|(block, _)| changed(*block));
        let from = self.stream.valid_until(&position);
        let hit = self.given.borrow_mut().take_back(from) || from < self.state().floor();
        self.position.set(self.stream.position(from));
        if hit {
            let commits = self.state.borrow_mut().revert(from);
            if commits.is_some() {
                let mut undecodable = self.undecodable.borrow_mut();
                let kept = undecodable.recent.partition_point(|block| *block < from);
                undecodable.total -= (undecodable.recent.len() - kept) as u64;
                undecodable.recent.truncate(kept);
            } else {
                self.state.replace(State::new(self.definition.schema.clone()));
                self.position.set(self.stream.position(0));
                self.given.replace(Given::default());
                self.undecodable.take();
                self.was_level.set(false);
            }
            self.forget_rows();
            self.version.update(|version| version + 1);
            (self.observer)(self, Effect::Retracted { from, commits: commits.as_deref() });
        }
        self.saving.note_change(hit);
        self.vault.changed.raise();
    }

    fn undoable_from(&self) -> u64 {
        let history = self.definition.history;
        self.stream.tip().map_or(0, |tip| tip.window().min((tip.head + 1).saturating_sub(history)))
    }

    fn route(&self, run: Run) -> Chunk {
        let mut chunk = Chunk { run, deliveries: Vec::new(), eventful: Vec::new(), undecodable: Vec::new(), logs: 0 };
        let (definition, mut routes) = (&self.definition, Vec::new());
        self.stream.with_scope(|scope| {
            for index in chunk.run.within.clone() {
                let block = &chunk.run.segment[index];
                if chunk.logs >= self.stride.get() {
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
                            chunk.undecodable.push(block.number);
                            chunk.deliveries.extend(definition.takes_undecodable.then(|| delivery(None)));
                        }
                    }
                    eventful = true;
                }
                chunk.eventful.extend(eventful.then_some(index));
            }
        });
        chunk
    }

    fn halt_at(&self, chunk: &Chunk, failure: Failure, promised: Position) {
        let delivery = chunk.deliveries[failure.delivery.min(chunk.deliveries.len() - 1)];
        let block = &chunk.run.segment[delivery.block];
        let log = &block.logs[delivery.log];
        let event = delivery.route.and_then(|route| self.definition.handler_of[route].as_deref());
        let error = Code::HandlerFailed.error(format!(
            "The handler of {} failed at block {}, transaction {}, log {}: {}\n\
             State stays at the block before. Deploy a corrected processor to go on.",
            event.unwrap_or("undecodable"),
            block.number,
            log.transaction_hash,
            log.log_index,
            failure.message,
        ));
        self.position.set(Position { next: chunk.run.from, ..promised });
        self.stop_at(block.number, error);
    }

    fn stop_at(&self, block: u64, error: Error) {
        self.halt.replace(Some((block, error)));
        self.vault.changed.raise();
    }

    fn apply(&self, chunk: &mut Chunk, outcome: Outcome, undoable_from: u64, promised: Position) {
        let mut commits: Vec<Rc<Commit>> = Vec::new();
        for (block, writes) in outcome.writes {
            let applied = self.state.borrow_mut().apply(block, writes, block >= undoable_from);
            match applied {
                Ok(commit) => commits.push(commit),
                Err(error) => {
                    chunk.run.end = if block >= undoable_from { block } else { chunk.run.from };
                    self.forget_rows();
                    self.stop_at(chunk.run.end, error.at(&format!("Block {block}")));
                    break;
                }
            }
        }
        let Chunk { run, eventful, undecodable, .. } = chunk;
        let eventful: Vec<&Block> =
            eventful.iter().map(|index| &run.segment[*index]).take_while(|block| block.number < run.end).collect();
        self.position.set(Position { next: run.end, ..promised });
        eventful.iter().for_each(|block| self.given.borrow_mut().note(block.number));
        // Past the last event the state is the same at every block, so nothing there needs to be given up.
        self.state.borrow_mut().raise_floor(undoable_from.min(self.given.borrow().end()));
        self.count_undecodable(undecodable.iter().filter(|block| **block < run.end));
        self.saving.note_change(!eventful.is_empty());

        if !eventful.is_empty() {
            let at_tip = self.was_level.get() && run.from >= undoable_from;
            let moves: Vec<Move> =
                eventful.chunks(if at_tip { 1 } else { usize::MAX }).map(|blocks| moved(blocks, &commits)).collect();
            let blocks = &run.blocks()[..run.blocks().partition_point(|block| block.number < run.end)];
            self.version.update(|version| version + 1);
            (self.observer)(self, Effect::Applied { blocks, commits: &commits, moves: &moves });
        }
        self.vault.changed.raise();
    }

    fn count_undecodable<'a>(&self, blocks: impl Iterator<Item = &'a u64>) {
        let mut undecodable = self.undecodable.borrow_mut();
        for block in blocks {
            undecodable.total += 1;
            undecodable.recent.push(*block);
        }
        let floor = self.state().floor();
        undecodable.recent.retain(|block| *block >= floor);
    }

    fn forget_rows(&self) {
        let handlers = self.handlers.borrow().clone();
        handlers.inspect(|handlers| handlers.forget());
    }

    fn adapt_stride(&self, logs: usize, took: f64) {
        let stride = self.stride.get();
        if logs >= stride || took > STEP_TIME {
            let fitting = (logs as f64 * STEP_TIME / took.max(0.1)) as usize;
            self.stride.set(fitting.clamp(stride / 2, stride * 2).clamp(8, MOST_STRIDE));
        }
    }
}

fn moved(blocks: &[&Block], commits: &[Rc<Commit>]) -> Move {
    let (first, last) = (blocks[0].number, blocks[blocks.len() - 1]);
    let mut entities = Vec::new();
    for commit in commits.iter().filter(|commit| (first..=last.number).contains(&commit.block)) {
        for entity in commit.entities() {
            if let Err(index) = entities.binary_search(&entity) {
                entities.insert(index, entity);
            }
        }
    }
    Move { from_block: first, block: last.number, hash: last.hash, entities }
}
