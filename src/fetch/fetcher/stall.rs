//! Keeps a failure that lasts from costing the node much: each try asks for little, and the tries grow rare.

use super::round::Progress;
use crate::error::{Code, Error};
use crate::runtime::Runtime;
use std::cell::RefCell;

/// The wait is this share of the time that the stall has lasted, up to so many milliseconds.
const WAIT_SHARE: f64 = 0.25;
const LONGEST_WAIT: f64 = 60_000.0;
/// Backends of one balancer disagree for a moment all the time, so that is reported only after so many failures.
const QUIET_DISAGREEMENTS: u32 = 5;
/// After a try that worked, the next asks for this many times as many blocks.
const GROWTH: u64 = 32;

#[derive(Default)]
pub struct Stall(RefCell<State>);

#[derive(Default)]
struct State {
    /// Each counts until the work is done.
    failures: u32,
    redirections: u32,
    outages: u32,
    /// When the first of the failures came, and how far the work had come at the last.
    since: f64,
    position: u64,
    next_try: f64,
    /// The most blocks that the next try asks for.
    probe: Option<u64>,
    error: Option<Error>,
}

impl Stall {
    pub fn error(&self) -> Option<Error> {
        self.0.borrow().error.clone()
    }

    pub fn is_failing(&self) -> bool {
        let state = self.0.borrow();
        state.failures + state.redirections + state.outages > 0
    }

    pub fn is_waiting(&self, runtime: &dyn Runtime) -> bool {
        runtime.now() < self.0.borrow().next_try
    }

    pub fn most_blocks(&self) -> u64 {
        self.0.borrow().probe.unwrap_or(u64::MAX)
    }

    /// The node answers again. An error that was only its silence is over.
    pub fn end_outage(&self) {
        let state = &mut *self.0.borrow_mut();
        if std::mem::take(&mut state.outages) > 0 && state.failures == 0 {
            state.error = None;
        }
    }

    pub fn end(&self) {
        self.0.take();
    }

    /// A try has worked.
    pub fn widen_probe(&self) {
        let state = &mut *self.0.borrow_mut();
        state.probe = state.probe.map(|blocks| blocks.saturating_mul(GROWTH));
        // Small tries can get through a stall, but not for long.
        state.error.take_if(|_| state.probe.is_none_or(|blocks| blocks > GROWTH * GROWTH));
    }

    /// The node has not even named its head. Each endpoint spaces those tries itself, and they fetch nothing.
    pub fn fail_at_once(&self, runtime: &(dyn Runtime + 'static), error: Error) -> f64 {
        let state = &mut *self.0.borrow_mut();
        state.outages += 1;
        state.error = Some(error);
        runtime.backoff(state.outages, 40.0, 2_000.0)
    }

    /// Gives the milliseconds to wait.
    pub fn note_progress(&self, runtime: &(dyn Runtime + 'static), progress: Progress) -> f64 {
        if progress == Progress::Partial {
            self.widen_probe();
            return 0.0;
        }
        let state = &mut *self.0.borrow_mut();
        // The receiver has changed its mind, as after a reorg. That is progress, unless it never ends.
        state.redirections += 1;
        if state.redirections < 4 { 0.0 } else { runtime.backoff(state.redirections - 3, 20.0, 2_000.0) }
    }

    /// Gives the milliseconds to wait. `position` is how far the work has come.
    pub fn fail(&self, runtime: &(dyn Runtime + 'static), error: Error, position: u64) -> f64 {
        let (state, now) = (&mut *self.0.borrow_mut(), runtime.now());
        // A probe or two may get through a stall. Work that gets further is not stalled, however often it fails.
        let has_moved = position > state.position + GROWTH * 2 || (state.probe.is_none() && position > state.position);
        if state.failures == 0 || has_moved {
            (state.failures, state.since) = (0, now);
        }
        state.failures += 1;
        state.position = position;
        state.probe = (state.failures > 1).then_some(1);
        if error.code != Code::NodeBehind || state.failures > QUIET_DISAGREEMENTS {
            state.error = Some(error);
        }
        let wait =
            runtime.backoff(state.failures, 40.0, 2_000.0).max((now - state.since) * WAIT_SHARE).min(LONGEST_WAIT);
        state.next_try = now + wait;
        wait
    }
}
