//! Chains with heights that have no block, and development chains that go back.

use super::*;
use crate::harness::{Source, TOKENS, transfer};
use crate::node::Absence;

/// As many blocks, each after `0..=widest` heights that have none.
fn mine_with_gaps(stage: &Stage, blocks: u64, widest: u64) {
    for block in 0..blocks {
        let turn = block + stage.node.world.chain.borrow().branch;
        stage.node.mine_after_gap(turn % (widest + 1), vec![transfer(TOKENS[0], turn % 5, turn % 7, turn % 90 + 1)]);
    }
}

#[test]
fn heights_with_no_block_stall_nothing_wherever_they_fall() {
    for (way, start) in [Absence::Null, Absence::Refused, Absence::Header]
        .into_iter()
        .flat_map(|way| (50..54).map(move |start| (way, start)))
    {
        let (stage, app) = (Stage::new(1), App::on(Source::From(start)));
        stage.server.profile.borrow_mut().empty_heights = way;
        mine_with_gaps(&stage, 100 + start, 3);
        let tab = stage.connect(&app, json!({}));
        stage.assert_exact(&tab, &app);
        for depth in 1..8 {
            stage.node.reorg(depth);
            mine_with_gaps(&stage, depth + 3, depth % 4);
            stage.assert_exact(&tab, &app);
        }
        stage.node.mine_after_gap(200, vec![transfer(TOKENS[0], 1, 2, 3)]);
        stage.assert_exact(&tab, &app);
        assert_eq!(tab.status()["error"], Value::Null);
    }
}

#[test]
fn a_development_node_that_goes_back_is_followed_with_no_new_block() {
    for (client, chain_id, wait_ms) in
        [("anvil/v1.7.1", 1, 1_500.0), ("HardhatNetwork/2", 1, 1_500.0), ("Geth/v1", 31_337, 12_000.0)]
    {
        let stage = Stage::new(1);
        stage.node.world.chain_id.set(chain_id);
        stage.server.profile.borrow_mut().client = client;
        stage.mine_transfers(20);
        let tab = follow_token(&stage, json!({}));
        stage.node.reorg(5);
        stage.runtime.advance(wait_ms);
        let events = tab.call(json!({ "op": "events" })).unwrap();
        assert_eq!((events["events"].as_array().unwrap().len(), &tab.status()["head"]), (15, &json!(15)), "{client}");
    }
}

#[test]
fn any_other_node_that_stays_behind_is_reported_and_takes_nothing_back() {
    let stage = Stage::new(1);
    stage.mine_transfers(20);
    let tab = synced(&stage);
    stage.server.profile.borrow_mut().stuck_at = 15;
    stage.runtime.advance(60_000.0);
    assert_eq!(tab.status()["error"]["code"], "NODE_BEHIND");
    assert_rows(&stage, &tab);
    stage.server.profile.borrow_mut().stuck_at = u64::MAX;
    stage.runtime.advance(15_000.0);
    assert_eq!(tab.status()["phase"], "live");
}

#[test]
fn a_start_behind_the_head_moves_down_to_a_shorter_chain() {
    for (client, pause_ms) in [("anvil/v1.7.1", 0.0), ("Geth/v1", 5_000.0)] {
        let stage = Stage::new(1);
        stage.server.profile.borrow_mut().client = client;
        stage.node.mine_empty(19_990);
        stage.mine_transfers(10);
        let tab = follow_token(&stage, json!({ "startBlock": { "behindHead": 100 } }));
        stage.runtime.advance(pause_ms);
        stage.node.reset();
        stage.mine_transfers(9);
        stage.runtime.advance(3_000.0);
        let events = tab.call(json!({ "op": "events" })).unwrap();
        let blocks: Vec<_> =
            events["events"].as_array().unwrap().iter().map(|event| event["blockNumber"].clone()).collect();
        assert_eq!(blocks, Vec::from_iter(1..=9), "{client}");
    }
}

#[test]
fn a_stream_may_end_at_a_height_with_no_block() {
    for blocks_after in [3, 300] {
        let stage = Stage::new(1);
        stage.mine_transfers(10);
        stage.node.mine_after_gap(4, vec![transfer(TOKENS[0], 1, 2, 3)]);
        stage.mine_transfers(blocks_after);
        let tab = follow_token(&stage, json!({ "endBlock": 12 }));
        stage.mine_transfers(1);
        tab.synced().unwrap();
        let events = tab.call(json!({ "op": "events" })).unwrap();
        assert_eq!((events["events"].as_array().unwrap().len(), &tab.status()["indexed"]), (10, &json!(12)));
    }
}
