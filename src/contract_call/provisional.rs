//! The provisional answers of one stream, in memory and in storage. The folds of the stream share them, so that all use
//! the same answer to a call.

use super::entry::ProvisionalAnswer;
use super::record::{self, KeyedCall, ProvisionalRecord};
use super::version::CacheVersions;
use crate::chain::CallOutcome;
use crate::error::Result;
use crate::runtime::{Guard, Lock, Signal};
use crate::store::{Database, Write};
use crate::stream::Stream;
use crate::timeline::MAX_UNDO_WINDOW;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// The waits between the attempts to delete damaged records.
const FIRST_RETRY_MS: f64 = 100.0;
const LONGEST_RETRY_MS: f64 = 5_000.0;

/// Call [`ProvisionalAnswers::load`] before anything else.
pub struct ProvisionalAnswers {
    database: Rc<Database>,
    stream: Rc<Stream>,
    /// In the order of their keys.
    answers: RefCell<Vec<Rc<ProvisionalAnswer>>>,
    is_loaded: Cell<bool>,
    loading: Lock,
    verifying: Lock,
    /// Raised when an answer is added.
    added: Signal,
}

impl ProvisionalAnswers {
    pub fn new(database: Rc<Database>, stream: Rc<Stream>) -> Self {
        Self {
            database,
            stream,
            answers: RefCell::default(),
            is_loaded: Cell::new(false),
            loading: Lock::default(),
            verifying: Lock::default(),
            added: Signal::default(),
        }
    }

    pub fn stream(&self) -> &Rc<Stream> {
        &self.stream
    }

    /// Reads what earlier workers have left. Only the first call does anything.
    pub async fn load(&self, versions: &CacheVersions) {
        let _loading = self.loading.acquire().await;
        let runtime = &self.database.runtime;
        let mut failures = 0;
        while !self.is_loaded.get() {
            let version = versions.current().await;
            match self.read_stored().await {
                Ok(_) if versions.is_stale(version) => {}
                Ok(answers) => {
                    self.answers.replace(answers);
                    self.is_loaded.set(true);
                }
                Err(_) => {
                    failures += 1;
                    runtime.sleep(runtime.backoff(failures, FIRST_RETRY_MS, LONGEST_RETRY_MS)).await;
                }
            }
        }
    }

    /// Whether a node can no longer be expected to be wrong about this block.
    pub fn is_settled(&self, block: u64) -> bool {
        let Some(heights) = self.stream.chain_heights() else { return false };
        // Nothing reads pushed blocks again, so the stream never stops calling them provisional.
        let end = if self.stream.is_pushed() { heights.undo_window_start() } else { self.stream.settled_end() };
        block < end || block + MAX_UNDO_WINDOW <= heights.head
    }

    pub fn contains(&self, keyed: &KeyedCall) -> bool {
        self.search(keyed).is_ok()
    }

    /// Does nothing if another fold has added an answer to this call meanwhile.
    pub fn add(&self, keyed: &KeyedCall, outcome: CallOutcome) {
        if let Err(index) = self.search(keyed) {
            let record = ProvisionalRecord { keyed: keyed.clone(), outcome, confirmations: 0 };
            let answer = ProvisionalAnswer::new(record, self.database.runtime.now());
            self.answers.borrow_mut().insert(index, Rc::new(answer));
            self.added.raise();
        }
    }

    /// Stores the answer first, if it is new. Otherwise a checkpoint could rest on an answer that nothing would verify.
    pub async fn stored_outcome(&self, keyed: &KeyedCall) -> Result<Option<CallOutcome>> {
        let Ok(index) = self.search(keyed) else { return Ok(None) };
        let answer = self.answers.borrow()[index].clone();
        if !answer.is_stored() {
            self.store(&answer).await?;
            answer.mark_stored();
        }
        Ok(Some(answer.outcome()))
    }

    pub async fn store(&self, answer: &ProvisionalAnswer) -> Result<()> {
        self.database.commit(&answer.writes(self.stream.digest())).await
    }

