//! Finds the generation whose handlers hang or kill the worker.
//!
//! After a worker has died, every fold is *suspected*. A suspected fold stores a record of an *attempt* before each run
//! of its handlers, and deletes it when they return. A record that the next worker finds counts as a crash, and a fold
//! halts after a few crashes at the same events.

use super::applied::AppliedState;
use super::checkpoint;
use super::checkpoint_writer::CheckpointWriter;
use crate::error::{Code, Error};
use crate::runtime::{Guard, Lock};
use crate::store::record::Format;
use crate::store::{Database, Write};
use serde::{Deserialize, Serialize};
use std::cell::Cell;
use std::rc::Rc;

/// The format of the record of an attempt.
pub const ATTEMPT: Format = Format { kind: "attempt", migrations: &[] };

const MAX_CRASHES: u8 = 3;
/// The wait before the last attempt. Anything else that kills workers does so meanwhile, and the fold is spared.
const LAST_ATTEMPT_DELAY_MS: f64 = 3_000.0;
/// The longest wait for another fold's attempt, whose contract call may be waiting for a node.
const MAX_LOCK_WAIT_MS: f64 = 500.0;

thread_local! {
    /// The folds of all indexers in a worker make one attempt at a time, so that none is blamed for another's crash.
    static ATTEMPT_LOCK: Rc<Lock> = Rc::default();
}

/// One run of suspected handlers, as it is stored.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct AttemptRecord {
    /// The first block that was not folded.
    block: u64,
    /// How many crashes there have been at these events, should this attempt not end.
    crashes: u8,
}

/// Counts the crashes of one fold.
pub struct CrashDetector {
    database: Rc<Database>,
    key: String,
    applied: Rc<AppliedState>,
    checkpoints: Rc<CheckpointWriter>,
    is_suspected: Cell<bool>,
    /// The attempt that the last worker did not end, until one has ended in this worker.
    unfinished: Cell<Option<AttemptRecord>>,
    /// The attempt under way.
    current: Cell<Option<AttemptRecord>>,
}

/// Dropping it ends the attempt. A worker that dies drops nothing, so its record stays.
pub struct AttemptGuard<'a> {
    detector: &'a CrashDetector,
    lock: Option<Guard>,
}

/// The record that an earlier worker has left of this generation's fold.
pub async fn unfinished_attempt(database: &Rc<Database>, generation: &str) -> Option<AttemptRecord> {
    ATTEMPT.decode(&database.get(key(generation)).await?)
}

fn key(generation: &str) -> String {
    format!("{}attempt", checkpoint::prefix(generation))
}

impl CrashDetector {
    pub fn new(
        database: Rc<Database>,
        generation: &str,
        unfinished: Option<AttemptRecord>,
        applied: Rc<AppliedState>,
        checkpoints: Rc<CheckpointWriter>,
    ) -> Rc<Self> {
        Rc::new(Self {
            database,
            key: key(generation),
            applied,
            checkpoints,
            is_suspected: Cell::new(unfinished.is_some()),
            unfinished: Cell::new(unfinished),
            current: Cell::new(None),
        })
    }

    pub fn is_suspected(&self) -> bool {
        self.is_suspected.get() || self.unfinished.get().is_some()
    }

    pub fn suspect(&self) {
        self.is_suspected.set(true);
    }

    /// A fold with an unfinished attempt stays suspected until one of its attempts has ended.
    pub fn clear_suspicion(&self) {
        self.is_suspected.set(false);
    }

    /// An error once the handlers have crashed too often.
    pub fn halt_error(&self) -> Option<Error> {
        let AttemptRecord { block, crashes } =
            self.unfinished.get().filter(|attempt| attempt.crashes >= MAX_CRASHES)?;
        let message = format!(
            "The handlers hung or crashed the worker {crashes} times at or just after block {block}. \
             Deploy a corrected processor."
        );
        Some(Code::GenerationFrozen.error(message).with_block(block))
    }

    /// Allows one more attempt after the last.
    pub fn allow_retry(&self) {
        if let Some(attempt) = self.unfinished.get() {
            self.unfinished.set(Some(AttemptRecord { crashes: attempt.crashes.min(MAX_CRASHES - 1), ..attempt }));
        }
    }

    /// Call this before each run of the handlers. It does nothing unless the fold is suspected.
    pub async fn begin_attempt(&self) -> Option<AttemptGuard<'_>> {
        if !self.is_suspected() {
            return None;
        }
        // The next worker must start from this very block, or it could not tell that it crashes at the same events.
        self.checkpoints.until_stored_or_failing().await;
        let at_same_events = self.unfinished.get().filter(|earlier| earlier.block >= self.applied.delivered_end());
        let crashes = at_same_events.map_or(0, |earlier| earlier.crashes) + 1;
        let attempt = AttemptRecord { block: self.applied.next(), crashes };

        let runtime = &self.database.runtime;
        if crashes >= MAX_CRASHES {
            runtime.sleep(LAST_ATTEMPT_DELAY_MS).await;
        }
        let lock = runtime.within(MAX_LOCK_WAIT_MS, ATTEMPT_LOCK.with(Rc::clone).acquire()).await;
        let guard = AttemptGuard { detector: self, lock };
        self.current.set(Some(attempt));
        self.resume_attempt().await;
        Some(guard)
    }

    /// Deletes the record while the handlers wait for something else. A worker that dies then was not killed by them.
    pub fn suspend_attempt(&self) {
        if self.current.get().is_some() {
            let _not_awaited = self.database.commit(&[Write::Delete(self.key.clone())]);
        }
    }

    /// Stores the record of the attempt under way, if there is one.
    pub async fn resume_attempt(&self) {
        if let Some(attempt) = self.current.get() {
            // Storage that fails must not stop the fold.
            let _may_fail = self.database.commit(&[Write::Put(self.key.clone(), ATTEMPT.encode(&attempt))]).await;
        }
    }
}

impl Drop for AttemptGuard<'_> {
    fn drop(&mut self) {
        let (detector, lock) = (self.detector, self.lock.take());
        detector.current.set(None);
        detector.unfinished.set(None);
        // The commit is made by a task, which runs only if the worker lives. The next fold's attempt waits for it.
        let (database, delete) = (detector.database.clone(), Write::Delete(detector.key.clone()));
        detector.database.runtime.spawn(Box::pin(async move {
            let _may_fail = database.commit(&[delete]).await;
            drop(lock);
        }));
    }
}
