//! Makes the call of each provisional answer again: soon after it was given, and once more when its block has settled.
//!
//! If a node gives another answer twice, that replaces the first, and the folds do that block again.

use super::entry::ProvisionalAnswer;
use super::provisional::ProvisionalAnswers;
use super::shared::ContractCalls;
use crate::chain::CallOutcome;
use crate::error::{Code, Error, Result};
use crate::fold::ContractCall;
use crate::runtime::try_all;
use crate::timeline::Direction;
use std::convert::Infallible;
use std::rc::Rc;

/// How often the answers are looked through for those that are due.
const SCAN_INTERVAL_MS: f64 = 1_000.0;
/// Calls that are made together can share a request.
const MAX_CHECKS_AT_ONCE: usize = 20;
/// After this many checks have failed, the last of them for pruning, the block's state is taken to be gone for good.
const MAX_PRUNED_ATTEMPTS: u32 = 4;

/// Verifies the provisional answers of one stream.
pub struct Verifier<'a> {
    calls: &'a Rc<ContractCalls>,
    answers: &'a ProvisionalAnswers,
}

/// Whether the stream still has the block that a call was made at.
enum BlockStatus {
    OnStream,
    Orphaned,
    /// Its logs are damaged, so that cannot be told for now.
    Unknown,
}

/// What the nodes say of an answer when they are asked again.
enum Finding {
    Confirmed,
    /// They gave this other outcome twice.
    Corrected(CallOutcome),
    /// They gave another outcome once, and then the first again.
    Inconclusive,
    /// They gave two other outcomes that differ.
    Disputed,
}

impl<'a> Verifier<'a> {
    pub fn new(calls: &'a Rc<ContractCalls>, answers: &'a ProvisionalAnswers) -> Self {
        Self { calls, answers }
    }

    /// Never ends. It makes calls only while `is_idle`.
    pub async fn run(self, is_idle: &dyn Fn() -> bool) {
        let runtime = &self.calls.database().runtime;
        self.answers.load(self.calls.versions()).await;
        loop {
            self.answers.until_any().await;
            runtime.sleep(SCAN_INTERVAL_MS).await;
            while is_idle() && self.check_some().await {
                runtime.pause().await;
            }
        }
    }

    /// Checks some of the answers that are due, and says whether there were any.
    async fn check_some(&self) -> bool {
        let _verifying = self.answers.lock_for_verifying().await;
        let due = self.answers.due(MAX_CHECKS_AT_ONCE);
        let checks = due.iter().map(async |answer| {
            answer.schedule_after(self.check(answer).await, &*self.calls.database().runtime);
            Ok::<_, Infallible>(())
        });
        let Ok(_) = try_all(checks).await;
        !due.is_empty()
    }

    async fn check(&self, answer: &Rc<ProvisionalAnswer>) -> Result<()> {
        let (call, stream, versions) = (&answer.keyed().call, self.answers.stream(), self.calls.versions());
        let version = versions.current().await;
        if answer.has_untold_correction() {
            return self.answers.store_correction(answer).await;
        }
        // An answer is final only if its block was settled before the node was asked.
        let is_settled = self.answers.is_settled(call.block);
        // After a `resync` or a reorg, what the check has found may be of another chain.
        let seen = stream.position(call.block + 1);
        let is_outdated = || versions.is_stale(version) || stream.valid_until(&seen) <= call.block;

        match self.block_status(call).await {
            BlockStatus::OnStream => {}
            BlockStatus::Orphaned if !is_outdated() => return self.answers.discard(answer).await,
            BlockStatus::Orphaned | BlockStatus::Unknown => return Ok(()),
        }
        let again = match self.calls.ask_node(call).await {
            Ok(again) => again,
            // A node that keeps little state drops a block's before it settles. The early check is then the last.
            Err(error)
                if is_settled && answer.is_confirmed() && is_pruned_for_good(answer, &error) && !is_outdated() =>
            {
                return self.answers.finalize(answer).await;
            }
            Err(error) => return Err(error),
        };
        let finding = self.judge(answer, again).await?;
        if is_outdated() {
            return Ok(());
        }
        match finding {
            Finding::Confirmed if is_settled => self.answers.finalize(answer).await,
            Finding::Confirmed => {
                answer.confirm();
                self.answers.store(answer).await
            }
            Finding::Corrected(outcome) => {
                // A fold may make the call as soon as it is told, so the new outcome must be in place before that.
                answer.correct(outcome);
                self.answers.store_correction(answer).await
            }
            Finding::Inconclusive => Ok(()),
            Finding::Disputed => {
                answer.note_dispute();
                Ok(())
            }
        }
    }

    /// `again` is a second outcome of the answer's call. If the two differ, either may be wrong, so a third decides.
    async fn judge(&self, answer: &ProvisionalAnswer, again: CallOutcome) -> Result<Finding> {
        let first = answer.outcome();
        if is_same(&again, &first) {
            return Ok(Finding::Confirmed);
        }
        let third = self.calls.ask_node(&answer.keyed().call).await?;
        Ok(if is_same(&third, &again) {
            Finding::Corrected(again)
        } else if is_same(&third, &first) {
            Finding::Inconclusive
        } else {
            Finding::Disputed
        })
    }

    async fn block_status(&self, call: &ContractCall) -> BlockStatus {
        let stream = self.answers.stream();
        if call.block >= stream.next() {
            return BlockStatus::Orphaned;
        }
        match stream.read(call.block..call.block + 1, Direction::Forward, None).await {
            Ok(chunk) if chunk.blocks().iter().any(|block| block.hash == call.hash) => BlockStatus::OnStream,
            Ok(_) => BlockStatus::Orphaned,
            Err(_damaged) => BlockStatus::Unknown,
        }
    }
}

/// `error` is that of the check under way, which the answer has not counted yet.
fn is_pruned_for_good(answer: &ProvisionalAnswer, error: &Error) -> bool {
    error.code == Code::HistoryPruned && answer.failures() + 1 >= MAX_PRUNED_ATTEMPTS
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
