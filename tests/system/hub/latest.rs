//! The head, chain parameters and the state-moved signal.

use super::{field, follow, synced};
use crate::harness::{App, Stage};
use serde_json::json;

#[test]
fn the_head_and_chain_parameters_come_at_once_and_then_only_on_change() {
    let (stage, tab) = synced(&App::default(), 100, json!({}));
    let [head, params] = ["head", "chainParams"].map(|kind| tab.subscribe(json!({ "kind": kind })));
    let expected = |number: u64, settled: u64| {
        let header = stage.node.header(number).unwrap();
        json!({ "number": number, "hash": header.hash, "timestamp": header.timestamp, "settled": settled, "indexed": number })
    };
    assert_eq!(tab.take(head), [expected(100, 36)]);
    let first = &tab.take(params)[0];
    assert_eq!(first["baseFeePerGas"], json!({ "$bigint": "1000000002" }));
    assert_eq!((&first["gasLimit"], &first["blobGasUsed"]), (&json!({ "$bigint": "30000000" }), &json!(null)));

    stage.runtime.advance(120_000.0);
    assert!(tab.take(head).is_empty() && tab.take(params).is_empty());
    stage.node.reorg(1);
    follow(&stage, &tab, 1);
    assert_eq!(tab.take(head).last(), Some(&expected(100, 36)), "another block at the same height");
    follow(&stage, &tab, 1);
    assert_eq!(field(&tab.take(params), "blockNumber"), [101]);
}

#[test]
fn the_state_moves_once_a_chunk_in_history_and_once_a_block_with_events_at_the_tip() {
    let stage = Stage::new(1);
    stage.mine_transfers(300);
    let tab = stage.dial(&App::default(), json!({}));
    let moved = tab.subscribe(json!({ "kind": "moved" }));
    tab.synced().unwrap();
    let history = tab.drain(moved);
    assert!(history.len() < 10, "{} signals", history.len());
    assert_eq!((&history[0]["fromBlock"], &history.last().unwrap()["block"]), (&json!(1), &json!(300)));

    stage.mine_transfers(2);
    stage.node.mine_empty(1);
    tab.synced().unwrap();
    let (generation, coherence) = (tab.status()["generation"].clone(), tab.op("coherence"));
    let applied = |block: u64| {
        json!({
            "kind": "applied", "fromBlock": block, "block": block, "hash": stage.node.header(block).unwrap().hash,
            "entities": ["account"], "generation": generation, "coherence": coherence,
        })
    };
    assert_eq!(tab.drain(moved), [applied(301), applied(302)]);

    stage.connect(&App::edition(1), json!({})).synced().unwrap();
    assert_eq!(field(&tab.drain(moved), "kind"), ["repointed"], "a successor's blocks are not published");
    assert_ne!(tab.op("coherence"), coherence);
}
