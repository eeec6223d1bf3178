//! `eth_call` at one block.
//!
//! The call itself is always a plain one, so a contract sees the same sender on every node and any result fits. Two
//! questions are left that its answer does not settle: `trust` finds out whether the endpoint runs calls at the block
//! that it is given, and `failure` whether an error is the contract's or the node's. Both use the code in `probe`.

mod failure;
mod probe;
mod trust;

use super::decode;
use super::exchange::invalid;
use super::link::{Link, concerns_endpoint};
use super::refusal::{Cause, Refusal};
use super::route::Route;
use super::{Method, Pool};
use crate::chain::{Address, B256, CallOutcome};
use crate::error::Result;
use const_hex::encode_prefixed as hex;
use futures::future::join;
use serde_json::Value;
use std::rc::Rc;

/// Every call gets this much gas, so that it runs out on every node or on none. Many nodes allow no more.
const GAS: u64 = 25_000_000;
/// Where calls by number work and calls by hash fail this many times as if by chance, hashes are given up.
const MAX_HASH_FAILURES: u8 = 3;

/// What has been learned of how one endpoint runs calls.
#[derive(Default)]
pub struct CallSupport {
    hash_has_worked: bool,
    hash_failures: u8,
    /// It refuses a call that names our amount of gas.
    refuses_gas: bool,
    /// Whether it gave a probe all the gas. `None` until it has run one.
    gives_all_gas: Option<bool>,
    trust: trust::Trust,
}

/// How a request names its block.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pin {
    Hash(B256),
    Number(u64),
}

struct ContractCall<'a> {
    to: Address,
    data: &'a [u8],
    block: u64,
    hash: B256,
}

impl Pool {
    /// Runs at the end of exactly the block with this hash.
    pub async fn call(&self, to: Address, data: &[u8], block: u64, hash: B256) -> Result<CallOutcome> {
        let call = ContractCall { to, data, block, hash };
        let mut route = Route::new(self, Method::Call, Some(block));
        loop {
            let link = route.next().await?;
            match Box::pin(link.call_at_block(&call)).await {
                Ok(outcome) => {
                    route.served(&link);
                    return Ok(outcome);
                }
                Err(refusal) => route.failed(&link, &refusal),
            };
        }
    }

    /// The lowest block for which an endpoint answered calls before it was found to use another block's state.
    pub fn take_doubted_block(&self) -> Option<u64> {
        self.links().iter().filter_map(|link| link.learned.borrow_mut().calls.trust.doubted_from.take()).min()
    }
}

impl Link {
    async fn call_at_block(self: &Rc<Self>, call: &ContractCall<'_>) -> Result<CallOutcome, Refusal> {
        let mut hash_failures = self.learned.borrow().calls.hash_failures;
        if hash_failures < MAX_HASH_FAILURES {
            let refusal = match self.call_pinned(call, Pin::Hash(call.hash)).await {
                Ok(outcome) => {
                    self.learned.borrow_mut().calls.hash_has_worked = true;
                    return Ok(outcome);
                }
                Err(refusal) => refusal,
            };
            // A node that takes no hashes (EIP-1898) may say so in any words.
            hash_failures = match refusal.cause {
                cause if self.learned.borrow().calls.hash_has_worked || is_passing(cause) => return Err(refusal),
                Cause::OutOfGas => return Err(refusal),
                Cause::Behind | Cause::Unavailable => hash_failures + 1,
                _ => MAX_HASH_FAILURES,
            };
        }
        // A number stands for the hash only if it names that block before and after.
        self.timestamp_if_on_chain(call).await?;
        let outcome = self.call_pinned(call, Pin::Number(call.block)).await?;
        self.timestamp_if_on_chain(call).await?;
        self.learned.borrow_mut().calls.hash_failures = hash_failures;
        Ok(outcome)
    }

