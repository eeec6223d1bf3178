//! Refusals as providers word them.

use crate::rig::Rig;
use crate::rig::node::{Profile, Script};
use serde_json::{Value, json};
use std::cell::Cell;
use tabfold::error::Code;
use tabfold::rpc::refusal::{Cause, Refusal};

fn corpus() -> Vec<(u16, Value)> {
    let Some(path) = crate::corpus::corpus_path("rpc-refusals.json") else { return Vec::new() };
    let entries: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    entries.into_iter().map(|entry| (entry["httpStatus"].as_u64().unwrap_or(200) as u16, entry)).collect()
}

#[test]
fn the_numbers_of_real_refusals_are_read() {
    for (status, entry) in corpus() {
        let (refusal, hint) = (Refusal::classify(status, &entry["error"]), &entry["hint"]);
        if let Some(max_blocks) = hint["maxBlocks"].as_u64() {
            assert_eq!((refusal.cause, refusal.number), (Cause::TooManyBlocks, Some(max_blocks)), "{entry}");
        }
        if let Some(range) = hint["fromBlock"].as_u64().zip(hint["toBlock"].as_u64()) {
            assert_eq!((refusal.cause, refusal.suggested), (Cause::TooManyResults, Some(range)), "{entry}");
        }
    }
}

#[test]
fn every_real_refusal_is_overcome_or_explained() {
    for (status, entry) in corpus() {
        let mut rig = Rig::new(1);
        rig.mine(30, 1, 4000);
        rig.filter.addresses.insert(0, Default::default());
        let [server] = rig.serve([Profile::default()]);
        let (meaning, error) = (entry["meaning"].as_str().unwrap().to_owned(), entry["error"].clone());
        let expected = match meaning.as_str() {
            "pruned-history" => Err(Code::HistoryPruned),
            "unauthorized" => Err(Code::RpcUnauthorized),
            "method-unsupported" => Err(Code::RpcUnsupported),
            _ => Ok(()),
        };
        let (max_blocks, seen) = (entry["hint"]["maxBlocks"].as_u64().unwrap_or(3000), Cell::new(0));
        let head = if max_blocks < 100 { 2000 } else { rig.node.head() };
        rig.node.reorg(rig.node.head() - head);
        server.before(move |method, params| {
            let number = |key: &str| u64::from_str_radix(&params[0][key].as_str().unwrap()[2..], 16).unwrap();
            let refuses = method == "eth_getLogs"
                && match meaning.as_str() {
                    "range-too-wide" | "too-many-results" | "timeout" => {
                        number("toBlock") - number("fromBlock") >= max_blocks
                    }
                    "too-many-addresses" => params[0]["address"][1].is_string(),
                    "rate-limited" | "beyond-head" => seen.replace(seen.get() + 1) < 2,
                    _ => true,
                };
            if refuses { Script::Refuse(status, error.clone()) } else { Script::Serve }
        });
        let (result, ms) = rig.timed(|| rig.sync().map_err(|error| error.code));
        assert_eq!(result, expected, "{entry}");
        let calls = server.calls("eth_getLogs");
        assert!(
            calls < 5 * head / max_blocks + 20 && (expected.is_ok() || ms < 2000.0),
            "{calls} calls, {ms} ms: {entry}"
        );
    }
}

#[test]
fn the_cap_is_told_from_the_other_numbers_in_a_message() {
    let cases = [
        ("asked for too many blocks from 7 to 90000, the maximum is 2048", Cause::TooManyBlocks, Some(2048)),
        ("your range exceeds the plan (49999 > 2,000)", Cause::TooManyBlocks, Some(2000)),
        ("the range is limited to 5k blocks on v2", Cause::TooManyBlocks, Some(5000)),
        ("response size is over 10 MB", Cause::TooManyResults, None),
        ("reverted: rate limit of the vault", Cause::Reverted, None),
        ("see https://node.test/rate-limit", Cause::Unknown, None),
    ];
    for (message, cause, number) in cases {
        let refusal = Refusal::classify(200, &json!({ "data": { "cause": { "message": message } } }));
        assert_eq!((refusal.cause, refusal.number), (cause, number), "{message}");
    }
    assert_eq!(Refusal::classify(429, &"try again in 250ms".into()).wait_ms, Some(250.0));
}

const HEDERA_RANGE: &str = "The provided fromBlock and toBlock contain timestamps that exceed the maximum allowed duration \
                            of 7 days (604800 seconds): fromBlock: 0x5 (1700000000), toBlock: 0x9000 (1800000000)";

#[test]
fn the_words_of_other_nodes_are_understood() {
    let cases = [
        (-32004, HEDERA_RANGE, Cause::TooManyBlocks, None),
        (-32014, "maximum 10 calls in 1 batch", Cause::BatchTooLarge, Some(10)),
        (-32600, "batch too large, max 1 call", Cause::BatchTooLarge, Some(1)),
        (12, "requested epoch was a null round (4095)", Cause::NoBlock, None),
        (-32000, "transaction indexing is in progress", Cause::Unavailable, None),
        (-32002, "No state available for block 49401469 (0x9429a841)", Cause::Pruned, None),
        (-32000, "World state unavailable", Cause::Pruned, None),
        (-32603, "State already discarded for 0x12ab", Cause::Pruned, None),
        (-32000, "failed to load state at height 5; version does not exist", Cause::Pruned, None),
        (-32000, "Unknown state. First available state is 1", Cause::Pruned, None),
        (-32000, "state not found for block 7", Cause::Pruned, None),
        (-32000, "stack limit reached", Cause::EvmException, None),
        (-32000, "return data out of bounds", Cause::EvmException, None),
        (-32000, "write protection", Cause::EvmException, None),
        (-32003, "EVM error: OpcodeNotFound", Cause::EvmException, None),
        (-32603, "evm error: StackUnderflow", Cause::EvmException, None),
        (-32000, "out of gas", Cause::OutOfGas, None),
        (-32603, "evm error: OutOfGas", Cause::OutOfGas, None),
        (-32603, "EVM error: database error", Cause::Unknown, None),
        (-32000, "execution aborted (timeout = 5s)", Cause::TimedOut, None),
    ];
    for (code, message, cause, number) in cases {
        let refusal = Refusal::classify(200, &json!({ "code": code, "message": message }));
        assert_eq!((refusal.cause, refusal.number), (cause, number), "{message}");
    }
}

#[test]
fn a_cap_on_the_days_of_a_range_is_met_with_smaller_ranges() {
    let rig = Rig::new(1);
    rig.mine(30, 1, 4000);
    let [server] = rig.serve([Profile::default()]);
    server.before(|method, params| {
        let number = |key: &str| u64::from_str_radix(&params[0][key].as_str().unwrap()[2..], 16).unwrap();
        let is_too_long = method == "eth_getLogs" && number("toBlock") - number("fromBlock") >= 3000;
        if is_too_long {
            Script::Refuse(400, json!({ "code": -32004, "message": HEDERA_RANGE }))
        } else {
            Script::Serve
        }
    });
    assert_eq!(rig.sync().map_err(|error| error.code), Ok(()));
    assert!(server.calls("eth_getLogs") < 200, "{} calls", server.calls("eth_getLogs"));
}
