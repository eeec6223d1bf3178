//! What can go wrong with a request, at random.

use serde_json::{Value, json};
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    // No usable answer.
    Refusal,
    Dropped,
    Hang,
    Truncated,
    Malformed,
    Html,
    WrongId,
    NullResult,
    // An answer that the client must tidy, or ask for again.
    Reversed,
    Duplicate,
    Removed,
    Foreign,
    TwoHashes,
    // A well-formed answer that is not the truth.
    Lagging,
    Orphaned,
    Withheld,
    FarBehind,
    /// The true logs, under other log indexes; and under other transaction indexes too.
    Renumbered,
    Shifted,
    /// The first thousand logs.
    Cut,
}

impl Fault {
    /// Those that one answer gives away.
    pub const EVIDENT: [Fault; 13] = {
        use Fault::*;
        [
            Refusal, Dropped, Hang, Truncated, Malformed, Html, WrongId, NullResult, Reversed, Duplicate, Removed,
            Foreign, TwoHashes,
        ]
    };
    /// Those that only another answer gives away.
    pub const SILENT: [Fault; 5] =
        [Fault::FarBehind, Fault::Lagging, Fault::Orphaned, Fault::Withheld, Fault::Renumbered];
}

/// Which faults an endpoint has, and how often.
#[derive(Clone, Debug)]
pub struct Faults {
    /// The chance that a request meets one of `kinds`.
    pub rate: f64,
    pub kinds: Vec<Fault>,
    /// For how long after a block was mined, or a reorg happened, a backend may be wrong about it.
    pub stale_ms: f64,
    /// How many blocks a lagging backend may lack. Logs are withheld only from as many.
    pub max_lag: u64,
    /// How many blocks a backend that is far behind lacks, if they are no older than so many milliseconds.
    pub far_behind: u64,
    pub far_behind_ms: f64,
}

impl Faults {
    pub fn all(rate: f64) -> Self {
        Self::only(rate, &[&Fault::EVIDENT[..], &Fault::SILENT].concat())
    }

    pub fn only(rate: f64, kinds: &[Fault]) -> Self {
        Self {
            rate,
            kinds: kinds.into(),
            stale_ms: 3000.0,
            max_lag: 20,
            far_behind: 3_000,
            far_behind_ms: f64::INFINITY,
        }
    }

    pub fn none() -> Self {
        Self::only(0.0, &[])
    }

    pub(super) fn draw(&self, rng: &mut fastrand::Rng) -> Option<Fault> {
        if rng.f64() < self.rate { rng.choice(&self.kinds).copied() } else { None }
    }
}

/// HTTP statuses and errors. None comes from the corpus, so that a seed means the same with it and without.
pub(super) static REFUSALS: LazyLock<Vec<(u16, Value)>> = LazyLock::new(|| {
    let own = [
        (200, -32602, "the block range may be at most 300 wide (max 300)"),
        (400, -32602, "that range is not on offer"),
        (200, -32005, "found more than 700 logs"),
        (200, -32602, "too many addresses in one filter"),
        (429, -32029, "slow down"),
        (200, -32029, "rate limit hit, retry in 2s"),
        (200, 4444, "those blocks were pruned"),
        (200, -32000, "unknown block"),
        (504, -32000, "upstream timed out"),
        (401, -32000, "who are you"),
        (200, -32601, "no such thing"),
        (503, -32603, "down for a moment"),
        (200, -31999, "computer says no"),
        (200, -32005, "too many logs, retry with [0x0, 0x10]"),
        (413, -32600, "a batch holds at most 3 calls"),
        (200, -32005, "limit exceeded"),
        (403, -32000, "history this old needs an archive plan"),
    ];
    own.map(|(status, code, message)| (status, json!({ "code": code, "message": message }))).into()
});
