//! Checkpoints. They trail the fold: what they lack is folded again from the stream.

use super::step::Undecodable;
use super::{Definition, Fold};
use crate::error::Error;
use crate::state::{Manifest, State};
use crate::store::record::Format;
use crate::store::{Vault, Write};
use crate::stream::Position;
use futures::future::join;
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub const PROGRESS: Format = Format { kind: "progress", migrations: &[] };

/// While catching up, a checkpoint is due after this many milliseconds or bytes.
const INTERVAL: f64 = 1_000.0;
const MOST_UNSAVED: usize = 1 << 20;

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

/// The last block folded and the bytes stored, without opening the fold.
pub async fn stored_progress(vault: &Rc<Vault>, generation: &str) -> (Option<u64>, u64) {
    load_progress(vault, generation).await.map_or((None, 0), |progress| (progress.indexed, progress.manifest.bytes()))
}

/// `None` if nothing is stored, or if any of it is damaged.
pub async fn restore(vault: &Rc<Vault>, generation: &str, definition: &Definition) -> Option<(State, Progress)> {
    let (progress, records) = join(load_progress(vault, generation), vault.scan(state_prefix(generation))).await;
    let progress = progress?;
    let state = State::restore(definition.schema.clone(), &state_prefix(generation), &progress.manifest, records)?;
    Some((state, progress))
}

async fn load_progress(vault: &Rc<Vault>, generation: &str) -> Option<Progress> {
    PROGRESS.decode(&vault.get(progress_key(generation)).await?)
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
    pub fn is_saved(&self) -> bool {
        self.saving.events.get() == self.saving.saved_events.get()
    }

    pub fn bytes(&self) -> u64 {
        self.saving.bytes.get()
    }

    /// For a fold that is let go: stores where it stands, and does not wait.
    pub fn save_last(&self) {
        if self.saving.is_behind() {
            self.checkpoint();
            drop(self.vault.commit(&self.saving.backlog.take()));
        }
    }

    pub(super) async fn keep_saving(&self) {
        let (saving, changed, runtime) = (&self.saving, &self.vault.changed, &self.vault.runtime);
        loop {
            changed.until(|| saving.is_behind().then_some(())).await;
            runtime.within(INTERVAL, changed.until(|| self.must_save().then_some(()))).await;
            // Tabs are told first.
            runtime.pause().await;
            let counts = (saving.changes.get(), saving.events.get());
            self.checkpoint();
            for failures in 1.. {
                let stored = self.vault.commit(&saving.backlog.borrow());
                let Err(error) = stored.await else { break };
                saving.trouble.replace(Some(error));
                changed.raise();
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
        let at_rest = self.next() >= self.stream.next() && self.stream.is_whole();
        !self.is_saved() && (at_rest || self.strikes.is_careful() || self.state().unsaved_bytes() > MOST_UNSAVED)
    }

    fn checkpoint(&self) {
        let (writes, manifest) = self.state.borrow_mut().checkpoint(&state_prefix(&self.id));
        self.saving.bytes.set(manifest.bytes());
        let progress = Progress {
            position: self.position.get(),
            indexed: self.indexed(),
            given_end: self.given.borrow().end(),
            undecodable: self.undecodable.borrow().clone(),
            manifest,
        };
        let mut backlog = self.saving.backlog.borrow_mut();
        backlog.extend(writes);
        backlog.push(Write::Put(progress_key(&self.id), PROGRESS.encode(&progress)));
    }
}
