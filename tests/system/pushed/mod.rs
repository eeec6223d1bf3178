//! Streams that the app feeds through `ingest.push`, with no node.

mod batches;
mod generations;
mod life;
mod reorgs;

use crate::harness::{App, Stage, Tab};
use crate::node::Chain;
use serde_json::{Value, json};

fn connect(stage: &Stage, app: &App) -> Tab {
    stage.connect(app, json!({ "endpoints": [] }))
}

/// A chain of `blocks` blocks of which nothing is pushed yet, a tab, and its stream.
fn unfed(app: &App, blocks: u64) -> (Stage, Tab, Value) {
    let stage = Stage::new(1);
    stage.mine_transfers(blocks);
    let tab = connect(&stage, app);
    let stream = tab.op("streams")[0]["stream"].clone();
    (stage, tab, stream)
}

/// The public argument of `ingest.push`, with every log of the range, wanted or not.
fn batch_of(chain: &Chain, stream: &Value, from: u64, to: u64) -> Value {
    let hex = |number: u64| format!("{number:#x}");
    let logs = chain.blocks(from, to).flat_map(|block| {
        block.logs.iter().map(move |log| {
            json!({
                "address": log.address, "topics": &log.topics[..], "data": const_hex::encode_prefixed(&log.data),
                "blockNumber": hex(block.number), "blockHash": block.hash, "blockTimestamp": block.timestamp.map(hex),
                "transactionHash": log.transaction_hash, "transactionIndex": hex(log.transaction_index),
                "logIndex": hex(log.log_index),
            })
        })
    });
    json!({
        "stream": stream, "fromBlock": from, "toBlock": to, "head": chain.head, "logs": logs.collect::<Vec<_>>(),
        "parentHash": chain.header(from).unwrap().parent_hash, "toHash": chain.header(to).unwrap().hash,
    })
}

fn batch(stage: &Stage, stream: &Value, from: u64, to: u64) -> Value {
    batch_of(&stage.node.world.chain.borrow(), stream, from, to)
}

fn request(mut batch: Value) -> Value {
    let logs = batch.as_object_mut().unwrap().remove("logs").unwrap();
    json!({ "op": "push", "batch": batch, "bulk": logs.to_string() })
}

#[track_caller]
fn push(tab: &Tab, batch: Value) -> Result<Value, Value> {
    tab.call(request(batch))
}

fn answer(accepted: bool, expected_from: u64) -> Result<Value, Value> {
    Ok(json!({ "accepted": accepted, "expectedFromBlock": expected_from }))
}

/// The loop that the manual gives: brings each live stream to the head, `span` blocks at a time.
/// Gives how many batches were corrected.
fn feed(stage: &Stage, tab: &Tab, span: u64) -> usize {
    let (head, mut corrected) = (stage.node.head(), 0);
    for live in tab.op("streams").as_array().unwrap() {
        let mut from = live["expectedFromBlock"].as_u64().unwrap().min(head);
        while from <= head {
            let answer = match push(tab, batch(stage, &live["stream"], from, head.min(from + span - 1))) {
                Err(error) if error["code"] == "NO_WRITER" => break,
                answer => answer.unwrap(),
            };
            from = answer["expectedFromBlock"].as_u64().unwrap();
            corrected += usize::from(answer["accepted"] == false);
            assert!(corrected < 100, "the corrections do not end");
        }
    }
    corrected
}
