//! Untidy answers, odd logs, and caps.

use super::*;
use crate::harness::{Source, TOKENS, child, created, transfer};
use crate::node::Wording;
use std::cell::Cell;
use tabfold::runtime::Runtime;

/// Two transfers a block, in history and near the head.
fn stage() -> Stage {
    let stage = Stage::new(1);
    for gap in [0, 1_000] {
        stage.node.mine_empty(gap);
        for turn in 0..5 {
            stage.node.mine(vec![transfer(TOKENS[0], turn, 2, 30), transfer(TOKENS[0], 2, 3, turn + 1)]);
        }
    }
    stage
}

/// The state is exact at once, and stays so with no retraction while the blocks are read again.
#[track_caller]
fn assert_harmless(edit: impl Fn(&mut Vec<Value>) + 'static) -> (Stage, Tab) {
    let stage = stage();
    rewrite_logs(&stage, edit);
    let tab = synced(&stage);
    assert_rows(&stage, &tab);
    let moves = watch_moves(&tab);
    stage.runtime.advance(20_000.0);
    assert_eq!((tab.drain(moves), stage.loader.meter.handled.get()), (vec![], 20));
    (stage, tab)
}

/// Adds to each answer a log that differs from its first in position and in this.
fn assert_dropped(key: &'static str, value: Value) {
    assert_harmless(move |logs| {
        if let Some(mut stray) = logs.first().cloned() {
            (stray["logIndex"], stray[key]) = (json!("0x63"), value.clone());
            logs.push(stray);
        }
    });
}

fn event_field(tab: &Tab, field: &str) -> Vec<Value> {
    let page = tab.call(json!({ "op": "events", "query": {} })).unwrap();
    page["events"].as_array().unwrap().iter().map(|event| event[field].clone()).collect()
}

#[test]
fn an_answer_in_reverse_order_is_sorted() {
    assert_harmless(|logs| logs.reverse());
}

#[test]
fn an_exact_duplicate_counts_once() {
    assert_harmless(|logs| logs.extend(logs.clone()));
}

#[test]
fn a_log_flagged_removed_is_dropped() {
    assert_dropped("removed", json!(true));
}

#[test]
fn a_log_outside_the_range_address_or_topics_is_dropped() {
    assert_dropped("blockNumber", json!("0xfffff"));
    assert_dropped("address", json!(TOKENS[1]));
    assert_dropped("topics", json!([format!("0x{:064x}", 1)]));
}

#[test]
fn an_answer_with_two_hashes_at_one_height_is_asked_for_again() {
    let answers = Cell::new(0);
    assert_harmless(move |logs| {
        if answers.replace(answers.get() + 1) < 2 {
            (logs[0]["blockHash"], logs[0]["data"]) = (json!(format!("0x{:064x}", 1)), json!(format!("0x{:064x}", 7)));
        }
    });
}

#[test]
fn two_transactions_with_a_log_at_index_0_keep_both_in_their_order() {
    assert_harmless(|logs| {
        logs.reverse();
        logs.iter_mut().for_each(|log| log["logIndex"] = json!("0x0"));
    });
}

#[test]
fn a_huge_log_index_and_a_zero_transaction_hash_are_kept_exactly() {
    let zero = json!(format!("0x{:064x}", 0));
    let hash = zero.clone();
    let (stage, tab) = assert_harmless(move |logs| {
        logs.iter_mut().for_each(|log| (log["logIndex"], log["transactionHash"]) = (json!("0xfffffff3"), hash.clone()));
    });
    drop(tab);
    stage.crash();
    let tab = synced(&stage);
    assert_eq!(event_field(&tab, "logIndex"), vec![json!(0xffff_fff3u32); 20]);
    assert_eq!(event_field(&tab, "transactionHash"), vec![zero; 20]);
}

#[test]
fn a_timestamp_that_is_zero_or_absent_is_read_from_the_header() {
    for is_zero in [true, false] {
        let (stage, app) = (stage(), App::on(Source::Two));
        rewrite_logs(&stage, move |logs| {
            logs.iter_mut().filter(|_| is_zero).for_each(|log| log["blockTimestamp"] = json!("0x0"));
        });
        let tab = stage.connect(&app, json!({}));
        stage.assert_exact(&tab, &app);
        assert_eq!(event_field(&tab, "timestamp")[0], stage.node.header(3).unwrap().timestamp);
    }
}

#[test]
fn a_log_is_indexed_though_the_bloom_of_its_block_is_empty() {
    let stage = stage();
    stage.server.rewrite(|_, result| {
        result.get_mut("logsBloom").into_iter().for_each(|bloom| *bloom = json!(format!("0x{:0512x}", 0)));
    });
    let tab = synced(&stage);
    stage.mine_transfers(1);
    stage.assert_exact(&tab, &App::default());
}

#[test]
fn the_head_is_reached_and_followed_under_a_cap_of_ten_blocks_or_of_millions() {
    for (max_blocks, gap, most_calls) in [(10, 100, 130), (1 << 26, 10_000_000, 10)] {
        let stage = Stage::new(1);
        stage.server.profile.borrow_mut().max_blocks = max_blocks;
        for _ in 0..10 {
            stage.node.mine_empty(gap);
            stage.mine_transfers(1);
        }
        let tab = synced(&stage);
        assert!(stage.server.calls("eth_getLogs") <= most_calls, "{}", stage.server.calls("eth_getLogs"));
        stage.mine_transfers(25);
        stage.runtime.advance(5_000.0);
        assert_rows(&stage, &tab);
    }
}

#[test]
fn caps_in_unknown_words_are_overcome_for_a_factory_and_its_children() {
    let any = usize::MAX;
    for (max_addresses, max_results, max_batch) in [(2, any, 100), (2, any, 1), (1, 40, 10), (any, 40, 1), (3, 40, 100)]
    {
        let (stage, app) = (Stage::new(1), App::on(Source::Factory));
        {
            let profile = &mut *stage.server.profile.borrow_mut();
            (profile.max_addresses, profile.max_results) = (max_addresses, max_results);
            (profile.max_batch, profile.wording) = (max_batch, Wording::Obscure);
        }
        stage.node.mine((0..7).map(created).collect());
        for count in [7, 100, 3] {
            stage.node.mine_empty(3_000);
            // Two children are each over the cap on results in one block.
            stage.node.mine((0..count).map(|at| transfer(child(at % 2 * 5), at % 4, 5, at + 1)).collect());
        }
        let start = stage.runtime.now();
        stage.assert_exact(&stage.connect(&app, json!({})), &app);
        let (calls, ms) = (stage.server.calls("eth_getLogs"), stage.runtime.now() - start);
        assert!(calls < 600 && ms < 60_000.0, "{calls} calls and {ms} ms for {max_addresses} and {max_results}");
    }
}
