//! A limit admits what is at it and refuses what is past it, at once and by name. Those of a state are in `state_input`.

use crate::harness::{App, Stage, Tab};
use serde_json::{Value, json};
use tabfold::error::Code;
use tabfold::hub::{Feed, Hub, Latest, Port, Subscriber};

/// No timer runs for long, so the answer did not wait for the node or for a retry.
#[track_caller]
fn assert_refused(stage: &Stage, tab: &Tab, id: u32, limit: &str) {
    stage.runtime.advance(20.0);
    let error = tab.answer(id).expect("an answer").expect_err("a refusal");
    assert!(error["code"] == "LIMIT_EXCEEDED" && error["message"].as_str().unwrap().contains(limit), "{error}");
}

#[test]
fn a_module_is_at_most_8_mib_and_a_larger_one_is_not_run() {
    let (stage, app) = (Stage::new(1), App::default());
    let of_size = |bytes: usize| {
        let mut processor = app.processor();
        let code = processor["code"].as_str().unwrap();
        processor["code"] = (code.to_string() + &" ".repeat(bytes - code.len())).into();
        json!({ "processor": processor })
    };
    assert_refused(&stage, &stage.dial(&app, of_size((8 << 20) + 1)), 1, "8 MiB");
    assert_eq!(stage.loader.loads.get(), 0);
    stage.assert_exact(&stage.connect(&app, of_size(8 << 20)), &app);
}

#[test]
fn params_are_at_most_64_kib() {
    let (stage, app) = (Stage::new(1), App::default());
    let of_size = |bytes: usize| json!({ "params": "x".repeat(bytes - 2) });
    assert_refused(&stage, &stage.dial(&app, of_size((64 << 10) + 1)), 1, "64 KiB");
    stage.assert_exact(&stage.connect(&app, of_size(64 << 10)), &app);
}

#[test]
fn a_connection_has_at_most_10_000_subscriptions_whatever_others_have() {
    let (mut hub, port) = (Hub::new(tabfold::runtime::Simulated::new(1)), Port::new(Box::new(|_| ())));
    let subscribe = |hub: &mut Hub, session, id| {
        hub.subscribe(session, id, Subscriber::new(port.clone(), id), Feed::Latest { topic: Latest::Head, sent: None })
    };
    (1..=10_000).for_each(|id| subscribe(&mut hub, 1, id).unwrap());
    let error = subscribe(&mut hub, 1, 10_001).unwrap_err();
    assert!(error.code == Code::LimitExceeded && error.message.contains("10000"), "{error}");
    subscribe(&mut hub, 2, 1).unwrap();
    hub.cancel(1, 5);
    subscribe(&mut hub, 1, 10_002).unwrap();
}

#[test]
fn a_page_is_at_most_100_000_rows_and_read_all_10_000_reads() {
    let stage = Stage::new(1);
    let tab = stage.connect(&App::default(), json!({}));
    assert!(tab.list(json!({ "limit": 100_000 })).is_ok());
    assert_refused(&stage, &tab, tab.ask_list(json!({ "limit": 100_001 })), "100000");
    let reads =
        |count| json!({ "op": "readAll", "reads": vec![json!({ "entity": "account", "kind": "count" }); count] });
    assert!(tab.call(reads(10_000)).is_ok());
    assert_refused(&stage, &tab, tab.send(reads(10_001)), "10000");
}

#[test]
fn a_pushed_batch_is_at_most_32_mib_and_a_larger_one_writes_nothing() {
    let stage = Stage::new(1);
    let tab = stage.connect(&App::default(), json!({ "endpoints": [] }));
    let (stream, hash) = (tab.op("streams")[0]["stream"].clone(), stage.node.header(0).unwrap().hash);
    let push = |bytes: usize| -> Value {
        let batch = json!({ "stream": stream, "fromBlock": 0, "toBlock": 0, "head": 0, "toHash": hash });
        json!({ "op": "push", "batch": batch, "bulk": format!("[{}]", " ".repeat(bytes - 2)) })
    };
    assert_refused(&stage, &tab, tab.send(push((32 << 20) + 1)), "32 MiB");
    assert_eq!(tab.call(push(2)).unwrap(), json!({ "accepted": true, "expectedFromBlock": 1 }));
}
