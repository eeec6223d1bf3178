//! Well-formed answers that are not the truth.

use super::*;
use crate::harness::{TOKENS, transfer};
use crate::node::Profile;

fn mine_pair(stage: &Stage) -> u64 {
    stage.node.mine(vec![transfer(TOKENS[0], 1, 2, 30), transfer(TOKENS[0], 2, 3, 4)])
}

#[test]
fn logs_that_a_lagging_backend_left_out_arrive_after_a_reload() {
    for finalized_depth in [Some(64), Some(0), None] {
        let stage = Stage::new(1);
        stage.server.profile.borrow_mut().finalized_depth = finalized_depth;
        stage.mine_transfers(100);
        withhold(&stage, |log| number(&log["blockNumber"]) > 80);
        assert_eq!(synced(&stage).rows(), App::default().fold(&stage.node.blocks(0, 80)));

        stage.crash();
        tell_the_truth(&stage);
        let tab = stage.connect(&App::default(), json!({}));
        stage.runtime.advance(3_000.0);
        assert_rows(&stage, &tab);
    }
}

#[test]
fn a_gap_is_filled_though_the_reload_comes_long_after_it_has_settled() {
    let stage = Stage::new(1);
    stage.mine_transfers(100);
    withhold(&stage, |log| number(&log["blockNumber"]) > 80);
    drop(synced(&stage));
    stage.crash();
    tell_the_truth(&stage);
    stage.runtime.advance(86_400_000.0);
    stage.node.mine_empty(50_000);
    assert_rows(&stage, &synced(&stage));
}

#[test]
fn instant_finality_does_not_excuse_a_backend_that_lags_for_a_minute() {
    for (finalized_depth, options) in [(Some(0), json!({})), (None, json!({ "finality": 0 }))] {
        let stage = Stage::new(1);
        stage.server.profile.borrow_mut().finalized_depth = finalized_depth;
        stage.mine_transfers(100);
        withhold(&stage, |log| number(&log["blockNumber"]) > 80);
        let tab = stage.connect(&App::default(), options);
        for _ in 0..60 {
            stage.runtime.advance(1_000.0);
            stage.node.mine_empty(4);
        }
        assert_ne!(tab.rows(), stage.expected(&App::default()));
        tell_the_truth(&stage);
        // The last reading waits up to a minute more, to share a request with later blocks.
        stage.runtime.advance(80_000.0);
        assert_rows(&stage, &tab);
    }
}

#[test]
fn a_late_log_under_the_same_hash_is_folded_in_chain_order_with_a_retraction() {
    let stage = Stage::new(1);
    stage.mine_transfers(10);
    let block = mine_pair(&stage);
    stage.mine_transfers(3);
    withhold(&stage, move |log| number(&log["blockNumber"]) == block && log["logIndex"] == "0x0");
    let tab = synced(&stage);
    let moves = watch_moves(&tab);
    tell_the_truth(&stage);
    stage.runtime.advance(3_000.0);
    assert_rows(&stage, &tab);
    assert_eq!(retractions(&tab, moves), [10]);
}

#[test]
fn fewer_logs_under_the_same_hash_remove_nothing() {
    for all in [false, true] {
        let stage = Stage::new(1);
        stage.mine_transfers(10);
        mine_pair(&stage);
        let tab = synced(&stage);
        let (moves, ranges) = (watch_moves(&tab), record_ranges(&stage));
        withhold(&stage, move |log| all || log["logIndex"] == "0x0");
        stage.node.mine_empty(300);
        let is_read = |_: &u32| {
            stage.runtime.advance(5_000.0);
            ranges.take().iter().any(|(from, to)| (*from..=*to).contains(&11))
        };
        assert_eq!((0..40).filter(is_read).count(), 4);
        assert_rows(&stage, &tab);
        assert_eq!(retractions(&tab, moves), [0; 0]);
    }
}

#[test]
fn a_falling_head_is_no_reorg_and_repeats_nothing() {
    let stage = Stage::new(1);
    stage.mine_transfers(100);
    let tab = synced(&stage);
    let moves = watch_moves(&tab);
    stage.server.profile.borrow_mut().stuck_at = 98;
    stage.runtime.advance(5_000.0);
    assert_eq!((&tab.status()["head"], &tab.status()["phase"]), (&json!(100), &json!("live")));
    stage.mine_transfers(1);
    stage.server.profile.borrow_mut().stuck_at = u64::MAX;
    stage.runtime.advance(5_000.0);
    assert_rows(&stage, &tab);
    assert_eq!(retractions(&tab, moves), [0; 0]);
    assert_eq!(stage.loader.meter.handled.get(), 101);
}

