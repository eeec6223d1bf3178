//! Asks for one thing that an endpoint may not have, such as a block, a transaction or a receipt.

use crate::error::Result;
use crate::rpc::failover::{Failover, Upstreams};
use crate::rpc::upstream::Upstream;
use crate::rpc::wire::{Method, Refusal};
use serde_json::Value;

/// How many lookups of a long list are made at once.
pub const LOOKUPS_AT_ONCE: usize = 500;

/// Keeps what it needs of a result, and says whether the result is valid. It is not generic over what it keeps, so that
/// the download has only one copy of `look_up`.
type Accept<'a> = &'a mut dyn FnMut(&Upstream, &Value) -> bool;

/// Asks one endpoint after another, until `accept` takes a result or all those that work have none.
pub async fn look_up(upstreams: &Upstreams, method: Method, params: String, accept: Accept<'_>) -> Result<()> {
    let mut failover = Failover::new(upstreams, method, None);
    loop {
        let upstream = match failover.next().await {
            Ok(upstream) => upstream,
            Err(_) if failover.was_not_found() => return Ok(()),
            Err(error) => return Err(error),
        };
        match upstream.request_json(method, params.clone()).await {
            Ok(Value::Null) => failover.note_not_found(&upstream),
            Ok(result) if accept(&upstream, &result) => {
                failover.note_success(&upstream);
                return Ok(());
            }
            Ok(_) => {
                failover.note_failure(&upstream, &Refusal::mismatch());
            }
            Err(refusal) if refusal.cause.means_missing_block() => failover.note_not_found(&upstream),
            Err(refusal) => {
                failover.note_failure(&upstream, &refusal);
            }
        }
    }
}
