//! The transactions that emitted logs. A node's index of hashes may reach less far back than its blocks do.

use super::link::Link;
use super::reads::WAVE;
use super::{Method, Pool, decode};
use crate::chain::{B256, Transaction};
use crate::error::{Code, Result};
use crate::runtime::try_all;
use serde_json::Value;

/// Where a log says that its transaction is.
#[derive(Clone, Copy)]
pub struct TransactionPlace {
    pub hash: B256,
    pub block: u64,
    pub index: u64,
}

impl Pool {
    /// Ends at the first that no endpoint has.
    pub async fn transactions(&self, inclusions: &[TransactionPlace]) -> Result<Vec<Transaction>> {
        let mut transactions = Vec::with_capacity(inclusions.len());
        for wave in inclusions.chunks(WAVE) {
            transactions.extend(try_all(wave.iter().map(|inclusion| self.included(*inclusion))).await?);
        }
        Ok(transactions)
    }

    async fn included(&self, inclusion: TransactionPlace) -> Result<Transaction> {
        let TransactionPlace { hash, block, .. } = inclusion;
        let mut refused = None;
        if block >= self.unindexed_below.get() {
            match self.transaction(hash).await {
                Ok(Some((transaction, _))) => return Ok(transaction),
                Err(error) if error.code != Code::RpcRefused => return Err(error),
                failed => refused = failed.err(),
            }
        }
        let Some(transaction) = Box::pin(self.by_position(inclusion)).await? else {
            // The next try may find it by its hash after all.
            self.unindexed_below.set(0);
            return Err(refused.unwrap_or_else(|| {
                Code::NodeBehind.error(format!(
                    "No endpoint has transaction {hash} of block {block}, which `include: ['transaction']` needs. \
                     If this lasts, add an archive endpoint to `rpc`."
                ))
            }));
        };
        self.unindexed_below.update(|below| below.max(block + 1));
        Ok(transaction)
    }

    /// Nodes may number a block's transactions otherwise than its logs do. Then the whole block is searched.
    async fn by_position(
        &self,
        TransactionPlace { hash, block, index }: TransactionPlace,
    ) -> Result<Option<Transaction>> {
        let search = async |method, params| {
            let mut transaction = None;
            let accept = &mut |_: &Link, found: &Value| {
                let candidates = found["transactions"].as_array().map_or(std::slice::from_ref(found), Vec::as_slice);
                let wanted = candidates.iter().find(|candidate| decode::hash(&candidate["hash"]) == Some(hash));
                transaction = wanted.and_then(decode::transaction);
                found.is_object()
            };
            self.look_up(method, params, accept).await.map(|()| transaction)
        };
        match search(Method::TransactionAt, format!(r#"["{block:#x}","{index:#x}"]"#)).await {
            Ok(Some(transaction)) => Ok(Some(transaction)),
            Ok(None) | Err(_) => search(Method::Block, format!(r#"["{block:#x}",true]"#)).await,
        }
    }
}
