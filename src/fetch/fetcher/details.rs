//! Fetches what a source's `include` asks for and a log does not carry: its block's time, and its transaction.

use super::batch_builder::conflicting_hashes;
use crate::chain::{B256, Block, Transaction};
use crate::error::Result;
use crate::rpc::{Pool, TransactionPlace};
use futures::future::try_join;
use std::collections::{HashMap, HashSet};

/// Gives the blocks with the numbers in `timed` their timestamps, and the logs of these `transactions` their transaction.
pub async fn add_details(pool: &Pool, blocks: &mut [Block], timed: &[u64], transactions: &[B256]) -> Result<()> {
    let places = places_of(transactions, blocks);
    let (headers, transactions) = try_join(pool.known_headers(timed), pool.transactions(&places)).await?;

    // Logs that a chain emits by itself have a zero hash, and get an empty transaction.
    let empty = Transaction { from: Default::default(), to: None, value: Default::default(), input: Vec::new() };
    let mut by_hash = HashMap::from([(B256::ZERO, empty)]);
    by_hash.extend(places.iter().map(|place| place.hash).zip(transactions));

    let mut headers = headers.iter().peekable();
    for block in blocks {
        if let Some(header) = headers.next_if(|header| header.number == block.number) {
            if header.hash != block.hash {
                return Err(conflicting_hashes(block.number));
            }
            block.timestamp = Some(header.timestamp);
        }
        for log in block.logs.iter_mut().filter(|log| log.transaction.is_none()) {
            log.transaction = by_hash.get(&log.transaction_hash).cloned().map(Box::new);
        }
    }
    Ok(())
}

/// Where each of the transactions is, by its first log.
fn places_of(transactions: &[B256], blocks: &[Block]) -> Vec<TransactionPlace> {
    let mut unplaced: HashSet<&B256> = transactions.iter().filter(|hash| !hash.is_zero()).collect();
    let mut places = Vec::new();
    for block in blocks {
        for log in block.logs.iter().filter(|log| unplaced.remove(&log.transaction_hash)) {
            places.push(TransactionPlace {
                hash: log.transaction_hash,
                block: block.number,
                index: log.transaction_index,
            });
        }
    }
    places
}
