//! Finds where the stream leaves the node's chain.

use super::Fetcher;
use crate::chain::Header;
use crate::error::{Code, Result};

/// Milliseconds for which a head may stay below the stream's top: on a development chain until it is believed, and on
/// any other until it is reported.
const DEVELOPMENT_PATIENCE: f64 = 8_000.0;
const LAG_PATIENCE: f64 = 30_000.0;

impl Fetcher {
    /// Takes back what a stream that has not been fetched for a while has missed, and fetches no logs.
    pub async fn align(&self) -> Result<()> {
        let head = self.around.pool.latest().await?;
        if let Some(top) = self.stream.top().filter(|top| top.number < head.number) {
            self.check(top.number).await?;
        }
        self.find_fork(&head).await
    }

    /// Cuts the stream where it leaves the chain, if it is known to, or if a low head shows it.
    pub(super) async fn find_fork(&self, head: &Header) -> Result<()> {
        if self.stream.top().is_some_and(|top| head.number <= top.number)
            && let Some(number) = self.stream.check_low_head(head).await
        {
            self.check(number).await?;
        }
        while let Some(number) = self.stream.next_probe().await? {
            self.check(number).await?;
        }
        Ok(())
    }

    /// A head below the stream's top, with no hash that differs, is a node that lags or a chain that was rolled back.
    /// No header tells the two apart, but only a development chain is ever rolled back.
    pub(super) async fn judge_low_head(&self, head: &Header) -> Result<()> {
        let (pool, now) = (&self.around.pool, self.around.runtime.now());
        if !self.is_ahead_of(head) {
            return Ok(());
        }
        let since = self.low_head_since.get().unwrap_or(now);
        let is_rolled_back = pool.is_for_development_chain() && now - since > DEVELOPMENT_PATIENCE;
        self.low_head_since.set(Some(since));
        if is_rolled_back || pool.is_development_node().await {
            self.low_head_since.take();
            self.stream.end_at(head.number).await;
            return self.find_fork(head).await;
        }
        if now - since > LAG_PATIENCE {
            return Err(Code::NodeBehind.error(format!(
                "The endpoint's head is block {}, below blocks that are indexed already. If this lasts, use another one.",
                head.number
            )));
        }
        Ok(())
    }

    pub(super) fn is_ahead_of(&self, head: &Header) -> bool {
        self.stream.top().is_some_and(|top| head.number < top.number)
    }

    /// Whether the stream has the node's hash for this block.
    pub(super) async fn check(&self, number: u64) -> Result<bool> {
        Ok(self.stream.check((&self.header(number).await?).into()).await == Some(true))
    }
}