    /// Stores a corrected answer, and in the same commit has the folds do its block again.
    pub async fn store_correction(&self, answer: &ProvisionalAnswer) -> Result<()> {
        self.stream.invalidate_from(answer.block(), answer.writes(self.stream.digest())).await?;
        answer.mark_correction_told();
        Ok(())
    }

    /// Stores the answer as a final one. It stays in memory until then, so that no fold asks a node again meanwhile.
    pub async fn finalize(&self, answer: &Rc<ProvisionalAnswer>) -> Result<()> {
        let mut writes = self.deletes(answer);
        writes.push(answer.keyed().put_final(self.stream.digest(), &answer.outcome()));
        self.database.commit(&writes).await?;
        self.remove_from_memory(answer);
        Ok(())
    }

    /// Deletes the answer of an orphaned block.
    pub async fn discard(&self, answer: &Rc<ProvisionalAnswer>) -> Result<()> {
        // It leaves memory first: should the block come back, no fold may take an answer that will not be verified.
        self.remove_from_memory(answer);
        self.database.commit(&self.deletes(answer)).await
    }

    /// Forgets the answers from block `from` on, whose records the caller has deleted.
    pub fn forget_from(&self, from: u64) {
        self.answers.borrow_mut().retain(|answer| answer.block() < from);
    }

    /// Ends once there is at least one answer.
    pub async fn until_any(&self) {
        self.added.until(|| (!self.answers.borrow().is_empty()).then_some(())).await;
    }

    /// Keeps the stream's other folds from verifying the same answers at the same time.
    pub async fn lock_for_verifying(&self) -> Guard {
        self.verifying.acquire().await
    }

    /// Up to `max` answers that are due to be verified, oldest block first.
    pub fn due(&self, max: usize) -> Vec<Rc<ProvisionalAnswer>> {
        let now = self.database.runtime.now();
        // An answer whose block has left the stream does not wait, since it is to be discarded.
        let must_wait = |answer: &ProvisionalAnswer| {
            answer.awaits_settling() && !self.is_settled(answer.block()) && answer.block() < self.stream.next()
        };
        let answers = self.answers.borrow();
        answers.iter().filter(|answer| answer.is_due(now) && !must_wait(answer)).take(max).cloned().collect()
    }

    /// Fails if there are damaged records that cannot be deleted.
    async fn read_stored(&self) -> Result<Vec<Rc<ProvisionalAnswer>>> {
        let records = self.database.scan(record::provisional_prefix(self.stream.digest())).await;
        let (mut answers, mut deletes, mut damaged_from) = (Vec::new(), Vec::new(), u64::MAX);
        for (key, stored) in records {
            if let Some(record) = record::decode_provisional(&stored) {
                let answer = ProvisionalAnswer::new(record, self.database.runtime.now());
                answer.mark_stored();
                answers.push(Rc::new(answer));
            } else {
                damaged_from = damaged_from.min(record::block_of(&key, &stored));
                deletes.push(Write::Delete(key));
            }
        }
        answers.dedup_by(|copy, first| copy.keyed().sort_key() == first.keyed().sort_key());
        if !deletes.is_empty() {
            // Both copies may be damaged. The answer can then not be verified, so the folds do its block again.
            self.stream.invalidate_from(damaged_from, deletes).await?;
        }
        Ok(answers)
    }

    /// The index of the answer to this call, or else the index at which it belongs.
    fn search(&self, keyed: &KeyedCall) -> Result<usize, usize> {
        self.answers.borrow().binary_search_by(|answer| answer.keyed().sort_key().cmp(&keyed.sort_key()))
    }

    fn deletes(&self, answer: &ProvisionalAnswer) -> Vec<Write> {
        answer.keyed().provisional_keys(self.stream.digest()).map(Write::Delete).into()
    }

    fn remove_from_memory(&self, answer: &Rc<ProvisionalAnswer>) {
        self.answers.borrow_mut().retain(|other| !Rc::ptr_eq(other, answer));
    }
}