#[test]
fn logs_of_another_branch_than_the_headers_are_never_folded() {
    // The block is the head, or lies under it.
    for blocks_above in [0, 3] {
        let stage = Stage::new(1);
        stage.mine_transfers(10);
        let tab = synced(&stage);
        let block = mine_pair(&stage);
        stage.node.mine_empty(blocks_above);
        rewrite_logs(&stage, move |logs| {
            for log in logs.iter_mut().filter(|log| number(&log["blockNumber"]) == block) {
                (log["blockHash"], log["data"]) = (json!(format!("0x{:064x}", 1)), json!(format!("0x{:064x}", 77)));
            }
        });
        stage.runtime.advance(20_000.0);
        assert_eq!(stage.loader.meter.handled.get(), 10);
        assert_eq!(tab.status()["error"]["code"], "NODE_BEHIND");
        tell_the_truth(&stage);
        stage.runtime.advance(5_000.0);
        assert_rows(&stage, &tab);
        assert_eq!(tab.status()["error"], Value::Null);
    }
}

#[test]
fn a_node_that_restarts_with_other_blocks_and_a_lower_head_is_followed() {
    for (before, after) in [(20, 5), (20, 0), (1_000, 3), (1_000, 500), (20, 20)] {
        for reload in [false, true] {
            let stage = Stage::new(1);
            stage.mine_transfers(before);
            let mut tab = synced(&stage);
            stage.node.reset();
            stage.mine_transfers(after);
            if reload {
                stage.crash();
                tab = stage.connect(&App::default(), json!({}));
            }
            stage.runtime.advance(3_000.0);
            assert_rows(&stage, &tab);
            assert_eq!(tab.status()["indexed"], after, "from {before}");
        }
    }
}

#[test]
fn resync_fills_a_gap_in_settled_history_and_fetches_nothing_below() {
    let stage = Stage::new(1);
    stage.mine_transfers(100);
    stage.node.mine_empty(5_000);
    withhold(&stage, |log| number(&log["blockNumber"]) == 60);
    let tab = synced(&stage);
    tell_the_truth(&stage);
    stage.runtime.advance(100_000.0);
    assert_ne!(tab.rows(), stage.expected(&App::default()));

    let ranges = record_ranges(&stage);
    tab.call(json!({ "op": "resync", "fromBlock": 50 })).unwrap();
    stage.assert_exact(&tab, &App::default());
    assert_eq!(ranges.borrow().iter().map(|(from, _)| *from).min(), Some(50));
}

#[test]
fn a_damaged_segment_is_fetched_again_alone_and_disturbs_no_fold() {
    let stage = Stage::new(1);
    for block in 0..250 {
        stage.node.mine((0..99).map(|at| transfer(TOKENS[0], at % 5, block % 7, at + 1)).collect());
    }
    stage.node.mine_empty(5_000);
    let first = synced(&stage);
    stage.runtime.advance(100_000.0);
    drop(first);
    stage.runtime.advance(10_000.0);
    stage.crash();
    let keys = stage.disk.keys("/logs/");
    let first_block = |at: usize| u64::from_str_radix(keys[at].rsplit('/').next().unwrap(), 16).unwrap();
    let (from, end) = (first_block(1), first_block(2));
    let stored = |key: &str| stage.disk.edit(|records| records.get(key).cloned());
    let whole = stored(&keys[1]);
    stage.disk.damage(&keys[1]);

    let tab = synced(&stage);
    let (moves, ranges, handled) = (watch_moves(&tab), record_ranges(&stage), stage.loader.meter.handled.get());
    let page = tab.call(json!({ "op": "events", "query": { "fromBlock": from, "toBlock": from } })).unwrap();
    assert_eq!(page["events"].as_array().unwrap().len(), 99);
    assert!(ranges.borrow().iter().all(|range| range.0 >= from && range.1 < end), "{ranges:?}");
    assert!(stored(&keys[1]) == whole);
    assert_eq!((tab.drain(moves), stage.loader.meter.handled.get()), (vec![], handled));
    assert_rows(&stage, &tab);
}

#[test]
fn history_is_not_caught_up_while_its_witness_is_above_the_head() {
    let stage = Stage::new(1);
    stage.mine_transfers(1_000);
    stage.server.profile.replace(Profile { max_blocks: 100, max_batch: 1, ..Profile::default() });
    stage.server.before(|method, params| match method == "eth_getLogs" && number(&params[0]["fromBlock"]) > 600 {
        true => Script::Hang,
        false => Script::Serve,
    });
    let first = stage.connect(&App::default(), json!({}));
    stage.runtime.advance(2_000.0);
    assert!(first.status()["indexed"].as_u64() > Some(400));
    stage.crash();
    stage.server.profile.borrow_mut().stuck_at = 300;
    let tab = stage.connect(&App::default(), json!({}));
    stage.runtime.advance(5_000.0);
    assert_eq!(tab.list(json!({})).unwrap()["caughtUp"], false);
}

#[test]
fn a_damaged_segment_with_no_node_to_ask_keeps_nothing_busy() {
    let stage = Stage::new(1);
    stage.mine_transfers(100);
    drop(synced(&stage));
    stage.crash();
    stage.disk.damage(&stage.disk.keys("/logs/")[0]);
    let tab = stage.connect(&App::default(), json!({}));
    stage.server.profile.borrow_mut().is_down = true;
    tab.send(json!({ "op": "events" }));
    stage.runtime.advance(100.0);
    drop(tab);
    let mut wakings = 0;
    stage.runtime.run_until(10_000.0, || {
        wakings += 1;
        wakings > 1_000
    });
    assert!(wakings < 100, "{wakings}");
}
