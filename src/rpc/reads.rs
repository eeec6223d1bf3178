//! The small reads: the head, receipts, nonces, and the way that anything is looked up.

use super::decode::{self, Receipt};
use super::exchange::invalid;
use super::link::{Link, concerns_endpoint};
use super::parse::{Outcome, quantity};
use super::refusal::{Cause, Refusal};
use super::route::Route;
use super::{Method, Pool};
use crate::chain::{Address, B256, Header, Transaction};
use crate::error::{Code, Result};
use const_hex::encode_prefixed as hex;
use serde_json::Value;
use std::rc::Rc;

/// How many calls of a long list are made at once.
pub const WAVE: usize = 500;
/// A node that had no finalized block is asked again after this long: a young chain gets one, and the refusal may have
/// been chance.
const NO_FINALIZED_MS: f64 = 300_000.0;
/// How their `web3_clientVersion` begins, and the chain ids that they take by default.
const DEVELOPMENT_NODES: [&str; 3] = ["anvil", "hardhat", "ganache"];
const DEVELOPMENT_CHAINS: [u64; 2] = [1337, 31337];
const MISMATCH: &str = "it lacks a field, or is not what was asked for";

/// Keeps what it needs of a result, and says whether the result is valid.
type Accept<'a> = &'a mut dyn FnMut(&Link, &Value) -> bool;

impl Pool {
    pub async fn latest(&self) -> Result<Header> {
        self.survey();
        let mut route = Route::new(self, Method::Block, None);
        loop {
            let link = route.next().await?;
            match link.latest().await {
                Ok(header) => {
                    route.served(&link);
                    return Ok(header);
                }
                Err(refusal) => route.failed(&link, &passing(refusal)),
            };
        }
    }

    /// `None` where the node has no such tag.
    pub async fn finalized(&self) -> Result<Option<Header>> {
        let mut route = Route::new(self, Method::Block, None);
        let mut is_first_try = true;
        loop {
            let link = route.next().await?;
            if self.runtime.now() < link.learned.borrow().no_finalized_until {
                return Ok(None);
            }
            match link.header("finalized").await {
                Ok(Some(header)) => {
                    route.served(&link);
                    return Ok(Some(header));
                }
                Err(refusal) if concerns_endpoint(refusal.cause) || refusal.cause == Cause::Deferred => {
                    route.failed(&link, &refusal);
                }
                // Nodes refuse the tag in any words, an internal error's too. Only asking again tells that from chance.
                Err(refusal) if !is_about_params(&refusal) && std::mem::take(&mut is_first_try) => {
                    self.runtime.sleep(50.0).await;
                }
                _ => link.learned.borrow_mut().no_finalized_until = self.runtime.now() + NO_FINALIZED_MS,
            }
        }
    }

    /// Whether the endpoint in use is a development node: one process, which cannot be behind itself.
    pub async fn is_development_node(&self) -> bool {
        let Some(link) = Route::new(self, Method::Block, None).ready() else { return false };
        let known = link.learned.borrow().is_development_node;
        if let Some(known) = known {
            return known;
        }
        let name = match link.json(Method::ClientVersion, "[]".into()).await {
            Err(refusal) if !is_about_params(&refusal) && refusal.cause != Cause::Unauthorized => return false,
            name => name.unwrap_or_default().as_str().unwrap_or_default().to_ascii_lowercase(),
        };
        let is_one = DEVELOPMENT_NODES.iter().any(|node| name.starts_with(node));
        *link.learned.borrow_mut().is_development_node.insert(is_one)
    }

    pub fn is_for_development_chain(&self) -> bool {
        self.chain_id.is_some_and(|id| DEVELOPMENT_CHAINS.contains(&id))
    }

    /// The sender and nonce of a transaction that a node knows, pending or not.
    pub async fn sender(&self, hash: B256) -> Result<Option<(Address, u64)>> {
        Ok(self.transaction(hash).await?.and_then(|(transaction, nonce)| Some((transaction.from, nonce?))))
    }

