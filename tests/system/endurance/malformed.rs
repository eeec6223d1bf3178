//! Whatever one port sends, the worker does not panic and other tabs notice nothing.

use crate::harness::{App, Source, Stage, Tab, URL, holder, rows_of};
use fastrand::Rng;
use serde_json::{Value, json};

/// Requests that change nothing, however they are read.
fn harmless_requests() -> Vec<Value> {
    let condition = json!({ "or": [{ "amount": { "gt": 1, "in": [2, { "$bigint": "3" }] } }, { "owner": holder(1) }] });
    let rows = json!({ "where": condition, "orderBy": { "amount": "desc" }, "limit": 2 });
    let events =
        json!({ "event": "token.Transfer", "where": { "to": holder(1) }, "fromBlock": 1, "toBlock": 9, "limit": 2 });
    let read = |kind, subject: Value, query: &Value| json!({ "entity": "account", "kind": kind, "subject": subject, "query": query });
    let (list, at) = (read("list", Value::Null, &rows), json!({ "at": 3 }));
    let reads = [list.clone(), read("get", json!(holder(1)), &at), read("sum", json!("amount"), &at)];
    let topics = [
        json!({ "kind": "watch", "entity": "account", "query": rows }),
        json!({ "kind": "rows", "entity": "account", "query": { "seed": true, "confirmations": 2 } }),
        json!({ "kind": "events", "query": { "from": "start", "confirmations": 2 } }),
        json!({ "kind": "watchEvents", "query": events }),
        json!({ "kind": "transaction", "transaction": holder(1).into_word() }),
    ];
    let others = [
        json!({ "op": "readAll", "reads": [list], "query": at }),
        json!({ "op": "events", "query": events }),
        json!({ "op": "synced", "block": 3 }),
        json!({ "op": "credit", "subscription": 7, "items": 4 }),
        json!({ "op": "cancel", "subscription": 7 }),
        json!({ "op": "presence", "visible": true, "online": true }),
        json!({ "op": "walletReply", "call": 1, "bulk": "{\"result\":1}" }),
        json!({ "op": "inspect" }),
    ];
    let reads = reads.map(|read| json!({ "op": "read", "read": read }));
    [&reads[..], &topics.map(|topic| json!({ "op": "subscribe", "topic": topic })), &others].concat()
}

/// Requests that may rightly change an indexer, and so are sent to an indexer of their own.
fn commands(stream: &Value) -> Vec<Value> {
    let (hash, owner) = (holder(2).into_word(), holder(1));
    let token = json!({
        "abi": ["event Transfer(address indexed from, address indexed to, uint32 value)"], "address": [owner],
        "startBlock": { "behindHead": 3 }, "endBlock": 90, "events": { "Transfer": [{ "to": owner }] }, "include": ["timestamp"],
    });
    let entities = json!({ "account": { "key": ["id"], "fields": { "id": "uint8" }, "indexes": [["id"]] } });
    let definition = json!({ "chainId": 1, "contracts": { "token": token }, "entities": entities, "history": 5 });
    let processor = json!({ "kind": "plain", "definition": definition });
    let options = json!({
        "name": "connecting", "chainId": 1, "params": { "a": [1] }, "processor": processor, "reattach": false, "recovering": false,
        "endpoints": [{ "kind": "url", "url": URL, "headers": [["a", "b"]] }, { "kind": "wallet", "wallet": 0 }],
        "settings": { "pollInterval": 500, "finality": 3, "promotion": "manual", "caps": { "generations": 4, "streams": 3 } },
    });
    let batch = json!({
        "stream": stream, "fromBlock": 0, "toBlock": 5, "head": 9, "finalized": 2, "parentHash": hash, "toHash": hash,
    });
    vec![
        json!({ "op": "connect", "options": options }),
        json!({ "op": "addGeneration", "processor": processor, "own": false }),
        json!({ "op": "push", "batch": batch, "bulk": "[]" }),
        json!({ "op": "resync", "fromBlock": 2 }),
        json!({ "op": "promote", "generation": "00" }),
        json!({ "op": "deleteIndexer", "indexer": "[\"absent\",1,null]" }),
    ]
}

