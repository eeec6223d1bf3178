//! One stream's answers that are not yet known to be right.
//!
//! Near the head, a backend may answer for a block that it lacks, or from a branch that it has yet to leave. So each
//! call is made again soon, and once more when its block has settled. Another answer replaces the first, and has the
//! folds do that block again.

use super::answers::Answers;
use super::record::{self, Call};
use crate::chain::CallOutcome;
use crate::error::{Code, Result};
use crate::runtime::{Lock, Signal};
use crate::store::Write;
use crate::stream::Stream;
use crate::timeline::{Direction, MAX_UNDO_WINDOW};
use futures::future::{FutureExt, LocalBoxFuture, join, ready};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Milliseconds before the first check of an answer, and between later ones.
const FIRST_CHECK_MS: f64 = 1_500.0;
const NEXT_CHECK_MS: f64 = 12_000.0;
/// The longest wait after checks that find the state pruned, or that settle nothing.
const LONGEST_RETRY_MS: f64 = 3_600_000.0;
/// After this many checks have failed, the last for pruning, the block's state is taken to be gone for good.
const PRUNED_ATTEMPTS: u32 = 4;
/// How many checks are made at once.
const WAVE: usize = 20;

pub struct Provisional {
    answers: Rc<Answers>,
    pub stream: Rc<Stream>,
    /// In the order of their keys.
    entries: RefCell<Vec<Rc<Entry>>>,
    is_loaded: Cell<bool>,
    loading: Lock,
    checking: Lock,
    added: Signal,
}

struct Entry {
    call: Call,
    outcome: RefCell<CallOutcome>,
    is_stored: Cell<bool>,
    /// The outcome has been replaced, and the folds have yet to be told.
    needs_revision: Cell<bool>,
    /// How many times a node has given this outcome again.
    checks: Cell<u8>,
    failures: Cell<u32>,
    /// How many checks gave answers that did not agree even with each other.
    disputes: Cell<u32>,
    due_at: Cell<f64>,
}

impl Provisional {
    pub fn new(answers: Rc<Answers>, stream: Rc<Stream>) -> Self {
        let (entries, is_loaded, loading, checking, added) = Default::default();
        Self { answers, stream, entries, is_loaded, loading, checking, added }
    }

    /// Reads what earlier workers left, once.
    pub async fn load(&self) {
        let _loading = self.loading.acquire().await;
        let database = &self.answers.database;
        let mut failures = 0;
        while !self.is_loaded.get() {
            let epoch = self.answers.begin_epoch().await;
            let records = database.scan(record::provisional_prefix(self.stream.digest())).await;
            let (mut entries, mut damaged, mut damaged_from) = (Vec::new(), Vec::new(), u64::MAX);
            for (key, stored) in records {
                if let Some((call, outcome, checks)) = record::read_provisional(&stored) {
                    let entry = self.new_entry(call, outcome, checks);
                    entry.is_stored.set(true);
                    entries.push(entry);
                } else {
                    damaged_from = damaged_from.min(record::block_of(&key, &stored));
                    damaged.push(Write::Delete(key));
                }
            }
            entries.dedup_by(|copy, first| copy.call.id == first.call.id);
            // Both copies may be damaged, and then what a fold made of the answer can no longer be checked.
            if !damaged.is_empty() && self.stream.invalidate_from(damaged_from, damaged).await.is_err() {
                failures += 1;
                database.runtime.sleep(database.runtime.backoff(failures, 100.0, 5_000.0)).await;
            } else if self.answers.is_epoch(epoch) {
                self.entries.replace(entries);
                self.is_loaded.set(true);
            }
        }
    }

    /// Whether a backend can no longer be expected to be wrong about this block.
    pub fn is_settled(&self, block: u64) -> bool {
        let Some(tip) = self.stream.chain_heights() else { return false };
        // Nothing reads pushed blocks again, so the stream never stops calling them provisional.
        let end = if self.stream.is_pushed() { tip.undo_window_start() } else { self.stream.settled_end() };
        block < end || block + MAX_UNDO_WINDOW <= tip.head
    }

