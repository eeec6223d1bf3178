//! Decoding against other implementations' results, read from the folder that `TABFOLD_CORPUS` names.

use crate::abi_support::*;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader};
use tabfold::abi::Overloads;
use tabfold::chain::Log;
use tabfold::source::{Children, Contracts, Routed};

fn lines(file: &str) -> Option<Vec<Value>> {
    let file = std::fs::File::open(crate::corpus::corpus_path(file)?).unwrap();
    let lines = BufReader::new(flate2::read::GzDecoder::new(file)).lines();
    Some(lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect())
}

fn bytes(value: &Value) -> Vec<u8> {
    const_hex::decode(value.as_str().unwrap()).unwrap()
}

fn log_of(json: &Value) -> Log {
    let topics = json["topics"].as_array().unwrap().iter().map(|topic| topic.as_str().unwrap().parse().unwrap());
    let emitter = json["address"].as_str().map_or(address(1), |text| text.parse().unwrap());
    raw_log(emitter, topics, bytes(&json["data"]))
}

/// As the corpus writes values: integers in decimal, and records as lists.
fn plain(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.to_string().into(),
        Value::Array(items) => items.iter().map(plain).collect(),
        Value::Object(members) => {
            members.get("$bigint").cloned().unwrap_or_else(|| members.values().map(plain).collect())
        }
        _ => value.clone(),
    }
}

fn decoded(contracts: &Contracts, log: &Log) -> Option<Value> {
    let mut routes = Vec::new();
    assert_ne!(contracts.route(0, log, scope(&Children::default()), &mut routes), Routed::Undecodable);
    assert!(routes.len() <= 1);
    Some(plain(&args(&contracts.routes()[*routes.first()?].event, log)?))
}

#[test]
fn the_ethers_events_decode() {
    let Some(cases) = lines("vectors-ethers/events.jsonl.gz") else { return };
    assert_eq!(cases.len(), 2016);
    for case in cases {
        let contracts = contracts(json!({ "c": { "abi": [case["abi"]], "address": hex(1), "startBlock": 0 } }));
        assert_eq!(decoded(&contracts, &log_of(&case)).as_ref(), Some(&case["expected"]), "{}", case["name"]);
        let hashed: Value = contracts.routes()[0].event.params().iter().map(|param| param.hashed).collect();
        assert_eq!(hashed, case["hashed"], "{}", case["name"]);
    }
}

#[test]
fn the_ethers_parameters_decode_and_encode() {
    let Some(cases) = lines("vectors-ethers/abi-params.jsonl.gz") else { return };
    assert_eq!(cases.len(), 1024);
    for case in cases {
        let (ty, data) = (case["type"].as_str().unwrap(), bytes(&case["data"]));
        let values = args(&event(format!("event E({ty})")), &raw_log(address(1), [word(0)], data.clone())).unwrap();
        assert_eq!(plain(&values[0]), case["expected"], "{ty}");
        let values = values.as_array().unwrap();
        let function = Overloads::find(&format!("function f({ty})").into(), "f").unwrap();
        assert_eq!(function.choose(values).unwrap().1[4..], data, "{ty}");
    }
}

#[test]
fn the_transfers_of_two_mainnet_blocks_are_told_apart_and_decode() {
    let Some(logs) = lines("blocks-mainnet-17173049-17173050/logs.jsonl.gz") else { return };
    let expected = lines("blocks-mainnet-17173049-17173050/expected.transfers.jsonl.gz").unwrap();
    let keys = ["transaction_hash", "token_address", "from_address", "to_address", "value"];
    let expected: Vec<_> = expected.iter().map(|transfer| keys.map(|key| transfer[key].clone())).collect();
    let contracts = contracts(json!({
        "coin": { "abi": [ERC20], "startBlock": 0 },
        "nft": { "abi": [ERC721], "startBlock": 0 },
    }));
    let transfer = |log: &Value| {
        let args = decoded(&contracts, &log_of(log))?;
        Some([&log["transactionHash"], &log["address"], &args[0], &args[1], &args[2]].map(Value::clone))
    };
    assert_eq!(expected.len(), 291);
    assert_eq!(logs.iter().filter_map(transfer).collect::<Vec<_>>(), expected);
}
