//! Which logs of two answers are the same log.

use super::*;
use crate::harness::{TOKENS, transfer};
use crate::node::{Fault, Faults};

fn events(tab: &Tab, query: Value) -> Value {
    tab.call(json!({ "op": "events", "query": query })).unwrap()
}

/// Every log is of one transaction.
fn share_a_transaction(logs: &mut [Value]) {
    for log in logs {
        (log["transactionHash"], log["transactionIndex"]) = (json!(format!("0x{:064x}", 5)), json!("0x0"));
    }
}

#[test]
fn a_log_that_is_read_again_under_other_indexes_counts_once() {
    let stage = Stage::new(1);
    stage.node.mine(vec![transfer(TOKENS[0], 1, 2, 100)]);
    let tab = synced(&stage);
    let moves = watch_moves(&tab);
    stage.server.faults.replace(Faults::only(1.0, &[Fault::Shifted]));
    stage.runtime.advance(20_000.0);
    assert_rows(&stage, &tab);
    assert_eq!(retractions(&tab, moves), [0; 0]);
}

#[test]
fn two_equal_logs_of_one_transaction_count_twice_even_if_one_comes_late_and_renumbered() {
    let stage = Stage::new(1);
    stage.node.mine(vec![transfer(TOKENS[0], 1, 2, 100), transfer(TOKENS[0], 2, 3, 7), transfer(TOKENS[0], 1, 2, 100)]);
    rewrite_logs(&stage, |logs| {
        share_a_transaction(logs);
        logs.retain(|log| log["logIndex"] != "0x0");
    });
    let tab = synced(&stage);
    rewrite_logs(&stage, |logs| share_a_transaction(logs));
    stage.server.faults.replace(Faults::only(1.0, &[Fault::Shifted]));
    stage.runtime.advance(20_000.0);
    assert_rows(&stage, &tab);
    assert_eq!(events(&tab, json!({}))["events"].as_array().unwrap().len(), 3);
}

#[test]
fn two_logs_that_claim_one_position_are_both_kept_and_paged() {
    for is_one_late in [false, true] {
        let stage = Stage::new(1);
        stage.node.mine(vec![transfer(TOKENS[0], 1, 2, 100), transfer(TOKENS[0], 3, 4, 7)]);
        let collide = |logs: &mut Vec<Value>| {
            logs.iter_mut().for_each(|log| (log["transactionIndex"], log["logIndex"]) = (json!("0x0"), json!("0x0")));
        };
        rewrite_logs(&stage, move |logs| {
            logs.truncate(2 - usize::from(is_one_late));
            collide(logs);
        });
        let tab = synced(&stage);
        rewrite_logs(&stage, collide);
        stage.runtime.advance(20_000.0);
        assert_rows(&stage, &tab);

        for order in ["asc", "desc"] {
            let first = events(&tab, json!({ "limit": 1, "order": order }));
            let second = events(&tab, json!({ "limit": 1, "order": order, "after": first["next"] }));
            let mut values = [first, second].map(|page| page["events"][0]["args"]["value"].as_u64());
            values.sort();
            assert_eq!(values, [Some(7), Some(100)]);
        }
    }
}