    async fn call_pinned(self: &Rc<Self>, call: &ContractCall<'_>, pin: Pin) -> Result<CallOutcome, Refusal> {
        let answer = async {
            let mut answer = self.call_plainly(call, pin).await;
            // Some backends answer `0x` for a block that they lack.
            if answer.as_ref().is_ok_and(Vec::is_empty) {
                Box::pin(self.ensure_has_block(call, pin)).await?;
                answer = self.call_plainly(call, pin).await;
            }
            match answer {
                Ok(data) => Ok(CallOutcome::Returned(data)),
                Err(refusal) => Box::pin(self.judge_failure(call, pin, refusal)).await,
            }
        };
        let is_suspect = self.learned.borrow().calls.trust.is_suspect();
        let trusted = Box::pin(self.ensure_trusted(call, pin));
        let outcome = if is_suspect {
            // Its many tests are worth making only if there is an answer to accept.
            let outcome = answer.await?;
            trusted.await.map(|()| outcome)?
        } else {
            // Sent together, the test costs no round trip, and is likely to meet the same backend.
            let (trusted, answer) = join(trusted, answer).await;
            trusted.and(answer)?
        };
        self.learned.borrow_mut().calls.trust.note_served(call.block, pin);
        Ok(outcome)
    }

    async fn ensure_has_block(self: &Rc<Self>, call: &ContractCall<'_>, pin: Pin) -> Result<(), Refusal> {
        let runs_probes = self.learned.borrow().calls.gives_all_gas.is_some();
        if runs_probes && self.probe(None, pin).await?.is_none() {
            return Err(Refusal::new(Cause::Behind, "it runs no code at that block"));
        }
        self.timestamp_if_on_chain(call).await.map(drop)
    }

    async fn timestamp_if_on_chain(self: &Rc<Self>, call: &ContractCall<'_>) -> Result<u64, Refusal> {
        match self.header(&format!("{:#x}", call.block)).await? {
            Some(header) if header.hash == call.hash => Ok(header.timestamp),
            _ => Err(Refusal::new(Cause::Behind, "it is on another branch")),
        }
    }

    /// One `eth_call`. With no `to`, `data` is run as init code.
    async fn execute(self: &Rc<Self>, to: Option<Address>, data: &[u8], pin: Pin) -> Result<Vec<u8>, Refusal> {
        let mut names_gas = !self.learned.borrow().calls.refuses_gas;
        loop {
            match self.json(Method::Call, self.call_params(to, data, names_gas, pin)).await {
                Ok(Value::Null) => return Err(Refusal::new(Cause::Behind, "the result is null")),
                Ok(result) => {
                    self.learned.borrow_mut().calls.refuses_gas |= !names_gas;
                    return decode::bytes(&result).ok_or_else(|| invalid("the result is not hex"));
                }
                Err(refusal) if names_gas && is_about_gas(&refusal) => names_gas = false,
                Err(refusal) => return Err(refusal),
            }
        }
    }

    fn call_params(&self, to: Option<Address>, data: &[u8], names_gas: bool, pin: Pin) -> String {
        let is_wallet = self.endpoint.is_wallet();
        let to = to.map_or(String::new(), |to| format!(r#""to":"{}","#, hex(to)));
        // A wallet caches answers, wrong ones too. A trifle less gas makes a request that it has not seen.
        let gas = GAS - if is_wallet { self.last_id.get() % 4096 } else { 0 };
        let gas = if names_gas { format!(r#","gas":"{gas:#x}""#) } else { String::new() };
        let block = match pin {
            // MetaMask's cache takes an object for `latest`. Its Infura networks retry a revert at a number for ten
            // seconds, and then lose it. A bare hash meets neither fault.
            Pin::Hash(hash) if is_wallet => format!(r#""{}""#, hex(hash)),
            Pin::Hash(hash) => format!(r#"{{"blockHash":"{}"}}"#, hex(hash)),
            Pin::Number(number) => format!(r#""{number:#x}""#),
        };
        format!(r#"[{{{to}"data":"{}"{gas}}},{block}]"#, hex(data))
    }
}

/// The refusal says nothing about the request: any other would have met it too.
fn is_passing(cause: Cause) -> bool {
    concerns_endpoint(cause)
        || matches!(
            cause,
            Cause::Deferred | Cause::Invalid | Cause::TimedOut | Cause::Unauthorized | Cause::BatchTooLarge
        )
}

fn is_evm_failure(cause: Cause) -> bool {
    matches!(cause, Cause::Reverted | Cause::Halted | Cause::OutOfGas)
}

/// The node would not start the call with that amount of gas.
fn is_about_gas(refusal: &Refusal) -> bool {
    !is_evm_failure(refusal.cause) && !is_passing(refusal.cause) && refusal.said.to_ascii_lowercase().contains("gas")
}
