//! Checkpoints. They trail the fold: what they lack is folded again from the stream.

use super::step::Undecodable;
use super::{Definition, Fold};
use crate::error::{Error, Result};
use crate::runtime::{Pace, Signal, TURN_WORK, unless};
use crate::state::{Manifest, NotRestored, Restoring, State};
use crate::store::record::Format;
use crate::store::{Database, Write};
use crate::timeline::Position;
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub const PROGRESS: Format = Format { kind: "progress", migrations: &[] };

/// While catching up, a checkpoint is due after this many milliseconds or bytes.
const INTERVAL: f64 = 1_000.0;
const MOST_UNSAVED: usize = 1 << 20;
/// A checkpoint of up to this many bytes is read in one call.
const MOST_READ_AT_ONCE: u64 = 4 << 20;
/// A fold that is let go spends this much on a last checkpoint. With more to write, it does without.
const LAST_CHECKPOINT_WORK: u64 = 8 * TURN_WORK;

#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    pub position: Position,
    pub indexed: Option<u64>,
    pub given_end: u64,
    pub undecodable: Undecodable,
    pub manifest: Manifest,
}

#[derive(Default)]
pub struct Saving {
    /// Counts changes, and with `events` only those to the state.
    changes: Cell<u64>,
    events: Cell<u64>,
    saved_changes: Cell<u64>,
    saved_events: Cell<u64>,
    /// A checkpoint builds on the one before, so one that has not been committed is kept until it is.
    backlog: RefCell<Vec<Write>>,
    bytes: Cell<u64>,
    trouble: RefCell<Option<Error>>,
}

/// Everything that a generation's fold stores is under this.
pub fn prefix(generation: &str) -> String {
    format!("fold/{generation}/")
}

pub struct StoredFold {
    pub indexed: Option<u64>,
    pub bytes: u64,
}

pub async fn stored_fold(database: &Rc<Database>, generation: &str) -> StoredFold {
    let progress = load_progress(database, generation).await.unwrap_or_default();
    StoredFold { indexed: progress.indexed, bytes: progress.manifest.bytes() }
}

/// `None` if nothing is stored, or if any of it is damaged. An error if it does not fit in memory.
pub async fn restore(
    database: &Rc<Database>,
    generation: &str,
    definition: &Definition,
) -> Result<Option<(State, Progress)>> {
    let Some(progress) = load_progress(database, generation).await else { return Ok(None) };
    match Box::pin(read_state(database, &state_prefix(generation), definition, &progress.manifest)).await {
        Ok(state) => Ok(Some((state, progress))),
        Err(NotRestored::Damaged) => Ok(None),
        Err(NotRestored::NoRoom(error)) => Err(error),
    }
}

async fn read_state(
    database: &Rc<Database>,
    prefix: &str,
    definition: &Definition,
    manifest: &Manifest,
) -> Result<State, NotRestored> {
    let mut groups = vec![prefix.to_string()];
    if manifest.bytes() > MOST_READ_AT_ONCE {
        // Records are numbered in hex, so at most sixteen share all but the last character of their keys.
        groups = database.keys(prefix.to_string()).await;
        groups.iter_mut().for_each(|key| _ = key.pop());
        groups.dedup();
    }
    let (pace, mut restoring) =
        (Pace::in_turns(&database.runtime), Restoring::new(definition.schema.clone(), prefix, manifest));
    let mut reads = groups.into_iter().map(|group| database.scan(group));
    let mut next = reads.next();
    while let Some(read) = next {
        let records = read.await;
        // Storage reads the next group while this one is put back.
        next = reads.next();
        restoring.add(records, &pace).await?;
    }
    restoring.finish(&pace).await
}

async fn load_progress(database: &Rc<Database>, generation: &str) -> Option<Progress> {
    PROGRESS.decode(&database.get(progress_key(generation)).await?)
}

fn progress_key(generation: &str) -> String {
    format!("{}progress", prefix(generation))
}

fn state_prefix(generation: &str) -> String {
    format!("{}state/", prefix(generation))
}

impl Saving {
    pub fn new(bytes: u64) -> Self {
        Self { bytes: Cell::new(bytes), ..Self::default() }
    }

    pub fn note_change(&self, to_state: bool) {
        self.changes.update(|changes| changes + 1);
        self.events.update(|events| events + u64::from(to_state));
    }