    pub fn holds(&self, call: &Call) -> bool {
        self.place_of(call).is_ok()
    }

    /// Does nothing if another fold has given an answer meanwhile.
    pub fn add(&self, call: &Call, outcome: CallOutcome) {
        if let Err(place) = self.place_of(call) {
            self.entries.borrow_mut().insert(place, self.new_entry(call.clone(), outcome, 0));
            self.added.raise();
        }
    }

    /// Gives an answer only once it is stored: a checkpoint must not outlive the note that the answer needs a check.
    pub async fn outcome(&self, call: &Call) -> Result<Option<CallOutcome>> {
        let Ok(place) = self.place_of(call) else { return Ok(None) };
        let entry = self.entries.borrow()[place].clone();
        if !entry.is_stored.get() {
            self.answers.database.commit(&self.writes(&entry)).await?;
            entry.is_stored.set(true);
        }
        Ok(Some(entry.outcome.borrow().clone()))
    }

    pub fn forget(&self, from: u64) {
        self.entries.borrow_mut().retain(|entry| entry.call.block < from);
    }

    pub async fn until_any(&self) {
        self.added.until(|| (!self.entries.borrow().is_empty()).then_some(())).await;
    }

    /// Checks some of the answers that are due, and says whether there were any.
    pub async fn check_some(&self) -> bool {
        let _checking = self.checking.acquire().await;
        let due: Vec<_> = self.entries.borrow().iter().filter(|entry| self.is_due(entry)).take(WAVE).cloned().collect();
        // Joined pair by pair, since `join_all` would add its machinery for long lists to the download.
        let mut checks: LocalBoxFuture<()> = Box::pin(ready(()));
        for entry in &due {
            checks = Box::pin(join(checks, self.check_or_put_off(entry)).map(drop));
        }
        checks.await;
        !due.is_empty()
    }

    fn is_due(&self, entry: &Entry) -> bool {
        // No data is what a backend answers that lacks the block, so that is checked once more.
        let has_data = matches!(&*entry.outcome.borrow(), CallOutcome::Returned(data) if !data.is_empty());
        let early_checks = if has_data { 1 } else { 2 };
        let awaits_settling = entry.checks.get() >= early_checks && !self.is_settled(entry.call.block);
        let is_on_stream = entry.call.block < self.stream.next();
        entry.is_stored.get() && entry.due_at.get() <= self.now() && !(awaits_settling && is_on_stream)
    }

    async fn check_or_put_off(&self, entry: &Rc<Entry>) {
        let runtime = &self.answers.database.runtime;
        let wait_ms = match self.check(entry).await {
            Ok(()) => {
                entry.failures.set(0);
                runtime.backoff(entry.disputes.get(), NEXT_CHECK_MS, LONGEST_RETRY_MS)
            }
            Err(error) => {
                entry.failures.update(|failures| failures + 1);
                let longest_ms = if error.code == Code::HistoryPruned { LONGEST_RETRY_MS } else { 60_000.0 };
                runtime.backoff(entry.failures.get(), NEXT_CHECK_MS, longest_ms)
            }
        };
        entry.due_at.set(self.now() + wait_ms);
    }