fn odd_value(rng: &mut Rng) -> Value {
    let deep = (0..100).fold(json!(1), |inner, _| json!([inner]));
    let all = json!([
        null, true, 0, -1, 0.5, 1e300, u32::MAX, (1u64 << 53) - 2, u64::MAX, "", "0x", "0xé", "__proto__", "é".repeat(300),
        [], [[]], {}, { "constructor": {} }, deep, { "$undefined": true }, { "$number": "NaN" },
        { "$bigint": "9".repeat(90) }, { "$bigint": "-" }, { "$bigint": u64::MAX.to_string() },
    ]);
    rng.choice(all.as_array().unwrap()).unwrap().clone()
}

fn mutate(value: &mut Value, rng: &mut Rng) {
    let members: Vec<&mut Value> = match value {
        Value::Object(members) => members.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    // It mostly goes into objects, since most of the places that could be changed lie deep.
    let (branches, leaves): (Vec<_>, Vec<_>) = members.into_iter().partition(|member| member.is_object());
    let members = if leaves.is_empty() || (!branches.is_empty() && rng.u8(..4) > 0) { branches } else { leaves };
    if let Some(member) = rng.choice(members).filter(|_| rng.u8(..10) > 0) {
        return mutate(member, rng);
    }
    match (rng.u8(..3), value) {
        (0, Value::Object(members)) => members.retain(|_, _| rng.bool()),
        (1, Value::Object(members)) => drop(members.insert("__proto__".into(), odd_value(rng))),
        (_, value) => *value = odd_value(rng),
    }
}

/// Sends one of `requests`, mutated. It chooses among few ids, so that some are used again while still in use.
fn send_mutated(tab: &Tab, requests: &[Value], rng: &mut Rng) {
    let mut request = rng.choice(requests).unwrap().clone();
    mutate(&mut request, rng);
    if let Some(members) = request.as_object_mut() {
        members.insert("id".into(), if rng.u8(..20) == 0 { odd_value(rng) } else { rng.u32(1..12).into() });
    }
    let text = crate::harness::text_of(request);
    let kept = if rng.u8(..20) == 0 { rng.usize(..text.len()) } else { text.len() };
    tab.send_text(&String::from_utf8_lossy(&text.as_bytes()[..kept]));
}

#[test]
fn mutated_requests_harm_no_other_tab() {
    let seeds = std::env::var("TABFOLD_MUTATION_SEEDS").map_or(12, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let (stage, app, mut rng) = (Stage::new(seed), App::default(), Rng::with_seed(seed));
        stage.mine_transfers(10);
        let observer = stage.connect(&app, json!({}));
        let watch = observer.subscribe(json!({ "kind": "watch", "entity": "account" }));
        observer.synced().unwrap();
        let coherence = observer.op("coherence");
        let same_indexer = stage.connect(&app, json!({}));
        let other_indexer = stage.connect(&App::on(Source::Two), json!({ "name": "other", "endpoints": [] }));
        let (harmless_requests, commands) = (harmless_requests(), commands(&other_indexer.op("streams")[0]["stream"]));
        for _ in 0..20 {
            stage.mine_transfers(1);
            let (connecting, unconnected) = (stage.open(), stage.open());
            send_mutated(&connecting, &commands[..1], &mut rng);
            for _ in 0..5 {
                [&same_indexer, &connecting, &unconnected]
                    .into_iter()
                    .for_each(|tab| send_mutated(tab, &harmless_requests, &mut rng));
                [&other_indexer, &connecting].into_iter().for_each(|tab| send_mutated(tab, &commands, &mut rng));
                stage.runtime.advance(40.0);
            }
            stage.assert_exact(&observer, &app);
            assert_eq!(rows_of(&observer.take(watch).last().unwrap()["rows"]), stage.expected(&app));
        }
        assert_eq!(observer.op("coherence"), coherence);
    }
}

#[test]
fn each_kind_of_malformed_message_is_refused_and_the_port_goes_on() {
    let (stage, app) = (Stage::new(1), App::default());
    let (attached, unconnected) = (stage.connect(&app, json!({})), stage.open());
    let nested = format!(r#"{{"id":1,"op":"synced","block":{}}}"#, "[".repeat(1_000_000));
    for text in ["", "{", "\0", "7", "[]", r#"{"op":"nope"}"#, r#"{"op":"promote","generation":1}"#, &nested] {
        for tab in [&attached, &unconnected] {
            let before = tab.log().len();
            tab.send_text(text);
            assert_eq!(tab.log()[before].1["error"]["code"], "INVALID_MESSAGE");
        }
    }
    assert_eq!(unconnected.call(json!({ "op": "slots" })).unwrap_err()["code"], "CLOSED");
    stage.assert_exact(&attached, &app);
}
