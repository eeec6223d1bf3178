//! `onTransaction`.

use super::{field, follow, synced, watch};
use crate::harness::{App, Stage, TOKENS, Tab, holder, rows_of, transfer};
use crate::node::{Script, Sent};
use serde_json::{Value, json};
use tabfold::chain::{B256, Transaction, U256};
use tabfold::protocol::CREDIT_WINDOW;

/// A transaction that emits nothing.
fn sent(hash: u8, success: bool) -> Sent {
    let transaction = Transaction { from: holder(50), to: None, value: U256::ZERO, input: Vec::new() };
    Sent { hash: B256::repeat_byte(hash), transaction, nonce: 0, success }
}

/// Mines a transfer to a new holder, and gives its transaction.
fn mine_transfer(stage: &Stage) -> B256 {
    let block = stage.node.mine(vec![transfer(TOKENS[0], 0, 9, 4)]);
    stage.node.blocks(block, block)[0].logs[0].transaction_hash
}

fn track(tab: &Tab, transaction: Value) -> u32 {
    tab.subscribe(json!({ "kind": "transaction", "transaction": transaction }))
}

/// The last value, once things have come to rest.
fn rest(stage: &Stage, tab: &Tab, subscription: u32) -> Value {
    tab.synced().unwrap();
    stage.runtime.advance(6_000.0);
    tab.drain(subscription).pop().expect("a new value")
}

fn status(status: &str, block: Option<u64>, success: Option<bool>, indexed: bool) -> Value {
    json!({ "status": status, "blockNumber": block, "success": success, "indexed": indexed })
}

/// The frame that first said `indexed`, and the one whose live query first showed the new holder.
fn frames(tab: &Tab) -> [u64; 2] {
    let log = tab.log();
    let shows = |value: &Value| {
        value["rows"].is_array() && rows_of(&value["rows"]).contains_key(&const_hex::encode_prefixed(holder(9)))
    };
    [&(|value: &Value| value["indexed"] == true) as &dyn Fn(&Value) -> bool, &shows]
        .map(|test| log.iter().find(|(_, message)| test(&message["value"])).expect("it was sent").0)
}

#[test]
fn a_transaction_with_no_logs_is_followed_through_a_reorg_and_back() {
    let (stage, tab) = synced(&App::default(), 5, json!({ "finality": 4 }));
    let tracked = track(&tab, json!(sent(1, false).hash));
    assert_eq!(rest(&stage, &tab, tracked), status("unknown", None, None, false));
    stage.node.submit(sent(1, false));
    assert_eq!(rest(&stage, &tab, tracked), status("pending", None, None, false));
    stage.node.mine_empty(1);
    assert_eq!(rest(&stage, &tab, tracked), status("included", Some(6), Some(false), true));

    stage.node.reorg(1);
    stage.node.mine_empty(1);
    stage.node.submit(sent(1, true));
    assert_eq!(rest(&stage, &tab, tracked), status("pending", None, None, false));
    stage.node.mine_empty(1);
    assert_eq!(rest(&stage, &tab, tracked), status("included", Some(7), Some(true), true));
    stage.node.mine_empty(4);
    assert_eq!(rest(&stage, &tab, tracked), status("final", Some(7), Some(true), true));

    let asked = stage.server.calls("eth_getTransactionReceipt");
    follow(&stage, &tab, 3);
    assert_eq!(stage.server.calls("eth_getTransactionReceipt"), asked);
}

#[test]
fn a_transaction_whose_nonce_was_used_by_another_is_replaced() {
    let (stage, tab) = synced(&App::default(), 5, json!({}));
    stage.node.submit(sent(1, true));
    let seen = track(&tab, json!(sent(1, true).hash));
    let unseen = track(&tab, json!({ "hash": sent(3, true).hash, "from": holder(50), "nonce": 0 }));
    assert_eq!(rest(&stage, &tab, seen)["status"], "pending");
    stage.node.submit(sent(2, true));
    stage.node.mine_empty(1);
    for tracked in [seen, unseen] {
        assert_eq!(rest(&stage, &tab, tracked), status("replaced", None, None, false));
    }
}

#[test]
fn a_transaction_that_was_orphaned_while_the_tab_slept_is_never_called_final() {
    let (stage, tab) = synced(&App::default(), 5, json!({ "finality": 4 }));
    stage.node.submit(sent(1, true));
    stage.node.mine_empty(1);
    let tracked = track(&tab, json!(sent(1, true).hash));
    assert_eq!(rest(&stage, &tab, tracked)["status"], "included");
    stage.node.reorg(1);
    stage.node.mine_empty(50);
    tab.synced().unwrap();
    let statuses = field(&tab.drain(tracked), "status");
    assert!(!statuses.contains(&json!("final")) && statuses.last().unwrap() == "unknown", "{statuses:?}");
}

#[test]
fn a_recent_log_answers_first_and_without_the_node() {
    let (stage, tab) = synced(&App::default(), 5, json!({}));
    let hash = mine_transfer(&stage);
    follow(&stage, &tab, 3);
    assert_eq!(tab.drain(track(&tab, json!(hash))), [status("included", Some(6), Some(true), true)]);
    assert_eq!(stage.server.calls("eth_getTransactionReceipt"), 0);

    stage.mine_transfers(300);
    assert_eq!(rest(&stage, &tab, track(&tab, json!(hash))), status("final", Some(6), Some(true), true));
}

#[test]
fn indexed_waits_for_a_log_that_the_node_left_out() {
    let (stage, tab) = synced(&App::default(), 5, json!({}));
    let (hash, sent_logs) = (mine_transfer(&stage), stage.server.calls("eth_getLogs"));
    stage.server.before(|method, _| if method == "eth_getLogs" { Script::Succeed(json!([])) } else { Script::Serve });
    tab.subscribe(watch(json!({})));
    let tracked = track(&tab, json!(hash));
    assert_eq!(rest(&stage, &tab, tracked), status("included", Some(6), Some(true), false));
    assert!(tab.status()["indexed"] == 6 && stage.server.calls("eth_getLogs") > sent_logs);

    stage.server.before(|_, _| Script::Serve);
    stage.runtime.advance(20_000.0);
    assert_eq!(tab.take(tracked), [status("included", Some(6), Some(true), true)]);
    let [indexed, shown] = frames(&tab);
    assert_eq!(indexed, shown);
}

#[test]
fn indexed_comes_with_the_rows_even_to_a_tab_that_has_fallen_behind() {
    let (stage, tab) = synced(&App::default(), 5, json!({}));
    let live = tab.subscribe(watch(json!({})));
    follow(&stage, &tab, u64::from(CREDIT_WINDOW) + 5);
    track(&tab, json!(mine_transfer(&stage)));
    tab.synced().unwrap();
    tab.drain(live);
    let [indexed, shown] = frames(&tab);
    assert_eq!(indexed, shown);
}