    async fn check(&self, entry: &Rc<Entry>) -> Result<()> {
        let (call, epoch) = (&entry.call, self.answers.begin_epoch().await);
        if entry.needs_revision.get() {
            return self.revise(entry).await;
        }
        let (seen, is_settled) = (self.stream.position(call.block + 1), self.is_settled(call.block));
        // A `resync` or a reorg while the check waited makes it void.
        let is_void = || !self.answers.is_epoch(epoch) || self.stream.valid_until(&seen) <= call.block;
        match self.is_on_stream(call).await {
            Some(true) => {}
            Some(false) if !is_void() => return self.remove(entry, None).await,
            _ => return Ok(()),
        }

        let held = entry.outcome.borrow().clone();
        let again = match self.answers.ask(call).await {
            Ok(again) => again,
            Err(error) => {
                // A node that keeps little state drops a block's before it settles. The early check is then the last.
                let is_gone = error.code == Code::HistoryPruned && entry.failures.get() + 1 >= PRUNED_ATTEMPTS;
                let is_last = is_gone && is_settled && entry.checks.get() > 0 && !is_void();
                return if is_last { self.remove(entry, Some(&held)).await } else { Err(error) };
            }
        };
        let agrees = is_same(&again, &held);
        // Where two answers differ, either may be the wrong one, so a third decides.
        let third = if agrees { None } else { Some(self.answers.ask(call).await?) };
        let third_is = |outcome| third.as_ref().is_some_and(|third| is_same(third, outcome));
        if is_void() {
            Ok(())
        } else if third_is(&again) {
            // A fold may ask as soon as the stream is revised, so the new outcome must be in place before.
            entry.outcome.replace(again.clone());
            entry.checks.set(0);
            entry.needs_revision.set(true);
            self.revise(entry).await
        } else if !agrees {
            entry.disputes.update(|disputes| disputes + u32::from(!third_is(&held)));
            Ok(())
        } else if is_settled {
            self.remove(entry, Some(&held)).await
        } else {
            entry.checks.update(|checks| checks.saturating_add(1));
            self.answers.database.commit(&self.writes(entry)).await
        }
    }

    /// `None` while the block's segment is damaged.
    async fn is_on_stream(&self, call: &Call) -> Option<bool> {
        if call.block >= self.stream.next() {
            return Some(false);
        }
        let run = self.stream.read(call.block..call.block + 1, Direction::Forward, None).await.ok()?;
        Some(run.buffer[run.within].iter().any(|block| block.hash == call.hash))
    }

    async fn revise(&self, entry: &Entry) -> Result<()> {
        self.stream.invalidate_from(entry.call.block, self.writes(entry)).await?;
        entry.needs_revision.set(false);
        Ok(())
    }

    /// With an outcome, that is stored for good.
    async fn remove(&self, entry: &Rc<Entry>, outcome: Option<&CallOutcome>) -> Result<()> {
        let (call, digest) = (&entry.call, self.stream.digest());
        let mut writes = Vec::from(call.provisional_keys(digest).map(Write::Delete));
        writes.extend(outcome.map(|outcome| Write::Put(call.final_key(digest), call.final_record(outcome))));
        let unlist = || self.entries.borrow_mut().retain(|other| !Rc::ptr_eq(other, entry));
        if outcome.is_none() {
            // Should the block come back, no fold may take an answer that will not be checked.
            unlist();
        }
        self.answers.database.commit(&writes).await?;
        unlist();
        Ok(())
    }

    fn writes(&self, entry: &Entry) -> Vec<Write> {
        let record = entry.call.provisional_record(&entry.outcome.borrow(), entry.checks.get());
        entry.call.provisional_keys(self.stream.digest()).map(|key| Write::Put(key, record.clone())).into()
    }

    fn place_of(&self, call: &Call) -> Result<usize, usize> {
        self.entries.borrow().binary_search_by(|entry| (entry.call.block, &entry.call.id).cmp(&(call.block, &call.id)))
    }

    fn new_entry(&self, call: Call, outcome: CallOutcome, checks: u8) -> Rc<Entry> {
        let (is_stored, needs_revision, failures, disputes) = Default::default();
        let (outcome, checks, due_at) = (outcome.into(), checks.into(), Cell::new(self.now() + FIRST_CHECK_MS));
        Rc::new(Entry { call, outcome, is_stored, needs_revision, checks, failures, disputes, due_at })
    }

    fn now(&self) -> f64 {
        self.answers.database.runtime.now()
    }
}

/// Some nodes leave out the data of a revert, which does not make it another answer.
fn is_same(one: &CallOutcome, other: &CallOutcome) -> bool {
    match (one, other) {
        (CallOutcome::Reverted(one), CallOutcome::Reverted(other)) => {
            one == other || one.is_empty() || other.is_empty()
        }
        _ => one == other,
    }
}
