//! Which logs a source selects: by address, by filter and by range.

use super::*;
use crate::harness::{TOKENS, child, holder, transfer};
use tabfold::chain::{B256, Log};

/// Blocks 1 to `count`, each with a transfer of the first token whose value is the block's number.
fn mine_numbered(stage: &Stage, count: u64) {
    for _ in 0..count {
        stage.node.mine(vec![transfer(TOKENS[0], 0, 1, stage.node.head() + 1)]);
    }
}

#[test]
fn hundreds_of_listed_addresses_take_as_many_requests_as_one() {
    let requests = [1, 300].map(|count| {
        let stage = Stage::new(1);
        stage.node.mine((0..400).step_by(10).map(|number| transfer(child(number), 0, 1, number)).collect());
        stage.node.mine_empty(10_000);
        let tab = connect(&stage, json!({ "a": token(json!({ "address": Vec::from_iter((0..count).map(child)) })) }));
        assert_eq!(values(&tab), Vec::from_iter((0..count).step_by(10)));
        stage.server.calls("eth_getLogs")
    });
    assert_eq!(requests[0], requests[1]);
}

#[test]
fn an_either_or_filter_on_any_address_delivers_each_log_once() {
    let stage = Stage::new(1);
    let pairs = [(0, 1), (1, 0), (0, 0), (1, 2)];
    stage.node.mine((0..).zip(pairs).map(|(at, (from, to))| transfer(child(at), from, to, at)).collect());
    let filters = record_filters(&stage);
    let mine = json!({ "Transfer": [{ "from": holder(0) }, { "to": holder(0) }] });
    assert_eq!(values(&connect(&stage, json!({ "nft": token(json!({ "events": mine })) }))), [0, 1, 2]);
    let account = json!(holder(0).into_word()).to_string();
    assert!(filters.borrow().iter().all(|filter| filter["topics"].to_string().contains(&account)));
}

#[test]
fn a_filter_narrows_only_its_own_contract_and_event() {
    let stage = Stage::new(1);
    let approval = |value| {
        let mut log = transfer(TOKENS[0], 2, 3, value);
        let selector = alloy_primitives::keccak256("Approval(address,address,uint32)");
        log.topics = [selector, log.topics[1], log.topics[2]].into_iter().collect();
        log
    };
    let logs = [transfer(TOKENS[0], 0, 1, 1), transfer(TOKENS[0], 2, 3, 2), approval(3), transfer(TOKENS[1], 2, 3, 4)];
    stage.node.mine(logs.into());
    let abi = [TRANSFER.into(), TRANSFER.replace("Transfer", "Approval")];
    let events = json!({ "Transfer": { "to": [holder(1), holder(5)] }, "Approval": true });
    let narrow = token(json!({ "abi": abi, "address": TOKENS[0], "events": events }));
    let tab = connect(&stage, json!({ "narrow": narrow, "whole": token(json!({ "address": TOKENS[1] })) }));
    assert_eq!(values(&tab), [1, 3, 4]);
}

#[test]
fn an_empty_selection_asks_for_no_logs() {
    for nothing in [
        json!({ "address": [] }),
        json!({ "events": {} }),
        json!({ "events": { "Transfer": [] } }),
        json!({ "events": { "Transfer": { "to": [] } } }),
    ] {
        let stage = Stage::new(1);
        mine_numbered(&stage, 300);
        let tab = connect(&stage, json!({ "a": token(nothing) }));
        assert_eq!((events(&tab).len(), stage.server.calls("eth_getLogs")), (0, 0));
        assert_eq!(tab.status()["phase"], "live");
    }
}

#[test]
fn each_entry_has_its_own_inclusive_range() {
    let stage = Stage::new(1);
    mine_numbered(&stage, 10);
    let range = |start, end| token(json!({ "address": TOKENS[0], "startBlock": start, "endBlock": end }));
    let tab = connect(&stage, json!({ "a": range(2, 3), "b": range(3, 3), "c": range(9, 12) }));
    assert_eq!(values(&tab), [2, 3, 3, 9, 10]);
    mine_numbered(&stage, 10);
    assert_eq!(values(&tab), [2, 3, 3, 9, 10, 11, 12]);
}

