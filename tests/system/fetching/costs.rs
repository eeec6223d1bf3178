//! What a stall costs the node, and what waits for what when calls are scarce.

use super::*;
use crate::harness::{TOKENS, transfer};
use std::cell::Cell;

/// Counts the logs that the node sends from now on.
fn count_logs(stage: &Stage) -> Rc<Cell<usize>> {
    let sent = Rc::new(Cell::new(0));
    let own = sent.clone();
    rewrite_logs(stage, move |logs| own.update(|sent| sent + logs.len()));
    sent
}

#[test]
fn a_lasting_stall_costs_a_small_probe_at_growing_intervals() {
    for is_disk_full in [true, false] {
        let stage = Stage::new(1);
        stage.mine_transfers(5_000);
        if is_disk_full {
            // The processor is stored, and then one batch passes the quota.
            stage.server.profile.borrow_mut().max_results = 500;
            stage.disk.quota.set(20_000);
        } else {
            stage.server.profile.borrow_mut().max_blocks = 500;
            stage.server.before(|method, params| {
                let holds = |block| (number(&params[0]["fromBlock"])..=number(&params[0]["toBlock"])).contains(&block);
                match method == "eth_getLogs" && holds(1_000) {
                    true => Script::Refuse(200, json!({ "code": -32603, "message": "internal error" })),
                    false => Script::Serve,
                }
            });
        }
        let tab = stage.connect(&App::default(), json!({}));
        stage.runtime.advance(300_000.0);
        assert_eq!(tab.status()["phase"], "stalled");

        let (sent, requests) = (count_logs(&stage), stage.server.requests.get());
        stage.runtime.advance(600_000.0);
        let requests = stage.server.requests.get() - requests;
        assert!(sent.get() <= 20 && (10..=80).contains(&requests), "{} logs in {requests} requests", sent.get());

        stage.disk.quota.set(usize::MAX);
        stage.server.before(|_, _| Script::Serve);
        stage.runtime.advance(70_000.0);
        assert_rows(&stage, &tab);
        assert_eq!(tab.status()["phase"], "live");
    }
}

#[test]
fn the_head_comes_before_reading_again() {
    let stage = Stage::new(1);
    {
        let profile = &mut *stage.server.profile.borrow_mut();
        (profile.finalized_depth, profile.max_blocks, profile.calls_per_second) = (Some(4_400), 10, 25.0);
        profile.latency_ms = 50.0;
    }
    let mine = |blocks| {
        for _ in 0..blocks {
            stage.runtime.advance(250.0);
            stage.node.mine(vec![transfer(TOKENS[0], 1, 2, 1)]);
        }
    };
    mine(5_000);
    let tab = stage.connect(&App::default(), json!({}));
    let is_live = (0..400).any(|_| {
        mine(1);
        tab.status()["phase"] == "live"
    });
    assert!(is_live, "{}", tab.status());
    let behind = (0..1_200).map(|_| {
        mine(1);
        stage.node.head() - tab.status()["indexed"].as_u64().unwrap()
    });
    // The first seconds take in the blocks that came during the sync.
    let most = behind.skip(20).max().unwrap();
    assert!(most <= 16, "{most} blocks behind");
    let provisional = tab.op("inspect")["streams"][0]["provisionalFrom"].as_u64().unwrap();
    assert!(provisional + 4_400 + 600 > stage.node.head(), "reading again keeps up too: {provisional}");
}

#[test]
fn a_stored_reading_is_not_put_off_by_a_clock_that_was_set_back() {
    let stage = Stage::new(1);
    stage.runtime.advance(86_400_000.0);
    stage.mine_transfers(100);
    withhold(&stage, |log| number(&log["blockNumber"]) == 90);
    drop(synced(&stage));
    stage.runtime.move_wall_clock(-3_600_000.0);
    stage.crash();
    tell_the_truth(&stage);
    let tab = stage.connect(&App::default(), json!({}));
    stage.runtime.advance(3_000.0);
    assert_rows(&stage, &tab);
}

#[test]
fn transactions_older_than_the_index_of_hashes_are_read_by_position() {
    for is_renumbered in [false, true] {
        let stage = Stage::new(1);
        stage.mine_transfers(600);
        stage.server.profile.borrow_mut().transactions_from = 550;
        rewrite_logs(&stage, move |logs| {
            logs.iter_mut().filter(|_| is_renumbered).for_each(|log| log["transactionIndex"] = json!("0x7"));
        });
        let tab = follow_token(&stage, json!({ "include": ["transaction"] }));
        let events = tab.call(json!({ "op": "events" })).unwrap();
        for (event, block) in events["events"].as_array().unwrap().iter().zip(1..=600) {
            let from = stage.node.world.chain.borrow().sent(block)[0].transaction.from;
            assert_eq!(event["transaction"]["from"], json!(from));
        }
        assert_eq!(events["events"].as_array().unwrap().len(), 600);
        assert!(stage.server.calls("eth_getTransactionByHash") <= 600);
        assert_eq!(stage.server.calls("eth_getBlockByNumber") < 50, !is_renumbered, "whole blocks are a last resort");
    }
}
