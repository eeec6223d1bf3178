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
    pub const SILENT: [Fault; 3] = [Fault::Lagging, Fault::Orphaned, Fault::Withheld];
}

#[derive(Clone, Debug)]
pub struct Faults {
    /// The chance that a request meets one of `kinds`.
    pub rate: f64,
    pub kinds: Vec<Fault>,
    /// For how long after a block was mined, or a reorg happened, a backend may be wrong about it.
    pub stale_ms: f64,
    /// How many blocks a lagging backend may lack. Logs are withheld only from as many.
    pub max_lag: u64,
}

impl Faults {
    pub fn all(rate: f64) -> Self {
        Self::only(rate, &[&Fault::EVIDENT[..], &Fault::SILENT].concat())
    }

    pub fn only(rate: f64, kinds: &[Fault]) -> Self {
        Self { rate, kinds: kinds.into(), stale_ms: 3000.0, max_lag: 20 }
    }

    pub fn none() -> Self {
        Self::only(0.0, &[])
    }

    pub(super) fn draw(&self, rng: &mut fastrand::Rng) -> Option<Fault> {
        if rng.f64() < self.rate { rng.choice(&self.kinds).copied() } else { None }
    }
}

/// The entries of the corpus's `rpc-refusals.json`, if `TABFOLD_CORPUS` is set.
pub fn corpus_refusals() -> Option<Vec<Value>> {
    let path = std::path::Path::new(&std::env::var_os("TABFOLD_CORPUS")?).join("rpc-refusals.json");
    Some(serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
}

/// HTTP statuses and errors.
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
    ];
    let own = own.map(|(status, code, message)| (status, json!({ "code": code, "message": message })));
    let real = corpus_refusals().into_iter().flatten();
    let real = real.map(|entry| (entry["httpStatus"].as_u64().unwrap_or(200) as u16, entry["error"].clone()));
    own.into_iter().chain(real).collect()
});
