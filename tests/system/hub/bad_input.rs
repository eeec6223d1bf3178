//! Each refusal names what is wrong, by whichever call it comes.

use super::{events, rows, suspension, synced, watch};
use crate::harness::{App, Stage, Tab};
use serde_json::{Value, json};

#[track_caller]
fn assert_refused(tab: &Tab, request: Value, code: &str, named: &str) {
    let id = tab.send(request.clone());
    tab.drain(id);
    let error = suspension(tab, id).unwrap_or_else(|| tab.wait(id).expect_err(&request.to_string()));
    assert!(error["code"] == code && error["message"].as_str().unwrap().contains(named), "{request}: {error}");
}

fn subscribe(topic: Value) -> Value {
    json!({ "op": "subscribe", "topic": topic })
}

fn read(kind: &str, subject: Value, query: Value) -> Value {
    json!({ "op": "read", "read": { "entity": "account", "kind": kind, "subject": subject, "query": query } })
}

fn undefined() -> Value {
    json!({ "$undefined": true })
}

#[test]
fn a_bad_where_is_refused_alike_by_every_call() {
    let (_stage, tab) = synced(&App::default(), 3, json!({}));
    let row_calls = |query: Value| {
        let reads = [("list", Value::Null), ("count", Value::Null), ("sum", json!("amount"))];
        let reads = reads.map(|(kind, subject)| read(kind, subject, query.clone()));
        [&reads[..], &[watch(query.clone()), rows(query)].map(subscribe)].concat()
    };
    let event_calls = |query: Value| {
        let live = json!({ "kind": "watchEvents", "query": query });
        vec![json!({ "op": "events", "query": query }), subscribe(live), subscribe(events(query))]
    };
    for (calls, name) in [(&row_calls as &dyn Fn(Value) -> Vec<Value>, "owner"), (&event_calls, "to")] {
        let nested = (0..20).fold(json!({}), |inner, _| json!({ "and": [inner] }));
        for (condition, code, named) in [
            (json!({ "colour": 1 }), "INVALID_QUERY", "colour"),
            (json!({ name: { "like": "0x" } }), "INVALID_QUERY", "like"),
            (json!({ name: 5 }), "INVALID_QUERY", name),
            (json!({ name: undefined() }), "INVALID_QUERY", "undefined"),
            (json!({ name: { "in": [undefined()] } }), "INVALID_QUERY", "undefined"),
            (undefined(), "INVALID_QUERY", "undefined"),
            (nested, "LIMIT_EXCEEDED", "16"),
        ] {
            calls(json!({ "where": condition })).into_iter().for_each(|call| assert_refused(&tab, call, code, named));
        }
        calls(json!({ "filter": {} }))
            .into_iter()
            .for_each(|call| assert_refused(&tab, call, "INVALID_QUERY", "filter"));
    }
}

#[test]
fn other_bad_input_is_named() {
    let (_stage, tab) = synced(&App::default(), 3, json!({}));
    let list = |query: Value| json!({ "op": "events", "query": query });
    let of_rows = tab.list(json!({ "limit": 1 })).unwrap()["next"].clone();
    let ascending = tab.call(list(json!({ "limit": 1 }))).unwrap()["next"].clone();
    for (request, named) in [
        (json!({ "op": "read", "read": { "entity": "acount", "kind": "list" } }), "acount"),
        (subscribe(json!({ "kind": "watch", "entity": "acount" })), "acount"),
        (read("get", undefined(), Value::Null), "undefined"),
        (read("sum", json!("owner"), Value::Null), "owner"),
        (read("list", Value::Null, json!({ "at": -1 })), "`at`"),
        (read("list", Value::Null, json!({ "wait": true })), "`wait`"),
        (subscribe(rows(json!({ "seed": "yes" }))), "`seed`"),
        (subscribe(rows(json!({ "confirmations": 1.5 }))), "`confirmations`"),
        (subscribe(events(json!({ "confirmations": "safe" }))), "`confirmations`"),
        (subscribe(events(json!({ "from": 12 }))), "`from`"),
        (subscribe(json!({ "kind": "transaction", "transaction": "0x12" })), "0x12"),
        (list(json!({ "event": "token.Transfr" })), "Transfr"),
        (list(json!({ "address": undefined() })), "`address`"),
        (list(json!({ "order": "newest" })), "`order`"),
        (list(json!({ "fromBlock": "latest" })), "`fromBlock`"),
    ] {
        assert_refused(&tab, request, "INVALID_QUERY", named);
    }
    for (request, named) in [
        (list(json!({ "after": of_rows })), "`after`"),
        (list(json!({ "after": ascending, "order": "desc" })), "`after`"),
        (read("list", Value::Null, json!({ "after": ascending })), "after"),
        (subscribe(events(json!({ "from": ascending }))), "`from`"),
    ] {
        assert_refused(&tab, request, "INVALID_CURSOR", named);
    }
    for request in [list(json!({ "limit": 100_001 })), read("list", Value::Null, json!({ "limit": 100_001 }))] {
        assert_refused(&tab, request, "LIMIT_EXCEEDED", "100000");
    }
}

#[test]
fn a_filter_on_a_tuple_says_why_it_is_refused() {
    let stage = Stage::new(1);
    let market = json!({ "abi": ["event Filled(uint8 side, (address maker, uint256 price) order)"], "startBlock": 0 });
    let processor = json!({ "kind": "plain", "definition": { "chainId": 1, "contracts": { "market": market } } });
    let tab = stage.connect(&App::default(), json!({ "processor": processor }));
    let list = |condition: Value| json!({ "op": "events", "query": { "where": condition } });
    assert_refused(&tab, list(json!({ "order": { "price": 1 } })), "INVALID_QUERY", "tuples");
    assert!(tab.call(list(json!({ "side": 1 }))).is_ok());
}
