//! `eth_call` at one block.

use super::decode;
use super::exchange::invalid;
use super::link::Link;
use super::reads::is_about_params;
use super::refusal::{Cause, Refusal};
use super::route::Route;
use super::{Method, Pool};
use crate::chain::{Address, B256};
use crate::error::Result;
use const_hex::encode_prefixed as hex;
use serde::{Deserialize, Serialize};
use std::rc::Rc;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CallOutcome {
    Returned(Vec<u8>),
    Reverted(Vec<u8>),
}

/// What has been learned of how one endpoint runs calls.
#[derive(Default)]
pub struct CallSupport {
    by_number: bool,
}

impl Pool {
    /// Runs at the end of exactly the block with this hash.
    pub async fn call(&self, to: Address, data: &[u8], block: u64, hash: B256) -> Result<CallOutcome> {
        let call = format!(r#"{{"to":"{}","data":"{}"}}"#, hex(to), hex(data));
        let mut route = Route::new(self, Method::Call, Some(block));
        loop {
            let link = route.next().await?;
            match link.call_at(&call, block, hash).await {
                Ok(outcome) => {
                    route.served(&link);
                    return Ok(outcome);
                }
                Err(refusal) => route.failed(&link, &refusal),
            };
        }
    }
}

impl Link {
    async fn call_at(self: &Rc<Self>, call: &str, block: u64, hash: B256) -> Result<CallOutcome, Refusal> {
        if !self.learned.borrow().calls.by_number {
            match self.run(format!(r#"[{call},{{"blockHash":"{}"}}]"#, hex(hash))).await {
                Err(refusal) if is_about_params(&refusal) => {}
                outcome => return outcome,
            }
        }
        // Without EIP-1898, a number stands for the hash only if it names that block before and after.
        let number = format!("{block:#x}");
        let check = async || match self.header(&number).await? {
            Some(header) if header.hash == hash => Ok(()),
            _ => Err(Refusal::new(Cause::Behind, "it is on another branch")),
        };
        check().await?;
        let outcome = self.run(format!(r#"[{call},"{number}"]"#)).await?;
        check().await?;
        self.learned.borrow_mut().calls.by_number = true;
        Ok(outcome)
    }

    async fn run(self: &Rc<Self>, params: String) -> Result<CallOutcome, Refusal> {
        match self.json(Method::Call, params).await {
            Ok(data) => decode::bytes(&data).map(CallOutcome::Returned).ok_or_else(|| invalid("the result is not hex")),
            Err(refusal) if matches!(refusal.cause, Cause::Reverted | Cause::Halted) => {
                Ok(CallOutcome::Reverted(refusal.revert_data))
            }
            Err(refusal) => Err(refusal),
        }
    }
}