    pub async fn receipt(&self, hash: B256) -> Result<Option<Receipt>> {
        let mut receipt = None;
        let accept = &mut |_: &Link, found: &Value| {
            receipt = decode::receipt(found).filter(|_| is_about(&found["transactionHash"], hash));
            // Some nodes give a receipt with no block for a pending transaction.
            receipt.is_some() || found.is_object() && found["blockHash"].is_null()
        };
        self.look_up(Method::Receipt, by_hash(hash), accept).await.map(|()| receipt)
    }

    /// At the latest block.
    pub async fn nonce(&self, account: Address) -> Result<u64> {
        let mut nonce = None;
        let accept = &mut |_: &Link, count: &Value| {
            nonce = quantity(count);
            nonce.is_some()
        };
        self.look_up(Method::Nonce, format!(r#"["{}","latest"]"#, hex(account)), accept).await?;
        nonce.ok_or_else(|| {
            Code::RpcInvalidResponse.error("No endpoint gave the account's nonce. Add another to `rpc`.")
        })
    }

    pub(super) async fn transaction(&self, hash: B256) -> Result<Option<(Transaction, Option<u64>)>> {
        let mut transaction = None;
        let accept = &mut |_: &Link, found: &Value| {
            let decoded = decode::transaction(found).filter(|_| is_about(&found["hash"], hash));
            transaction = decoded.map(|decoded| (decoded, quantity(&found["nonce"])));
            transaction.is_some()
        };
        self.look_up(Method::Transaction, by_hash(hash), accept).await.map(|()| transaction)
    }

    /// Asks one endpoint after another until `accept` takes a result, or all that work have none.
    pub(super) async fn look_up(&self, method: Method, params: String, accept: Accept<'_>) -> Result<()> {
        let mut route = Route::new(self, method, None);
        loop {
            let link = match route.next().await {
                Err(_) if route.is_absent() => return Ok(()),
                link => link?,
            };
            match link.json(method, params.clone()).await {
                Ok(Value::Null) => route.absent(&link),
                Ok(result) if accept(&link, &result) => {
                    route.served(&link);
                    return Ok(());
                }
                Err(refusal) if is_about_block(&refusal) => route.absent(&link),
                failure => {
                    route.failed(&link, &failure.err().unwrap_or_else(|| invalid(MISMATCH)));
                }
            }
        }
    }
}

impl Link {
    pub async fn latest(self: &Rc<Self>) -> Result<Header, Refusal> {
        let header = self.header("latest").await?.ok_or_else(|| invalid("it has no latest block"))?;
        self.learned.borrow_mut().head = Some(header.number);
        Ok(header)
    }

    pub async fn header(self: &Rc<Self>, tag: &str) -> Result<Option<Header>, Refusal> {
        match self.json(Method::Block, format!(r#"["{tag}",false]"#)).await? {
            Value::Null => Ok(None),
            block => {
                let header = decode::header(&block).ok_or_else(|| invalid(MISMATCH))?;
                self.learned.borrow_mut().retention.note_header(&header);
                Ok(Some(header))
            }
        }
    }

    pub async fn json(self: &Rc<Self>, method: Method, params: String) -> Result<Value, Refusal> {
        match self.call(method, params).await? {
            Outcome::Json(value) => Ok(value),
            Outcome::Logs(_) => Err(invalid(MISMATCH)),
        }
    }
}

pub fn by_hash(hash: B256) -> String {
    format!(r#"["{}"]"#, hex(hash))
}

fn is_about(echoed: &Value, hash: B256) -> bool {
    echoed.is_null() || decode::hash(echoed) == Some(hash)
}

pub fn is_about_params(refusal: &Refusal) -> bool {
    matches!(refusal.cause, Cause::Unknown | Cause::Unsupported)
}

pub fn is_about_block(refusal: &Refusal) -> bool {
    matches!(refusal.cause, Cause::Behind | Cause::Pruned | Cause::TooManyBlocks | Cause::NoBlock)
}

/// The latest block cannot be pruned, whatever the words.
fn passing(refusal: Refusal) -> Refusal {
    if refusal.cause == Cause::Pruned { Refusal { cause: Cause::Unknown, ..refusal } } else { refusal }
}
