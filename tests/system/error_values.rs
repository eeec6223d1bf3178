//! An error that reaches a tab has, in fields, the values that its message names.

use crate::harness::{App, Stage};
use crate::hub::synced;
use crate::node::{Profile, Script};
use serde_json::{Value, json};

/// The error without the two fields that every error has and that these tests do not look at.
fn values(mut error: Value) -> Value {
    let fields = error.as_object_mut().unwrap();
    fields.remove("message").unwrap();
    fields.remove("retryable").unwrap();
    error
}

/// Takes the `cause` out of an error, after checking that the message quotes it.
#[track_caller]
fn take_cause(error: &mut Value) -> String {
    let Some(Value::String(cause)) = error.as_object_mut().unwrap().remove("cause") else {
        panic!("there is no cause in {error}");
    };
    assert!(!cause.is_empty() && error["message"].as_str().unwrap().contains(&cause), "{cause} in {error}");
    cause
}

fn read(entity: &str, kind: &str, subject: Value) -> Value {
    json!({ "op": "read", "read": { "entity": entity, "kind": kind, "subject": subject, "query": null } })
}

#[test]
fn a_failed_handler_has_its_block_its_transaction_and_its_cause() {
    let stage = Stage::new(1);
    stage.mine_transfers(20);
    let tab = stage.connect(&App { throws_at: Some(8), ..App::default() }, json!({}));
    let mut error = tab.synced().unwrap_err();
    assert_eq!(tab.status()["error"], error);

    take_cause(&mut error);
    let transaction = stage.node.blocks(8, 8)[0].logs[0].transaction_hash.to_string();
    assert_eq!(values(error), json!({ "code": "HANDLER_FAILED", "block": 8, "transaction": transaction }));
}

#[test]
fn a_read_that_a_halted_successor_cannot_answer_has_the_values_of_the_halt() {
    let (stage, _old) = synced(&App::default(), 20, json!({}));
    let new = stage.connect(&App { throws_at: Some(8), reshaped: true, ..App::default() }, json!({}));
    let error = values(new.list(json!({})).unwrap_err());
    assert_eq!(error["block"], 8);
    assert_eq!(error, values(new.status()["successor"]["error"].clone()));
}

#[test]
fn a_mistake_in_a_query_has_the_entity_that_it_names() {
    let (_stage, tab) = synced(&App::default(), 3, json!({}));
    let unknown = tab.call(read("acount", "list", json!(null))).unwrap_err();
    assert_eq!(values(unknown), json!({ "code": "INVALID_QUERY", "entity": "acount" }));
    let not_a_number = tab.call(read("account", "sum", json!("owner"))).unwrap_err();
    assert_eq!(values(not_a_number), json!({ "code": "INVALID_QUERY", "entity": "account" }));
}

#[test]
fn an_error_that_names_no_value_has_none() {
    let (_stage, tab) = synced(&App::default(), 3, json!({}));
    assert_eq!(values(tab.promote(&json!("nothing")).unwrap_err()), json!({ "code": "UNKNOWN_GENERATION" }));
}

#[test]
fn a_limit_is_a_count_or_a_number_of_bytes() {
    let (stage, tab) = synced(&App::default(), 3, json!({}));
    let one_read = json!({ "entity": "account", "kind": "list", "subject": null, "query": null });
    let errors_and_limits = [
        (tab.list(json!({ "limit": 100_001 })), 100_000),
        (tab.call(json!({ "op": "events", "query": { "limit": 100_001 } })), 100_000),
        (tab.list(json!({ "where": { "amount": { "in": (0..10_001).collect::<Vec<_>>() } } })), 10_000),
        (tab.call(json!({ "op": "readAll", "reads": vec![one_read; 10_001], "query": null })), 10_000),
        (stage.dial(&App::default(), json!({ "params": { "text": "a".repeat(70_000) } })).wait(1), 64 * 1024),
    ];
    for (outcome, limit) in errors_and_limits {
        let error = outcome.unwrap_err();
        assert_eq!((&error["code"], &error["limit"]), (&json!("LIMIT_EXCEEDED"), &json!(limit)), "{error}");
    }
}

#[test]
fn a_cap_that_is_reached_is_the_limit() {
    let (_stage, tab) = synced(&App::default(), 3, json!({ "caps": { "generations": 2 }, "reclaim": "manual" }));
    tab.promote(&tab.add(&App::edition(1)).unwrap()["id"]).unwrap();
    assert_eq!(values(tab.add(&App::edition(2)).unwrap_err()), json!({ "code": "CAP_REACHED", "limit": 2 }));
}

#[test]
fn a_block_that_is_not_indexed_yet_or_no_longer_kept_is_the_block() {
    let (_stage, tab) = synced(&App::default(), 400, json!({ "finality": 3 }));
    for block in [401, 5] {
        let error = tab.list(json!({ "at": block })).unwrap_err();
        assert_eq!((&error["code"], &error["block"]), (&json!("BLOCK_UNAVAILABLE"), &json!(block)), "{error}");
    }
}

#[test]
fn a_final_block_that_changes_is_the_block() {
    let (stage, tab) = synced(&App::default(), 20, json!({ "finality": 3 }));
    let subscriptions = [
        json!({ "kind": "rows", "entity": "account", "query": { "seed": true, "confirmations": "final" } }),
        json!({ "kind": "events", "query": { "from": "start", "confirmations": "final" } }),
    ]
    .map(|topic| tab.subscribe(topic));
    for subscription in subscriptions {
        tab.drain(subscription);
    }
    stage.node.reorg(4);
    stage.mine_transfers(5);
    tab.synced().unwrap();
    for subscription in subscriptions {
        tab.drain(subscription);
        let error = tab.answer(subscription).unwrap().unwrap_err();
        assert_eq!(values(error), json!({ "code": "FINALITY_VIOLATED", "block": 17 }));
    }
}

#[test]
fn an_endpoint_that_refuses_is_named_with_what_it_said_but_without_its_key() {
    const URL: &str = "https://eu1.keyed.test/v3/secretkey71";
    let stage = Stage::new(1);
    let refusal = json!({ "code": -32000, "message": "unauthorized: secretkey71 has expired" });
    stage.node.serve(URL, Profile::default()).before(move |_, _| Script::Refuse(401, refusal.clone()));
    let tab = stage.connect(&App::default(), json!({ "endpoints": [{ "kind": "url", "url": URL, "headers": [] }] }));
    let mut error = tab.synced().unwrap_err();
    assert!(!error.to_string().contains("secretkey71"), "{error}");
    assert_eq!(tab.op("inspect")["endpoints"][0]["label"], error["endpoint"]);

    assert!(take_cause(&mut error).contains("has expired"));
    assert_eq!(values(error), json!({ "code": "RPC_UNAUTHORIZED", "endpoint": "https://*.keyed.test" }));
}

#[test]
fn a_failure_of_storage_has_what_storage_reported_as_its_cause() {
    let (stage, tab) = synced(&App::default(), 3, json!({}));
    stage.disk.refused_keys.set(Some(""));
    let mut error = tab.add(&App::edition(1)).unwrap_err();
    take_cause(&mut error);
    assert_eq!(values(error), json!({ "code": "STORAGE_FAILED" }));
}
