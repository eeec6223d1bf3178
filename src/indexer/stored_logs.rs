//! The requests that act on stored logs directly: `resync`, and the export behind `tabfold seed`.

use super::fetchers::Fetchers;
use crate::contract_call::ContractCalls;
use crate::error::{Code, Result};
use crate::generation::Generations;
use crate::protocol::HostKind;
use crate::runtime::Runtime;
use crate::seed;
use crate::value::json;
use std::rc::Rc;

/// Forgets or exports the logs of the streams in use.
pub struct StoredLogs {
    host: HostKind,
    runtime: Rc<dyn Runtime>,
    generations: Rc<Generations>,
    fetchers: Rc<Fetchers>,
    contract_calls: Rc<ContractCalls>,
}

impl StoredLogs {
    pub fn new(
        host: HostKind,
        runtime: &Rc<dyn Runtime>,
        generations: &Rc<Generations>,
        fetchers: &Rc<Fetchers>,
        contract_calls: Rc<ContractCalls>,
    ) -> Self {
        let (runtime, generations, fetchers) = (runtime.clone(), generations.clone(), fetchers.clone());
        Self { host, runtime, generations, fetchers, contract_calls }
    }

    /// Forgets the logs and the results of contract calls from block `from` on, so that they are fetched again.
    pub async fn resync(&self, from: u64) -> Result<()> {
        for stream in self.generations.streams_in_use() {
            stream.rewind(from).await?;
        }
        self.contract_calls.forget_from(from).await?;
        self.generations.folds().iter().for_each(|fold| fold.undo_changed_blocks());
        self.fetchers.wake();
        Ok(())
    }

    /// The part of a seed that starts at block `from`, as JSON. It waits for at most `timeout_ms` for more logs.
    pub async fn export(&self, from: u64, timeout_ms: u64) -> Result<String> {
        let stream = self.generations.streams_in_use().pop().filter(|_| self.host == HostKind::Node);
        let stream = stream.ok_or_else(|| Code::InvalidMessage.error("Only `tabfold seed` writes seeds."))?;
        let timeout = self.runtime.sleep(timeout_ms as f64);
        let exported = seed::export(&stream, self.fetchers.pool(), from, timeout).await?;
        // The command extends the seed that it started from. If that has failed its checks, nothing may be added to it.
        match self.fetchers.seed_error(&stream) {
            Some(error) => Err(error),
            None => Ok(json(&exported)),
        }
    }
}
