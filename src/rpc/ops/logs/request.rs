//! One `eth_getLogs` on one endpoint, with no retry.

use super::query::LogQuery;
use crate::rpc::upstream::Upstream;
use crate::rpc::wire::parse::{ParsedLogs, ReplyResult};
use crate::rpc::wire::{Answer, Cause, Method, Refusal};
use std::rc::Rc;

/// Many nodes answer for blocks that they do not have yet with success and no logs, so this comes before a request.
pub async fn require_head(upstream: &Rc<Upstream>, block: u64) -> Answer<()> {
    if upstream.has_reached(block) {
        return Ok(());
    }
    let head = upstream.request_head().await.map_err(|refusal| refusal.of_side_request(Method::Block))?.number;
    if head < block {
        return Err(Refusal::new(Cause::Behind, format!("its head is {head}, and {block} is wanted")).with_block(block));
    }
    Ok(())
}

pub async fn request_logs(upstream: &Rc<Upstream>, query: LogQuery<'_>) -> Answer<ParsedLogs> {
    match upstream.request(Method::Logs, query.params()).await? {
        ReplyResult::Logs(logs) => logs.map_err(Refusal::invalid),
        ReplyResult::Json(_) => Err(Refusal::invalid("the result is not a list of logs")),
    }
}