    pub fn trouble(&self) -> Option<Error> {
        self.trouble.borrow().clone()
    }

    fn is_behind(&self) -> bool {
        self.changes.get() > self.saved_changes.get()
    }
}

impl Fold {
    /// A restart now would run no handler again.
    pub fn is_checkpointed(&self) -> bool {
        self.saving.events.get() == self.saving.saved_events.get()
    }

    pub fn bytes(&self) -> u64 {
        self.saving.bytes.get()
    }

    /// For a fold that is let go: stores where it stands, and does not wait.
    pub fn save_last(&self) {
        let pace = Pace::one_turn(LAST_CHECKPOINT_WORK);
        if self.saving.is_behind() && self.checkpoint(&pace, false).now_or_never() == Some(true) {
            drop(self.database.commit(&self.saving.backlog.take()));
        }
    }

    pub(super) async fn keep_saving(&self) {
        let (saving, changed, runtime) = (&self.saving, &self.changed, &self.database.runtime);
        let fold_or_timeline = Signal::any(&[changed, self.timeline.changed()]);
        loop {
            changed.until(|| saving.is_behind().then_some(())).await;
            runtime.within(INTERVAL, fold_or_timeline.until(|| self.must_save().then_some(()))).await;
            // Tabs are told first.
            runtime.pause().await;
            let mut counts = (0, 0);
            for failures in 1.. {
                if saving.backlog.borrow().is_empty() {
                    self.until_shareable().await;
                    counts = (saving.changes.get(), saving.events.get());
                    self.checkpoint(&Pace::in_turns(runtime), true).await;
                }
                let has_writes = !saving.backlog.borrow().is_empty();
                let stored = has_writes.then(|| self.store(&saving.backlog.borrow()));
                if let Some(stored) = stored
                    && stored.await
                {
                    break;
                }
                runtime.sleep(runtime.backoff(failures, 100.0, 5_000.0)).await;
            }
            saving.backlog.take();
            saving.trouble.take();
            saving.saved_changes.set(counts.0);
            saving.saved_events.set(counts.1);
            changed.raise();
        }
    }

    fn must_save(&self) -> bool {
        let timeline = self.timeline.progress();
        let at_rest = self.next() >= timeline.next && timeline.is_caught_up_with_stored_head();
        !self.is_checkpointed() && (at_rest || self.strikes.is_careful() || self.state().unsaved_bytes() > MOST_UNSAVED)
    }

    /// False if that fails.
    fn store<'a>(&'a self, writes: &[Write]) -> LocalBoxFuture<'a, bool> {
        let stored = self.database.commit(writes);
        Box::pin(async move {
            let Err(error) = stored.await else { return true };
            self.saving.trouble.replace(Some(error));
            self.changed.raise();
            false
        })
    }

    /// Leaves the writes that complete it in the backlog. False if another checkpoint is under way, or if a part could
    /// not be stored. It is then abandoned, since waiting for storage would hold the fold back.
    fn checkpoint<'a>(&'a self, pace: &'a Pace, in_parts: bool) -> LocalBoxFuture<'a, bool> {
        Box::pin(async move {
            let failed = &Signal::default();
            let stage = |part: Vec<Write>| -> LocalBoxFuture<()> {
                Box::pin(async move {
                    if !self.store(&part).await {
                        failed.raise();
                        std::future::pending().await
                    }
                })
            };
            let prefix = state_prefix(&self.id);
            let begun = self.state.borrow_mut().begin_checkpoint(&prefix, in_parts.then(|| Box::new(stage) as _));
            let Some(mut checkpoint) = begun else { return false };
            let mut progress = Progress {
                position: self.position.get(),
                indexed: self.indexed(),
                given_end: self.given.borrow().end(),
                undecodable: self.undecodable.borrow().clone(),
                manifest: Manifest::default(),
            };
            let _lease = self.state().lease();
            if unless(failed.next(), checkpoint.write(pace)).await.is_none() {
                self.state.borrow_mut().abandon_checkpoint(checkpoint);
                return false;
            }

            let writes;
            (writes, progress.manifest) = self.state.borrow_mut().end_checkpoint(checkpoint);
            self.saving.bytes.set(progress.manifest.bytes());
            let mut backlog = self.saving.backlog.borrow_mut();
            backlog.extend(writes);
            backlog.push(Write::Put(progress_key(&self.id), PROGRESS.encode(&progress)));
            true
        })
    }
}
