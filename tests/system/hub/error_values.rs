//! An error has a field for the block or the limit that its message names.

use super::synced;
use crate::harness::App;
use serde_json::json;

#[test]
fn a_read_at_a_block_that_is_not_kept_names_that_block() {
    let (_stage, tab) = synced(&App::default(), 400, json!({}));
    for at in [5, 401] {
        assert_eq!(tab.list(json!({ "at": at })).unwrap_err()["block"], at);
    }
}

#[test]
fn a_request_that_is_too_large_names_the_limit() {
    let (stage, tab) = synced(&App::default(), 20, json!({}));
    let reads = vec![json!({ "entity": "account", "kind": "count" }); 10_001];
    assert_eq!(tab.call(json!({ "op": "readAll", "reads": reads })).unwrap_err()["limit"], 10_000);

    let topic = json!({ "kind": "rows", "entity": "account", "query": { "confirmations": 129 } });
    assert_eq!(tab.call(json!({ "op": "subscribe", "topic": topic })).unwrap_err()["limit"], 128);

    let refused = stage.dial(&App::default(), json!({ "params": "x".repeat(64 << 10) }));
    assert_eq!(refused.wait(1).unwrap_err()["limit"], 64 << 10);
}

#[test]
fn a_pushed_batch_with_a_wrong_range_names_its_first_block() {
    let (_stage, tab) = synced(&App::default(), 20, json!({}));
    let batch = json!({ "stream": tab.op("streams")[0]["stream"], "fromBlock": 21, "toBlock": 30, "head": 25 });
    let error = tab.call(json!({ "op": "push", "batch": batch, "bulk": "[]" })).unwrap_err();
    assert_eq!((&error["code"], &error["block"]), (&json!("INVALID_BATCH"), &json!(21)));
}
