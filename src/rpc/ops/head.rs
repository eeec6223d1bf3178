//! The latest block and the finalized one.

use crate::chain::Header;
use crate::error::Result;
use crate::rpc::failover::{Failover, Upstreams};
use crate::rpc::wire::{Cause, Method};

/// A node that had no finalized block is asked again after this long: a young chain gets one, and the refusal may have
/// been chance.
const NO_FINALIZED_MS: f64 = 300_000.0;
const FINALIZED_RETRY_MS: f64 = 50.0;

pub async fn latest(upstreams: &Upstreams) -> Result<Header> {
    upstreams.compare_heads_if_due();
    let mut failover = Failover::new(upstreams, Method::Block, None);
    loop {
        let upstream = failover.next().await?;
        match upstream.request_head().await {
            Ok(header) => {
                failover.note_success(&upstream);
                return Ok(header);
            }
            Err(mut refusal) => {
                // The latest block cannot have been pruned, whatever the node says.
                if refusal.cause == Cause::Pruned {
                    refusal.cause = Cause::Unknown;
                }
                failover.note_failure(&upstream, &refusal);
            }
        }
    }
}

pub async fn finalized(upstreams: &Upstreams) -> Result<Option<Header>> {
    let runtime = &upstreams.runtime;
    let mut failover = Failover::new(upstreams, Method::Block, None);
    let mut has_retried = false;
    loop {
        let upstream = failover.next().await?;
        if runtime.now() < upstream.capabilities.no_finalized_until.get() {
            return Ok(None);
        }
        match upstream.request_header("finalized").await {
            Ok(Some(header)) => {
                failover.note_success(&upstream);
                return Ok(Some(header));
            }
            Err(refusal) if refusal.cause.concerns_endpoint() || refusal.cause == Cause::Deferred => {
                failover.note_failure(&upstream, &refusal);
            }
            // Nodes refuse the tag in any words, even as an internal error. Only asking again tells that from chance.
            Err(refusal) if !refusal.cause.may_be_unsupported() && !has_retried => {
                has_retried = true;
                runtime.sleep(FINALIZED_RETRY_MS).await;
            }
            Ok(None) | Err(_) => upstream.capabilities.no_finalized_until.set(runtime.now() + NO_FINALIZED_MS),
        }
    }
}
