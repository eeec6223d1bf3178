//! Says how the indexer is doing.

use super::{Indexer, Session};
use crate::error::{Code, Error};
use crate::fold::{self, Fold};
use crate::hub::AsOf;
use crate::protocol::*;

impl Indexer {
    pub(super) fn status(&self, session: &Session) -> Status {
        let (canonical, slots) = (self.generations.canonical(), self.generations.slots());
        let (phase, error) = match &canonical {
            Some(fold) => self.phase(fold),
            None if slots.canonical.is_some() => (Phase::Halted, Some(self.no_generation())),
            None => (Phase::Waiting, None),
        };
        // A seed is meant for the newest code, and may well be foreign to the code that is being replaced.
        let newest = slots.successor.as_ref().and_then(|id| self.generations.fold(id)).or(canonical.clone());
        let error = error.or_else(|| self.around.seeds.attempt(&newest?.stream).trouble());
        let canonical = canonical.as_deref();
        Status {
            phase,
            indexed: canonical.and_then(Fold::indexed),
            head: canonical.and_then(head),
            progress: canonical.map_or(0.0, |fold| self.progress(fold)),
            generation: slots.canonical,
            successor: slots.successor.map(|id| self.successor_status(id)),
            outdated: self.is_outdated(session),
            undecodable: canonical.map_or(0, Fold::undecodable),
            host: self.host,
            storage: StorageStatus {
                kind: if self.vault.durable() { StorageKind::IndexedDb } else { StorageKind::Memory },
                bytes: self.generations.bytes(),
            },
            error,
        }
    }

    pub(super) fn phase(&self, fold: &Fold) -> (Phase, Option<Error>) {
        let waiting_or =
            |phase, error: Error| (if error.code == Code::NoEndpoint { Phase::Waiting } else { phase }, Some(error));
        if let Some(error) = fold.stopped() {
            return (Phase::Halted, Some(error));
        }
        if let Some(error) = fold.trouble() {
            return waiting_or(Phase::Stalled, error);
        }
        let (stream, fetcher) = (&fold.stream, self.fetcher(fold));
        let has_work = !fold.is_level() && stream.hole().is_none();
        if let Some(error) = fetcher.as_ref().and_then(|fetcher| fetcher.trouble()) {
            // What is stored is still folded, and may be all that a successor needs.
            return waiting_or(if error.retryable || has_work { Phase::Stalled } else { Phase::Halted }, error);
        }
        let is_fed = fetcher.is_some() || (stream.is_pushed() && stream.is_current().is_some());
        let phase = match is_fed {
            true if self.as_of(fold).caught_up => Phase::Live,
            false if !has_work => Phase::Waiting,
            _ => Phase::Syncing,
        };
        (phase, None)
    }

    pub(super) fn as_of(&self, fold: &Fold) -> AsOf {
        // Until a node has named the head, a stream that was whole when it was stored may be a week behind.
        let whole = fold.stream.is_current().unwrap_or_else(|| self.around.pool.is_empty() && fold.stream.is_whole());
        AsOf { block: fold.indexed(), caught_up: whole && fold.is_level() }
    }

    /// Runs no code of any generation.
    pub(super) async fn generation_infos(&self) -> Vec<GenerationInfo> {
        let mut infos = Vec::new();
        // Taken at once, since the pointer may move while storage is read.
        let registry = self.generations.registry();
        for record in registry.generations.iter().cloned() {
            let (folding, cause, indexed) = match self.generations.fold(&record.id) {
                Some(fold) => (Folding::Held, fold.stopped().or_else(|| self.starved(&fold)), fold.indexed()),
                None => {
                    let indexed = fold::stored_progress(&self.vault, &record.id).await.0;
                    (Folding::Instantiable, self.generations.stored_fault(&record).await, indexed)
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
            fold.definition.schema.entities().iter().enumerate().map(describe).collect()
        });
        let fetching = !self.fetchers.borrow().is_empty();
        Inspection {
            tabs: self.sessions.borrow().len(),
            streams: self.generations.live_streams().iter().map(|stream| stream.info(fetching)).collect(),
            generations,
            entities,
            endpoints: self.around.pool.inspect(),
        }
    }

    /// Why a fold that could go on will get no more logs.
    fn starved(&self, fold: &Fold) -> Option<Error> {
        let stream = &fold.stream;
        let has_ended = stream.source().end().is_some_and(|end| stream.next() > end);
        if !fold.is_level() || has_ended || stream.is_pushed() {
            return None;
        }
        match self.fetcher(fold) {
            Some(fetcher) => fetcher.trouble().filter(|error| !error.retryable),
            None => stream
                .tip()
                .map(|_| Code::NoEndpoint.error("Its stream cannot be fetched, since no tab has given an `rpc`.")),
        }
    }

    fn successor_status(&self, id: String) -> SuccessorStatus {
        let Some(fold) = self.generations.fold(&id) else {
            let error = self.generations.fault(&id);
            return SuccessorStatus { id, phase: Phase::Halted, indexed: None, progress: 0.0, error };
        };
        let (phase, error) = match self.promotion_trouble.borrow().clone() {
            Some(error) => (Phase::Stalled, Some(error)),
            None => self.phase(&fold),
        };
        SuccessorStatus { id, phase, indexed: fold.indexed(), progress: self.progress(&fold), error }
    }

    fn progress(&self, fold: &Fold) -> f64 {
        let (start, goal) = (fold.stream.start(), fold.stream.head().map(|head| fold.stream.goal(head)));
        match goal {
            None => 0.0,
            Some(goal) if fold.next().max(start) >= goal || self.as_of(fold).caught_up => 1.0,
            Some(goal) => fold.next().saturating_sub(start) as f64 / (goal - start) as f64,
        }
    }
}

/// A lagging node does not make it lower than what is folded.
pub fn head(fold: &Fold) -> Option<u64> {
    fold.stream.head().max(fold.indexed().min(fold.stream.tip().map(|tip| tip.head)))
}