#[test]
fn past_its_end_a_stream_is_synced_and_asks_for_no_more_logs() {
    let stage = Stage::new(1);
    mine_numbered(&stage, 1_000);
    let filters = record_filters(&stage);
    let tab = connect(&stage, json!({ "a": token(json!({ "address": TOKENS[0], "endBlock": 3 })) }));
    assert_eq!(values(&tab), [1, 2, 3]);
    assert!(filters.take().iter().all(|filter| block_of(&filter["toBlock"]) <= 3));
    mine_numbered(&stage, 500);
    wait(&stage, 600_000.0);
    assert_eq!(tab.call(json!({ "op": "synced", "block": 1_400 })).err(), None);
    assert_eq!((values(&tab), filters.take().len()), (vec![1, 2, 3], 0));
    assert_eq!((&tab.status()["phase"], &tab.op("events")["caughtUp"]), (&json!("live"), &json!(true)));
}

#[test]
fn a_reorg_below_the_end_is_followed_after_the_head_has_passed_it() {
    let stage = Stage::new(1);
    mine_numbered(&stage, 10);
    let tab = connect(&stage, json!({ "a": token(json!({ "address": TOKENS[0], "endBlock": 3 })) }));
    assert_eq!(values(&tab), [1, 2, 3]);
    stage.node.reorg(8);
    stage.node.mine(vec![transfer(TOKENS[0], 0, 1, 99)]);
    mine_numbered(&stage, 12);
    assert_eq!(values(&tab), [1, 2, 99]);
}

#[test]
fn a_start_above_the_head_waits_for_its_block() {
    let stage = Stage::new(1);
    mine_numbered(&stage, 5);
    let tab = connect(&stage, json!({ "a": token(json!({ "address": TOKENS[0], "startBlock": 9 })) }));
    assert_eq!(values(&tab), [0; 0]);
    mine_numbered(&stage, 5);
    assert_eq!(values(&tab), [9, 10]);
}

#[test]
fn a_start_behind_the_head_is_resolved_once() {
    let behind =
        |blocks| json!({ "a": token(json!({ "address": TOKENS[0], "startBlock": { "behindHead": blocks } })) });
    let stage = Stage::new(1);
    mine_numbered(&stage, 500);
    let filters = record_filters(&stage);
    assert_eq!(values(&connect(&stage, behind(2))), [498, 499, 500]);
    stage.crash();
    mine_numbered(&stage, 300);
    assert_eq!(values(&connect(&stage, behind(2))), Vec::from_iter(498..=800));
    assert!(filters.take().iter().all(|filter| block_of(&filter["fromBlock"]) >= 498));
    assert_eq!(values(&connect(&stage, behind(5_000))), Vec::from_iter(1..=800));
}

#[test]
fn undecodable_logs_are_counted_through_a_reorg_and_a_restart() {
    let stage = Stage::new(1);
    let good = |value| transfer(TOKENS[0], 0, 1, value);
    let short = || Log { data: [1].as_slice().into(), ..good(0) };
    let other_count = Log { topics: good(0).topics.iter().copied().chain([B256::ZERO]).collect(), ..good(0) };
    stage.node.mine(vec![short(), good(1), other_count]);
    stage.node.mine_empty(1_000);
    stage.node.mine(vec![short(), short(), good(2)]);
    let contracts = json!({ "a": token(json!({ "address": TOKENS[0] })) });
    let seen = |tab: &Tab| (values(tab), tab.status()["undecodable"].as_u64().unwrap());
    assert_eq!(seen(&connect(&stage, contracts.clone())), (vec![1, 2], 4));
    wait(&stage, 10_000.0);
    stage.crash();
    let tab = connect(&stage, contracts);
    assert_eq!(seen(&tab), (vec![1, 2], 4));
    stage.node.reorg(1);
    stage.node.mine_empty(2);
    assert_eq!(seen(&tab), (vec![1], 2));
}
