//! Says how the indexer is doing.

use super::fetchers::RunningFetcher;
use super::{Indexer, Session};
use crate::error::{Code, Error};
use crate::fold::{self, Fold};
use crate::generation::Promotion;
use crate::hub::AsOf;
use crate::protocol::*;
use crate::timeline::CatchUp;
use std::rc::Rc;

impl Indexer {
    /// It speaks for the tab's own processor, which need not be the one in service.
    pub(super) fn status(&self, session: &Session) -> Status {
        let (canonical, successor) = (self.generations.canonical(), self.successor_status());
        let own_successor = successor.as_ref().filter(|_| self.own_is_successor(session));
        let outdated = self.outdated(session);
        let (phase, error) = match (own_successor, &canonical) {
            _ if outdated.is_some() => (Phase::Halted, outdated.clone()),
            // It is at the head, but does not answer reads yet.
            (Some(own), _) if own.phase == Phase::Live && self.awaits_own(session) => (Phase::Syncing, None),
            (Some(own), _) => (own.phase, own.error.clone()),
            (None, Some(fold)) => self.phase(fold),
            (None, None) if self.generations.slots().canonical.is_some() => (Phase::Halted, Some(self.no_generation())),
            (None, None) => (Phase::Waiting, None),
        };
        // A seed is meant for the newest code, and may well be foreign to the code that is being replaced.
        let newest = self.generations.successor().or(canonical.clone());
        let error = error.or_else(|| self.around.seeds.attempt(&self.generations.stream_of(&*newest?)?).trouble());
        let own = if own_successor.is_some() { self.generations.successor() } else { canonical };
        let own = own.as_deref();
        Status {
            phase,
            indexed: own.and_then(Fold::indexed),
            head: own.and_then(head),
            progress: own.map_or(0.0, |fold| self.progress(fold)),
            generation: self.generations.slots().canonical,
            successor,
            outdated: outdated.is_some(),
            undecodable: own.map_or(0, Fold::undecodable),
            host: self.host,
            storage: StorageStatus {
                kind: if self.database.durable() { StorageKind::IndexedDb } else { StorageKind::Memory },
                bytes: self.generations.bytes(),
            },
            error,
        }
    }

    pub(super) fn phase(&self, fold: &Fold) -> (Phase, Option<Error>) {
        let waiting_or =
            |phase, error: Error| (if error.code == Code::NoEndpoint { Phase::Waiting } else { phase }, Some(error));
        let (timeline, running) = (fold.timeline().progress(), self.running_fetcher(fold));
        if let Some(error) = fold.halt_error() {
            let is_unchecked = running.is_some_and(|running| !running.first_check.is_over());
            return match self.reorg_may_cure(&error) && is_unchecked {
                true => (Phase::Syncing, None),
                false => (Phase::Halted, Some(error)),
            };
        }
        if let Some(error) = fold.retrying_error() {
            return waiting_or(Phase::Stalled, error);
        }
        let has_work = !fold.is_caught_up() && timeline.damaged_from.is_none();
        if let Some(error) = running.as_ref().and_then(|running| running.fetcher.trouble()) {
            // What is stored is still folded, and may be all that a successor needs.
            return waiting_or(if error.retryable || has_work { Phase::Stalled } else { Phase::Halted }, error);
        }
        let is_fed = running.is_some() || (timeline.is_pushed && timeline.catch_up != CatchUp::Unknown);
        let phase = match is_fed {
            true if self.as_of(fold).caught_up => Phase::Live,
            false if !has_work => Phase::Waiting,
            _ => Phase::Syncing,
        };
        (phase, None)
    }

    pub(super) fn halt_of(&self, fold: &Fold) -> Option<Error> {
        let (phase, error) = self.phase(fold);
        error.filter(|_| phase == Phase::Halted)
    }

    /// A fold stopped for this at one block, and a node may yet say that the block has been orphaned.
    pub(super) fn reorg_may_cure(&self, stop: &Error) -> bool {
        !matches!(stop.code, Code::GenerationFrozen | Code::ModuleLoadFailed) && !self.around.pool.is_empty()
    }

    pub(super) fn as_of(&self, fold: &Fold) -> AsOf {
        let timeline = fold.timeline().progress();
        let has_head = if self.around.pool.is_empty() {
            match timeline.catch_up {
                CatchUp::Unknown => timeline.is_caught_up_with_stored_head(),
                known => known == CatchUp::CaughtUp,
            }
        } else {
            // Until a node has named the head, and once none has for long, the stream may be a week behind.
            let follows_head =
                |running: Rc<RunningFetcher>| running.fetcher.trouble().is_none() && running.is_up_to_date();
            timeline.is_caught_up() && self.running_fetcher(fold).is_some_and(follows_head)
        };
        let caught_up =
            has_head && fold.is_caught_up() && fold.halt_error().is_none() && fold.retrying_error().is_none();
        AsOf { block: fold.indexed(), caught_up }
    }

