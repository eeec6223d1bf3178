//! How long an endpoint is left alone after a failure, and when the failure becomes an error that the user sees.

use crate::error::Error;
use crate::rpc::wire::{Cause, Refusal};
use crate::runtime::Runtime;

/// If a node asks for a longer wait than this, the user is told at once.
const LONGEST_QUIET_WAIT_MS: f64 = 10_000.0;
/// A node that asks for a longer wait than this is tried again after this long all the same.
const LONGEST_WAIT_MS: f64 = 600_000.0;

/// One failed request.
pub struct FailedRequest<'a> {
    pub sent_at: f64,
    pub refusal: &'a Refusal,
    /// The refusal as the user would see it.
    pub error: &'a Error,
}

/// The recent failures of an endpoint, or of one kind of request to it.
#[derive(Default)]
pub struct Cooldown {
    failures_in_a_row: u32,
    failed_at: f64,
    ends_at: f64,
    lasting_error: Option<Error>,
}

/// How one kind of failure is retried.
struct RetryPolicy {
    /// So many failures in a row are not shown to the user.
    quiet_failures: u32,
    first_wait_ms: f64,
    longest_wait_ms: f64,
}

impl RetryPolicy {
    fn of(failure: &FailedRequest) -> Self {
        let policy =
            |quiet_failures, first_wait_ms, longest_wait_ms| Self { quiet_failures, first_wait_ms, longest_wait_ms };
        match failure.refusal.cause {
            Cause::WalletAway => policy(0, 1000.0, 1000.0),
            Cause::RateLimited => policy(6, 100.0, 30_000.0),
            Cause::NoResponse => policy(0, 250.0, 60_000.0),
            Cause::Behind => policy(2, 50.0, 1000.0),
            _ if !failure.error.retryable => policy(0, 1000.0, 60_000.0),
            Cause::Unreachable => policy(4, 40.0, 5000.0),
            _ => policy(4, 40.0, 15_000.0),
        }
    }
}

impl Cooldown {
    pub fn ends_at(&self) -> f64 {
        self.ends_at
    }

    pub fn failures_in_a_row(&self) -> u32 {
        self.failures_in_a_row
    }

    /// Set once the failure has lasted too long to be retried quietly.
    pub fn lasting_error(&self) -> Option<&Error> {
        self.lasting_error.as_ref()
    }

    /// Starts or lengthens the cool-down, and says whether the failure is a new one. Requests that were in flight
    /// together fail as one.
    pub fn note_failure(&mut self, runtime: &(dyn Runtime + 'static), failure: &FailedRequest) -> bool {
        let now = runtime.now();
        let policy = RetryPolicy::of(failure);
        let is_new = self.failures_in_a_row == 0 || failure.sent_at >= self.ends_at.max(self.failed_at);
        if is_new {
            self.failures_in_a_row += 1;
            self.failed_at = now;
            self.ends_at = now + runtime.backoff(self.failures_in_a_row, policy.first_wait_ms, policy.longest_wait_ms);
        }
        let stated_wait_ms = failure.refusal.wait_ms.unwrap_or(0.0).min(LONGEST_WAIT_MS);
        self.ends_at = self.ends_at.max(now + stated_wait_ms);

        let is_lasting = self.failures_in_a_row > policy.quiet_failures || stated_wait_ms > LONGEST_QUIET_WAIT_MS;
        if is_lasting || self.lasting_error.is_some() {
            self.lasting_error = Some(failure.error.clone());
        }
        is_new
    }

    /// A request that was sent before the last failure says nothing about the present, so it ends no cool-down.
    pub fn note_success(&mut self, sent_at: f64) {
        if sent_at > self.failed_at {
            self.reset();
        }
    }

    pub fn reset(&mut self) {
        *self = Self::default();
    }
}
