//! The last way to the logs of a block that is too large for `eth_getLogs`.

use super::found::{Ask, Found};
use super::parse::read_log_array;
use super::reads::{WAVE, by_hash};
use super::{Method, Pool, decode};
use crate::chain::merge_blocks;
use futures::future::try_join_all;
use serde_json::Value;

impl Pool {
    /// The logs of one block, from its receipts. `None` if no endpoint gives them all.
    pub(super) async fn read_receipts(&self, ask: Ask<'_>) -> Option<Found> {
        let number = ask.from;
        let get = async |method, params| {
            let mut result = None;
            let accept = &mut |found: &Value| result.replace(found.clone()).is_none();
            self.look_up(method, params, accept).await.ok().and(result)
        };
        let block = get(Method::Block, format!(r#"["{number:#x}",false]"#)).await?;
        let header = decode::header(&block).filter(|header| header.number == number)?;
        let hashes: Vec<_> = block["transactions"].as_array()?.iter().map(decode::hash).collect::<Option<_>>()?;

        let mut receipts = match get(Method::BlockReceipts, format!(r#"["{number:#x}"]"#)).await {
            Some(Value::Array(receipts)) if receipts.len() >= hashes.len() => receipts,
            _ => Vec::new(),
        };
        for wave in hashes[receipts.len().min(hashes.len())..].chunks(WAVE) {
            let asked = wave.iter().map(async |hash| get(Method::Receipt, by_hash(*hash)).await.ok_or(()));
            receipts.extend(try_join_all(asked).await.ok()?);
        }
        let mut blocks = Vec::new();
        for receipt in receipts {
            decode::receipt(&receipt).filter(|receipt| receipt.block_hash == header.hash)?;
            let logs = read_log_array(receipt["logs"].to_string().as_bytes()).ok()?;
            blocks = merge_blocks(blocks, logs.blocks).ok()?;
        }
        let found = Found::new(blocks, ask, 0);
        Some(Found { most: found.count(), ..found })
    }
}