    /// For an answer of the canonical fold to this tab.
    pub(super) fn as_of_for(&self, session: &Session, fold: &Fold) -> AsOf {
        let as_of = self.as_of(fold);
        AsOf { caught_up: as_of.caught_up && !self.awaits_own(session), ..as_of }
    }

    /// The tab's own processor has yet to come as far as `synced` waits for.
    pub(super) fn awaits_own(&self, session: &Session) -> bool {
        if !self.own_is_successor(session) {
            return false;
        }
        let has_caught_up = self.generations.successor().is_some_and(|fold| self.as_of(&fold).caught_up);
        !has_caught_up || self.generations.policy().promotion != Promotion::Manual
    }

    /// Runs no code of any generation.
    pub(super) async fn generation_infos(&self) -> Vec<GenerationInfo> {
        let mut infos = Vec::new();
        // Taken at once, since the pointer may move while storage is read.
        let registry = self.generations.registry();
        for record in registry.generations.iter().cloned() {
            let (folding, cause, indexed) = match self.generations.fold(&record.id) {
                Some(fold) => (Folding::Held, fold.halt_error().or_else(|| self.starved(&fold)), fold.indexed()),
                None => {
                    let indexed = fold::stored_fold(&self.database, &record.id).await.indexed;
                    (Folding::Instantiable, self.generations.stored_error(&record).await, indexed)
                }
            };
            infos.push(GenerationInfo {
                slot: registry.slot_of(&record.id),
                folding: if cause.is_some() { Folding::Frozen } else { folding },
                reason: cause.map(|cause| cause.message),
                id: record.id,
                stream: record.stream,
                indexed,
            });
        }
        infos
    }

    pub(super) async fn inspect(&self) -> Inspection {
        let generations = self.generation_infos().await;
        let entities = self.generations.canonical().map_or_else(Vec::new, |fold| {
            let describe = |(index, entity): (usize, &crate::state::Entity)| EntityInfo {
                name: entity.name.clone(),
                key: entity.key.iter().map(|field| entity.fields[*field].name.clone()).collect(),
                fields: entity.fields.iter().map(|field| (field.name.clone(), field.ty.to_string())).collect(),
                rows: fold.state().rows(index),
            };
            fold.definition().schema.entities().iter().enumerate().map(describe).collect()
        });
        let fetching = !self.fetchers.is_empty();
        Inspection {
            tabs: self.sessions.borrow().len(),
            streams: self.generations.streams_in_use().iter().map(|stream| stream.info(fetching)).collect(),
            generations,
            entities,
            endpoints: self.around.pool.inspect(),
        }
    }

    /// Why a fold that could go on will get no more logs.
    fn starved(&self, fold: &Fold) -> Option<Error> {
        let timeline = fold.timeline().progress();
        let has_ended = timeline.last_wanted.is_some_and(|end| timeline.next > end);
        if !fold.is_caught_up() || has_ended || timeline.is_pushed {
            return None;
        }
        match self.fetcher(fold) {
            Some(fetcher) => fetcher.trouble().filter(|error| !error.retryable),
            None => timeline
                .heights
                .map(|_| Code::NoEndpoint.error("Its stream cannot be fetched, since no tab has given an `rpc`.")),
        }
    }

    pub(super) fn successor_status(&self) -> Option<SuccessorStatus> {
        let id = self.generations.slots().successor?;
        let Some(fold) = self.generations.fold(&id) else {
            let error = self.generations.error_of(&id);
            return Some(SuccessorStatus { id, phase: Phase::Halted, indexed: None, progress: 0.0, error });
        };
        let (phase, error) = match self.promotion_error.borrow().clone() {
            Some(error) => (Phase::Stalled, Some(error)),
            None => self.phase(&fold),
        };
        Some(SuccessorStatus { id, phase, indexed: fold.indexed(), progress: self.progress(&fold), error })
    }

    fn progress(&self, fold: &Fold) -> f64 {
        let timeline = fold.timeline().progress();
        let (start, goal) = (timeline.start, timeline.head.map(|head| timeline.goal(head)));
        match goal {
            None => 0.0,
            Some(goal) if fold.next().max(start) >= goal || self.as_of(fold).caught_up => 1.0,
            Some(goal) => fold.next().saturating_sub(start) as f64 / (goal - start) as f64,
        }
    }
}

/// A lagging node does not make it lower than what is folded.
pub fn head(fold: &Fold) -> Option<u64> {
    let timeline = fold.timeline().progress();
    timeline.head.max(fold.indexed().min(timeline.heights.map(|tip| tip.head)))
}
