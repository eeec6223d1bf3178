//! Reads at a block, several reads at once, and reads that wait.

use super::{rows_at, synced};
use crate::harness::{App, Stage, holder, rows_of};
use serde_json::json;

#[test]
fn a_read_at_a_block_is_exact_or_refused_and_history_says_how_far_back() {
    for (history, oldest) in [(0, 272), (250, 150)] {
        let app = App { history, ..App::default() };
        let (stage, mut tab) = synced(&app, 400, json!({}));
        for _restarted in [false, true] {
            for at in (0..=400).step_by(16).chain(oldest - 2..oldest + 2) {
                match tab.list(json!({ "at": at })) {
                    Ok(page) => {
                        assert_eq!((rows_of(&page["rows"]), &page["block"]), (rows_at(&stage, &app, at), &json!(at)))
                    }
                    Err(error) => assert!(at < oldest && error["code"] == "BLOCK_UNAVAILABLE", "at {at}: {error}"),
                }
            }
            for at in [oldest - 50, 401] {
                assert_eq!(tab.list(json!({ "at": at })).unwrap_err()["code"], "BLOCK_UNAVAILABLE");
            }
            stage.runtime.advance(60_000.0);
            stage.crash();
            tab = stage.connect(&app, json!({ "endpoints": [] }));
        }
    }
}

#[test]
fn read_all_answers_at_one_block_while_the_fold_moves() {
    let (stage, app) = (Stage::new(1), App::default());
    stage.server.profile.borrow_mut().max_blocks = 25;
    stage.mine_transfers(400);
    let tab = stage.connect(&app, json!({}));
    let reads = json!([
        { "entity": "account", "kind": "get", "subject": holder(1) },
        { "entity": "account", "kind": "list" },
    ]);
    let mut blocks = Vec::new();
    while blocks.last() != Some(&400) {
        stage.runtime.advance(3.0);
        let answer = tab.call(json!({ "op": "readAll", "reads": reads })).unwrap();
        let block = answer["block"].as_u64().unwrap_or(0);
        let expected = rows_at(&stage, &app, block);
        assert_eq!(rows_of(&answer["results"][1]["rows"]), expected);
        let row = expected.get(&const_hex::encode_prefixed(holder(1)));
        assert_eq!(answer["results"][0]["amount"].as_i64(), row.map(|row| row.0));
        assert_eq!(answer["caughtUp"], block == 400);
        blocks.push(block);
    }
    blocks.dedup();
    assert!(blocks.len() > 2, "{blocks:?}");
    let past = tab.call(json!({ "op": "readAll", "reads": reads, "query": { "at": 390 } })).unwrap();
    assert_eq!(rows_of(&past["results"][1]["rows"]), rows_at(&stage, &app, 390));
}

#[test]
fn a_read_can_wait_for_the_head() {
    let (stage, app) = (Stage::new(1), App::default());
    stage.mine_transfers(50);
    let tab = stage.dial(&app, json!({}));
    let (at_once, waiting) = (tab.ask_list(json!({})), tab.ask_list(json!({ "wait": "synced" })));
    let events = tab.send(json!({ "op": "events", "query": { "wait": "synced" } }));
    assert_eq!(tab.wait(at_once).unwrap(), json!({ "rows": [], "block": null, "caughtUp": false }));
    assert_eq!(rows_of(&tab.wait(waiting).unwrap()["rows"]), stage.expected(&app));
    assert_eq!(tab.wait(events).unwrap()["events"].as_array().unwrap().len(), 50);
}
