//! Cool-downs: how long an endpoint is left alone after a failure, and what the user is told.

use super::Method;
use super::redact::Redactor;
use super::refusal::{Cause, Refusal};
use crate::error::{Code, Error};
use crate::runtime::Runtime;

/// A longer wait for a rate limit is reported, not sat out in silence.
const QUIET_WAIT_MS: f64 = 10_000.0;
const LONGEST_WAIT_MS: f64 = 600_000.0;

#[derive(Default)]
pub struct Health {
    /// In a row. Calls that were in flight together fail as one.
    pub failures: u32,
    pub until: f64,
    /// Set once the failure is more than a blip.
    pub error: Option<Error>,
    failed_at: f64,
}

impl Health {
    /// Records the failure of a call made at `asked_at`, and says whether it is news.
    pub fn fail(&mut self, runtime: &(dyn Runtime + 'static), asked_at: f64, refusal: &Refusal, error: Error) -> bool {
        let now = runtime.now();
        let is_news = self.failures == 0 || asked_at >= self.until.max(self.failed_at);
        let (blips, first_ms, most_ms) = match refusal.cause {
            Cause::WalletAway => (0, 1000.0, 1000.0),
            Cause::RateLimited => (6, 100.0, 30_000.0),
            Cause::Silent => (0, 250.0, 60_000.0),
            Cause::Behind => (2, 50.0, 1000.0),
            _ if !error.retryable => (0, 1000.0, 60_000.0),
            Cause::Unreachable => (4, 40.0, 5000.0),
            _ => (4, 40.0, 15_000.0),
        };
        let told_ms = refusal.wait_ms.unwrap_or(0.0).min(LONGEST_WAIT_MS);
        if is_news {
            self.failures += 1;
            self.failed_at = now;
            self.until = now + runtime.backoff(self.failures, first_ms, most_ms);
        }
        self.until = self.until.max(now + told_ms);
        if self.failures > blips || told_ms > QUIET_WAIT_MS || self.error.is_some() {
            self.error = Some(error);
        }
        is_news
    }

    /// A call that was made before the last failure says nothing about the present.
    pub fn succeed(&mut self, asked_at: f64) {
        if asked_at > self.failed_at {
            *self = Self::default();
        }
    }
}

/// Names the endpoint, the cause and the cure.
pub fn explain(refusal: &Refusal, method: Method, redactor: &Redactor, chain_id: u64) -> Error {
    const OTHER: &str = "If it lasts, add another endpoint to `rpc`.";
    let (code, what, cure) = match refusal.cause {
        Cause::WrongChain => (Code::WrongChain, "", "Point `rpc` at that chain, or correct `chainId`."),
        Cause::WalletAway => (
            Code::NoEndpoint,
            "is locked or disconnected, and cannot serve",
            "Indexing resumes once it is connected to that chain; a URL in `rpc` avoids the wait.",
        ),
        Cause::Unreachable => (
            Code::RpcUnreachable,
            "cannot be reached for",
            "Check the URL and the connection, and that the endpoint allows this origin (CORS).",
        ),
        Cause::Silent => (Code::RpcUnreachable, "did not answer", OTHER),
        Cause::Invalid => (
            Code::RpcInvalidResponse,
            "gave an invalid answer to",
            "Check that the URL is a JSON-RPC endpoint, or add another to `rpc`.",
        ),
        Cause::RateLimited => (
            Code::RpcRateLimited,
            "limits the rate of",
            "Wait, raise the plan's limit, or add another endpoint to `rpc`.",
        ),
        Cause::Unauthorized => {
            (Code::RpcUnauthorized, "denies access to", "Check the API key, and that it allows this origin.")
        }
        Cause::Unsupported => (Code::RpcUnsupported, "does not serve", "Add an endpoint that does to `rpc`."),
        Cause::Pruned => (
            Code::HistoryPruned,
            "no longer has the history for",
            "Add an archive endpoint to `rpc`, or raise `startBlock`.",
        ),
        Cause::Behind => (Code::NodeBehind, "does not have the block yet for", OTHER),
        Cause::TooManyResults | Cause::TooManyAddresses => (
            Code::RpcRefused,
            "finds even the smallest request too large for",
            "Add an endpoint with higher limits to `rpc`, or filter the events more narrowly.",
        ),
        _ => (Code::RpcRefused, "refused", OTHER),
    };
    let label = &redactor.label;
    let mut message = match (refusal.cause, refusal.number) {
        (Cause::WrongChain | Cause::WalletAway, Some(found)) => {
            format!("{label} is on chain {found}, but the indexer is for chain {chain_id}")
        }
        (Cause::WalletAway, _) => format!("{label} {what} chain {chain_id}"),
        _ => format!("{label} {what} {}", method.name()),
    };
    if message.starts_with("the ") {
        message.replace_range(..1, "T");
    }
    if !refusal.said.is_empty() {
        message = format!("{message} ({})", redactor.quote(&refusal.said));
    }
    code.error(format!("{message}. {cure}"))
}
