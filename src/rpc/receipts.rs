//! The way to the logs of a block that is too large for `eth_getLogs`.

use super::found::{Ask, RangeLogs};
use super::link::Link;
use super::parse::read_log_array;
use super::reads::{WAVE, by_hash};
use super::{Method, Pool, decode};
use crate::runtime::try_all;
use crate::value::json;
use serde_json::Value;

impl Pool {
    /// The logs of one block, from its receipts. `None` if no endpoint gives them all.
    /// Where a block's receipts cannot be had at once, up to `most_calls` are asked for one by one.
    pub(super) async fn read_receipts(&self, ask: Ask<'_>, most_calls: usize) -> Option<RangeLogs> {
        let number = ask.from;
        let get = async |method, params| {
            let mut result = None;
            let accept = &mut |_: &Link, found: &Value| result.replace(found.clone()).is_none();
            self.look_up(method, params, accept).await.ok().and(result)
        };
        let block = get(Method::Block, format!(r#"["{number:#x}",false]"#)).await?;
        let header = decode::header(&block).filter(|header| header.number == number)?;
        let hashes: Vec<_> = block["transactions"].as_array()?.iter().map(decode::hash).collect::<Option<_>>()?;

        let mut receipts = match get(Method::BlockReceipts, format!(r#"["{number:#x}"]"#)).await {
            Some(Value::Array(receipts)) if receipts.len() >= hashes.len() => receipts,
            _ => Vec::new(),
        };
        let missing = hashes.get(receipts.len()..).unwrap_or_default();
        if missing.len() > most_calls {
            return None;
        }
        for wave in missing.chunks(WAVE) {
            let asked = wave.iter().map(async |hash| get(Method::Receipt, by_hash(*hash)).await.ok_or(()));
            receipts.extend(try_all(asked).await.ok()?);
        }
        let mut logs = Vec::new();
        for mut receipt in receipts {
            decode::receipt(&receipt).filter(|receipt| receipt.block_hash == header.hash)?;
            logs.append(receipt["logs"].as_array_mut()?);
        }
        let blocks = read_log_array(json(&logs).as_bytes()).ok()?.blocks;
        Some(RangeLogs::whole(blocks, ask))
    }
}
