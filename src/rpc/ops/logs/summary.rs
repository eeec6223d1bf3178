//! What the audit needs to know of an answer to `eth_getLogs`.

use super::query::LogRange;
use crate::chain::Filter;
use crate::rpc::upstream::Upstream;
use crate::rpc::upstream::capabilities::{AnswerSize, CutSuspicion};
use std::cell::Cell;
use std::rc::Rc;

/// An answer without its logs: who gave it, for what, and its shape.
pub struct AnswerSummary {
    pub upstream: Rc<Upstream>,
    pub filter: Filter,
    pub range: LogRange,
    /// `None` if it had no logs.
    pub bounds: Option<LogBounds>,
    pub blocks_with_logs: u64,
    pub size: AnswerSize,
    pub suspicion: CutSuspicion,
    /// Its doubts have been checked, or it had none.
    pub is_checked: Cell<bool>,
}

/// The first and the last block that have logs in an answer. Either may lie in a margin.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LogBounds {
    pub first: u64,
    pub last: u64,
}

impl AnswerSummary {
    /// Whether a cap that cut `other` may have cut this answer too.
    pub fn may_be_cut_like(&self, other: &Self) -> bool {
        self.size.may_be_cut() && self.size.nearly_reaches(other.size)
    }
}

impl Drop for AnswerSummary {
    /// A size becomes usual when answers of that size are checked again and again and nothing is missing. So an answer
    /// whose check was abandoned must not count.
    fn drop(&mut self) {
        if self.suspicion == CutSuspicion::NewMaximum && !self.is_checked.get() {
            self.upstream.capabilities.answer_sizes.borrow_mut().forget_ties();
        }
    }
}
