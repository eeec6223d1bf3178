//! Which forms of `eth_call` an endpoint takes: a block hash, an amount of gas, and probes.
//!
//! A *probe* is a call with no `to`, whose code reports what the EVM sees. `ops::call::probe` has that code.

/// Where calls by number work and calls by hash fail this many times as if by chance, hashes are given up.
pub const MAX_HASH_FAILURES: u8 = 3;
/// Where a node has never run a probe, tests do without one after this many tries.
const MAX_PROBES_NOT_RUN: u8 = 2;

/// What has been learned of how one endpoint runs contract calls.
#[derive(Default)]
pub struct CallSupport {
    hash_has_worked: bool,
    hash_failures: u8,
    /// It refuses a call that names our amount of gas.
    refuses_gas: bool,
    /// Whether it gave a probe all the gas. `None` until it has run one.
    gives_all_gas: Option<bool>,
    probes_not_run: u8,
}

impl CallSupport {
    pub fn hash_has_worked(&self) -> bool {
        self.hash_has_worked
    }

    pub fn set_hash_has_worked(&mut self, has_worked: bool) {
        self.hash_has_worked = has_worked;
    }

    /// How many calls by hash have failed and then worked by number.
    pub fn hash_failures(&self) -> u8 {
        self.hash_failures
    }

    pub fn set_hash_failures(&mut self, count: u8) {
        self.hash_failures = count;
    }

    pub fn refuses_gas(&self) -> bool {
        self.refuses_gas
    }

    pub fn note_gas_refused(&mut self) {
        self.refuses_gas = true;
    }

    /// Whether calls get less gas than is asked for. A probe's report is better evidence than a refusal.
    pub fn caps_gas(&self) -> bool {
        self.gives_all_gas.map_or(self.refuses_gas, |gives_all| !gives_all)
    }

    pub fn has_run_probe(&self) -> bool {
        self.gives_all_gas.is_some()
    }

    pub fn may_run_probes(&self) -> bool {
        self.probes_not_run < MAX_PROBES_NOT_RUN
    }

    pub fn note_probe_run(&mut self, had_all_gas: bool) {
        self.gives_all_gas = Some(had_all_gas);
    }

    pub fn note_probe_not_run(&mut self) {
        self.probes_not_run += 1;
    }
}
