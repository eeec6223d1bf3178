//! Says how the successor is doing, and promotes it when that is due.

use super::phases::{FoldStatus, Phases};
use super::sessions::Session;
use crate::error::{Code, Error, Result};
use crate::generation::{Generations, Promotion, Slot};
use crate::protocol::{Phase, SuccessorStatus};
use crate::runtime::Signal;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// How many checks in a row must find the successor stalled before the reads that wait for it fail.
const MAX_STALLED_CHECKS: u32 = 2;

/// Watches whichever generation is in the successor's slot.
pub struct Successor {
    generations: Rc<Generations>,
    phases: Rc<Phases>,
    /// How many checks in a row have found it stalled.
    stalled_checks: Cell<u32>,
    promotion_error: RefCell<Option<Error>>,
    changed: Signal,
}

impl Successor {
    pub fn new(generations: &Rc<Generations>, phases: &Rc<Phases>) -> Rc<Self> {
        Rc::new(Self {
            generations: generations.clone(),
            phases: phases.clone(),
            stalled_checks: Cell::new(0),
            promotion_error: RefCell::default(),
            changed: Signal::default(),
        })
    }

    /// Raised when the successor has been stalled for too long, or its promotion has another error.
    pub fn changed(&self) -> &Signal {
        &self.changed
    }

    /// `None` if there is no successor.
    pub fn status(&self) -> Option<SuccessorStatus> {
        let id = self.generations.slots().successor?;
        let Some(fold) = self.generations.fold(&id) else {
            // Either its fold could not be opened, or it is being deleted and the commit is still under way.
            let error = self.generations.error_of(&id);
            let phase = if error.is_some() { Phase::Halted } else { Phase::Syncing };
            return Some(SuccessorStatus { id, phase, indexed: None, progress: 0.0, error });
        };
        let FoldStatus { phase, error } = match self.promotion_error() {
            Some(error) => FoldStatus { phase: Phase::Stalled, error: Some(error) },
            None => self.phases.status_of(&fold),
        };
        Some(SuccessorStatus { id, phase, indexed: fold.indexed(), progress: self.phases.progress_of(&fold), error })
    }

    /// Whether the successor is the session's own processor.
    pub fn belongs_to(&self, session: &Session) -> bool {
        session.own_processor().is_some_and(|own| self.generations.slot_of(&own.id) == Some(Slot::Successor))
    }

    /// Whether the successor is the session's own processor, and has yet to come as far as `synced` waits for. That is
    /// its promotion, or only the head if the app promotes by hand.
    pub fn is_pending_for(&self, session: &Session) -> bool {
        if !self.belongs_to(session) {
            return false;
        }
        let is_caught_up = self.generations.successor().is_some_and(|fold| self.phases.is_caught_up_with_head(&fold));
        !is_caught_up || self.generations.policy().promotion != Promotion::Manual
    }

    /// Why a tab whose own processor is the successor should not wait for its promotion.
    pub fn reason_not_to_wait(&self) -> Option<Error> {
        let successor = self.status()?;
        let explain = |error: Error, state: &str| {
            error.at(&format!("This page's processor has {state}, and the one in service cannot answer for it"))
        };
        match obstacle(&successor) {
            Some(halt) if successor.phase == Phase::Halted => Some(explain(halt, "halted").with_retryable(false)),
            _ if self.generations.policy().promotion == Promotion::Manual => {
                Some(Code::AwaitingPromotion.error(format!(
                    "Only this page's own processor can answer this, and it awaits `generations.promote('{}')`.",
                    successor.id
                )))
            }
            Some(stall) if self.stalled_checks.get() >= MAX_STALLED_CHECKS => {
                Some(explain(stall, "stalled").with_retryable(true))
            }
            _ => None,
        }
    }

    /// Call this at regular intervals, since the count of calls is how the length of a stall is measured.
    pub fn check_for_stall(&self) {
        let is_stalled = self.status().is_some_and(|successor| obstacle(&successor).is_some());
        self.stalled_checks.update(|checks| if is_stalled { checks.saturating_add(1) } else { 0 });
        if self.stalled_checks.get() == MAX_STALLED_CHECKS {
            self.changed.raise();
        }
    }

    /// Why the last promotion that was due has failed.
    pub fn promotion_error(&self) -> Option<Error> {
        self.promotion_error.borrow().clone()
    }

    /// A failure is also kept, and shown in the successor's status until the next call.
    pub async fn promote_if_due(&self) -> Result<()> {
        let result = Box::pin(self.generations.promote_if_due()).await;
        let error = result.clone().err();
        if error != self.promotion_error() {
            self.promotion_error.replace(error);
            self.changed.raise();
        }
        result
    }
}

/// What keeps a successor from going on.
fn obstacle(successor: &SuccessorStatus) -> Option<Error> {
    let no_logs = || Code::NoEndpoint.error("It has no source of logs. Give `connect` an `rpc`, or push logs.");
    successor.error.clone().or_else(|| (successor.phase == Phase::Waiting).then(no_logs))
}
