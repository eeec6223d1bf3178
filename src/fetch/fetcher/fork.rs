//! Fetches the headers with which the stream finds where it leaves the node's chain.

use crate::chain::Header;
use crate::error::{Code, Result};
use crate::fetch::context::FetchContext;
use crate::stream::{HashCheck, Stream};
use std::cell::Cell;
use std::rc::Rc;

/// How long a head may stay below the stream's last block: on a development chain until it is believed, and on any
/// other until it is reported.
const ROLLBACK_BELIEVED_MS: f64 = 8_000.0;
const LAG_REPORTED_MS: f64 = 30_000.0;

pub struct ForkFinder {
    context: Rc<FetchContext>,
    stream: Rc<Stream>,
    /// Since when every head has been below the stream's last block.
    head_low_since: Cell<Option<f64>>,
}

impl ForkFinder {
    pub fn new(context: Rc<FetchContext>, stream: Rc<Stream>) -> Self {
        Self { context, stream, head_low_since: Cell::default() }
    }

    /// Takes back the blocks that were orphaned while the stream was not being fetched. It fetches no logs.
    pub async fn check_for_reorg(&self) -> Result<()> {
        let head = self.context.pool.latest().await?;
        if let Some(top) = self.stream.top().filter(|top| top.number < head.number) {
            self.compare_hash(top.number).await?;
        }
        self.find_fork(&head).await
    }

    /// Cuts the stream back to the fork, if a hash has shown that there is one or a low head shows it now.
    pub async fn find_fork(&self, head: &Header) -> Result<()> {
        if self.stream.top().is_some_and(|top| head.number <= top.number)
            && let Some(number) = self.stream.check_low_head(head).await
        {
            self.compare_hash(number).await?;
        }
        while let Some(number) = self.stream.next_probe().await? {
            self.compare_hash(number).await?;
        }
        Ok(())
    }

    /// Whether the head is below the stream's last block.
    pub fn is_low(&self, head: &Header) -> bool {
        self.stream.top().is_some_and(|top| head.number < top.number)
    }

    pub fn note_head(&self, head: &Header) {
        if !self.is_low(head) {
            self.head_low_since.take();
        }
    }

    /// A low head, with no hash that differs, means a node that lags or a chain that was rolled back. No header tells
    /// the two apart, but only a development chain is ever rolled back.
    pub async fn handle_low_head(&self, head: &Header) -> Result<()> {
        if !self.is_low(head) {
            return Ok(());
        }
        let (pool, now) = (&self.context.pool, self.context.runtime.now());
        let low_since = self.head_low_since.get().unwrap_or(now);
        self.head_low_since.set(Some(low_since));
        let is_rolled_back = pool.is_for_development_chain() && now - low_since > ROLLBACK_BELIEVED_MS;
        if is_rolled_back || pool.is_development_node().await {
            self.head_low_since.take();
            self.stream.end_at(head.number).await;
            return self.find_fork(head).await;
        }
        if now - low_since > LAG_REPORTED_MS {
            let message = format!(
                "The endpoint's head is block {}, below blocks that are indexed already. If this lasts, use another one.",
                head.number
            );
            return Err(Code::NodeBehind.error(message).with_block(head.number));
        }
        Ok(())
    }

    /// Shows the stream the node's hash for this block, and says whether the stream has the same.
    pub async fn compare_hash(&self, number: u64) -> Result<bool> {
        let headers = self.context.pool.known_headers(&[number]).await?;
        Ok(self.stream.check_hash((&headers[0]).into()).await == HashCheck::Same)
    }
}
