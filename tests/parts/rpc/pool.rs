//! Failover, cool-downs, wallets and the small reads.

use crate::rig::node::{Profile, Script, Sent, Server};
use crate::rig::{Rig, TOKEN};
use serde_json::json;
use std::cell::Cell;
use std::rc::Rc;
use tabfold::chain::{B256, CallOutcome, Transaction, U256};
use tabfold::error::{Code, Result};
use tabfold::rpc::{Endpoint, MAX_RESPONSE_BYTES, Pool, Response, TransactionPlace};

fn rig() -> Rig {
    let rig = Rig::new(1);
    rig.mine(100, 1, 1);
    rig
}

fn head(rig: &Rig) -> Result<u64> {
    rig.run(async |pool| pool.latest().await.map(|header| header.number))
}

fn poll(rig: &Rig, seconds: u32) {
    for _ in 0..seconds {
        rig.runtime.advance(1000.0);
        head(rig).unwrap();
    }
}

fn respond(server: &Server, status: u16, body: &'static str) {
    server.before(move |_, _| Script::Respond(Response { status, ..Response::ok(body) }));
}

#[test]
fn a_look_at_the_head_is_one_request_and_the_first_takes_one_round_trip() {
    let rig = rig();
    let [server] = rig.serve([Profile { latency_ms: 100.0, ..Profile::default() }]);
    let (first, ms) = rig.timed(|| head(&rig));
    assert!(first == Ok(100) && ms < 101.0);
    poll(&rig, 60);
    assert_eq!(server.requests.get(), 62);
}

#[test]
fn a_broken_endpoint_is_named_within_two_seconds_and_is_not_hammered() {
    type Sabotage = fn(&Server);
    let cases: [(Sabotage, Code, &str); 6] = [
        (|server| server.profile.borrow_mut().is_down = true, Code::RpcUnreachable, "CORS"),
        (|server| respond(server, 200, "<!doctype html><p>Hello"), Code::RpcInvalidResponse, "HTML instead of JSON"),
        (|server| respond(server, 401, ""), Code::RpcUnauthorized, "API key"),
        (|server| server.profile.borrow_mut().disabled = vec!["eth_getLogs"], Code::RpcUnsupported, "eth_getLogs"),
        (
            |server| server.profile.borrow_mut().chain_id = Some(5),
            Code::WrongChain,
            "chain 5, but the indexer is for chain 1",
        ),
        (|server| respond(server, 200, r#"{"id":987654,"result":"0x1"}"#), Code::RpcInvalidResponse, "its id"),
    ];
    for (sabotage, code, words) in cases {
        let rig = rig();
        let [server] = rig.serve([Profile::default()]);
        sabotage(&server);
        let (error, ms) = rig.timed(|| rig.sync().unwrap_err());
        assert!(error.code == code && error.message.contains(words) && ms < 2000.0, "{error} after {ms} ms");
        assert_eq!(rig.pool.inspect()[0].error.as_ref().map(|error| error.code), Some(code));

        let mut elapsed = 0.0;
        while elapsed < 120_000.0 {
            elapsed += rig.timed(|| assert_eq!(rig.sync().unwrap_err().code, code)).1;
        }
        assert!(server.requests.get() < 90, "{} requests for {error}", server.requests.get());

        server.profile.take();
        server.before(|_, _| Script::Serve);
        rig.sync_with_retries(70).unwrap();
        assert_eq!(rig.pool.inspect()[0].error, None);
    }
}

#[test]
fn a_null_result_is_not_an_empty_range() {
    let rig = rig();
    let [server] = rig.serve([Profile::default()]);
    server.faults.replace(crate::rig::node::Faults::only(1.0, &[crate::rig::node::Fault::NullResult]));
    assert_eq!(rig.sync().unwrap_err().code, Code::RpcInvalidResponse);
}

#[test]
fn an_oversized_answer_is_asked_for_in_parts() {
    let rig = rig();
    let [server] = rig.serve([Profile::default()]);
    server.before(|_, params| match params[0]["fromBlock"] == "0x0" && params[0]["toBlock"] == "0x64" {
        true => Script::Respond(Response::ok(vec![b' '; MAX_RESPONSE_BYTES + 1])),
        false => Script::Serve,
    });
    rig.sync().unwrap();
    assert!((3..12).contains(&server.calls("eth_getLogs")));
}

#[test]
fn retry_after_is_honoured() {
    let rig = rig();
    let [server] = rig.serve([Profile::default()]);
    head(&rig).unwrap();
    let is_first = Cell::new(true);
    server.before(move |_, _| match is_first.take() {
        true => Script::Respond(Response { status: 429, retry_after_ms: Some(3000.0), ..Response::ok("") }),
        false => Script::Serve,
    });
    let (found, ms) = rig.timed(|| head(&rig));
    assert!(found == Ok(100) && (3000.0..3200.0).contains(&ms), "{ms}");
}

#[test]
fn a_hanging_endpoint_is_waited_for_once_and_is_used_again_when_it_recovers() {
    let rig = rig();
    let [preferred, other] = rig.serve([Profile::default(), Profile::default()]);
    preferred.before(|_, _| Script::Hang);
    assert_eq!(head(&rig), Ok(100));
    assert!(rig.timed(|| poll(&rig, 30)).1 < 31_000.0);

    preferred.before(|_, _| Script::Serve);
    poll(&rig, 20);
    let before = other.requests.get();
    poll(&rig, 20);
    assert!(other.requests.get() - before <= 2);
}

#[test]
fn a_stuck_endpoint_does_not_hold_back_the_head() {
    let rig = rig();
    let [stuck, _] = rig.serve([Profile { stuck_at: 90, ..Profile::default() }, Profile::default()]);
    assert_eq!(head(&rig), Ok(90));
    poll(&rig, 10);
    assert_eq!(head(&rig), Ok(100));

    stuck.profile.take();
    poll(&rig, 25);
    let before = stuck.requests.get();
    poll(&rig, 10);
    assert!(stuck.requests.get() - before >= 10);
}

#[test]
fn the_chain_is_checked_again_after_an_outage() {
    let rig = rig();
    let [server] = rig.serve([Profile::default()]);
    head(&rig).unwrap();
    server.profile.borrow_mut().is_down = true;
    head(&rig).unwrap_err();
    server.profile.replace(Profile { chain_id: Some(31337), ..Profile::default() });
    rig.pool.wake();
    let (error, ms) = rig.timed(|| head(&rig).unwrap_err());
    assert!(error.code == Code::WrongChain && ms < 20.0, "{error} after {ms} ms");
}

#[test]
fn a_call_on_a_removed_endpoint_moves_on_at_once() {
    let rig = rig();
    let [old, new] = rig.serve([Profile::default(), Profile::default()]);
    let (pool, endpoints) = (rig.pool.clone(), vec![new.endpoint(), new.endpoint()]);
    old.before(move |_, _| {
        pool.set_endpoints(endpoints.clone());
        Script::Hang
    });
    let (found, ms) = rig.timed(|| head(&rig));
    assert!(found == Ok(100) && ms < 50.0);
    assert_eq!(rig.pool.inspect().len(), 1);
    rig.pool.set_endpoints(Vec::new());
    assert_eq!(head(&rig).unwrap_err().code, Code::NoEndpoint);
}

#[test]
fn an_answer_from_a_wallet_that_changed_chain_meanwhile_is_thrown_away() {
    let rig = rig();
    let wallet = rig.node.serve("wallet", Profile::default());
    rig.pool.set_endpoints(vec![wallet.as_wallet(1)]);
    let switching = wallet.clone();
    wallet.before(move |method, _| {
        if method == "eth_getLogs" {
            switching.profile.borrow_mut().chain_id = Some(10);
        }
        Script::Serve
    });
    for _ in 0..20 {
        assert_eq!(rig.sync().unwrap_err().code, Code::NoEndpoint);
    }
    assert_eq!(wallet.calls("eth_getLogs"), 1);

    wallet.before(|_, _| Script::Serve);
    wallet.profile.take();
    assert!(rig.timed(|| rig.sync().unwrap()).1 < 1200.0);
}

#[test]
fn a_silent_or_locked_wallet_gives_way_to_the_next() {
    let rig = rig();
    let wallets = ["silent", "locked", "working"]
        .map(|name| rig.node.serve(name, Profile { max_batch: 0, ..Profile::default() }));
    wallets[0].before(|_, _| Script::Hang);
    wallets[1].before(|_, _| Script::Refuse(200, json!({ "code": 4100, "message": "not now" })));
    rig.pool.set_endpoints(wallets.iter().zip(0..).map(|(wallet, key)| wallet.as_wallet(key)).collect());
    rig.sync().unwrap();
    rig.pool.set_endpoints(vec![wallets[1].as_wallet(1)]);
    assert_eq!(head(&rig).unwrap_err().code, Code::NoEndpoint);
}

#[test]
fn no_key_is_shown_even_when_the_node_echoes_it() {
    let rig = rig();
    let url = "https://alice:p%40ss1@SubKey77.eu.node.test:8545/v3/pathKey88?token=query%2BKey99";
    let echo = format!("bad key {url} SUBKEY77 p@ss1 query+Key99 xpathKey88x bearer headerKey00, Basic YWxpY2U6");
    rig.node.serve(url, Profile::default()).before(move |_, _| Script::Refuse(401, json!({ "message": echo })));
    let headers = vec![("Authorization".into(), "Bearer headerKey00".into())];
    rig.pool.set_endpoints(vec![Endpoint::Url { url: url.into(), headers }]);
    let shown = format!("{} {}", head(&rig).unwrap_err(), json!(rig.pool.inspect())).to_lowercase();
    assert!(shown.contains("https://*.node.test:8545") && shown.contains("bad key"), "{shown}");
    for secret in ["alice", "ss1", "key77", "key88", "key99", "key00", "ywxpy2u6"] {
        assert!(!shown.contains(secret), "{secret} in {shown}");
    }
}

#[test]
fn an_error_carries_the_endpoint_and_what_it_said_with_no_key() {
    let rig = rig();
    let url = "https://eu.node.test/pathKey88";
    let refusal = json!({ "message": "bad key pathKey88" });
    rig.node.serve(url, Profile::default()).before(move |_, _| Script::Refuse(401, refusal.clone()));
    rig.pool.set_endpoints(vec![Endpoint::Url { url: url.into(), headers: Vec::new() }]);
    let error = head(&rig).unwrap_err();
    assert_eq!(error.details.endpoint.as_deref(), Some("https://*.node.test"));
    assert_eq!(error.details.cause.as_deref(), Some("HTTP 401 bad key …"));
    assert_eq!((error.details.block, error.details.limit), (None, None));
}

#[test]
fn an_error_carries_the_block_and_the_transaction_that_no_endpoint_has() {
    let rig = rig();
    rig.serve([Profile { stuck_at: 90, ..Profile::default() }]);
    let error = rig.sync().unwrap_err();
    assert_eq!((error.code, error.details.block), (Code::NodeBehind, Some(100)), "{error}");

    let error = rig.run(async |pool| pool.known_headers(&[5, 95]).await).unwrap_err();
    assert_eq!((error.code, error.details.block), (Code::NodeBehind, Some(95)));

    let hash = B256::repeat_byte(0xab);
    let places = [TransactionPlace { hash, block: 7, index: 0 }];
    let error = rig.run(async move |pool| pool.transactions(&places).await).unwrap_err();
    assert_eq!((error.details.block, error.details.transaction), (Some(7), Some(format!("0x{}", "ab".repeat(32)))));
}

#[test]
fn an_error_carries_the_block_whose_logs_are_too_large_and_the_limit() {
    let rig = rig();
    let [server] = rig.serve([Profile { disabled: vec!["eth_getBlockReceipts"], ..Profile::default() }]);
    server.before(|method, _| match method {
        "eth_getLogs" => Script::Respond(Response::ok(vec![b' '; MAX_RESPONSE_BYTES + 1])),
        "eth_getTransactionReceipt" => Script::Succeed(json!(null)),
        _ => Script::Serve,
    });
    let error = rig.scan_ranges(7, 7, None).remove(0).err().unwrap();
    assert_eq!((error.details.block, error.details.limit), (Some(7), Some(MAX_RESPONSE_BYTES as u64)), "{error}");
}

#[test]
fn a_bad_endpoint_is_refused_without_being_quoted() {
    let endpoint = |url: &str, name: &str, value: &str| Endpoint::Url {
        url: url.into(),
        headers: [(name.into(), value.into())].into_iter().filter(|_| !name.is_empty()).collect(),
    };
    for good in [" HTTPS://node.test/key ", "ws://[::1]:8546", "http://localhost:8545?a=b"] {
        assert_eq!(endpoint(good, "", "").check(), Ok(()));
    }
    let bad = [
        ("node.test/SECRET", "", ""),
        ("ftp://node.test/SECRET", "", ""),
        ("https:///SECRET", "", ""),
        ("https://node.test:SECRET", "", ""),
        ("wss://node.test", "x-key", "SECRET"),
        ("https://node.test", "SECRET key", "a"),
        ("https://node.test", "x-key", "SECRET\r\nx: y"),
    ];
    for (url, name, value) in bad {
        let error = endpoint(url, name, value).check().unwrap_err();
        assert!(error.code == Code::InvalidOptions && !error.message.contains("SECRET"));
    }
}

#[test]
fn headers_are_batched_as_far_as_the_node_allows() {
    for (max_batch, most_requests) in [(100, 6), (10, 50), (1, 130)] {
        let rig = rig();
        let [server] = rig.serve([Profile { max_batch, ..Profile::default() }]);
        let headers = rig.run(async |pool| pool.headers(&Vec::from_iter(0..102)).await).unwrap();
        assert_eq!(headers, Vec::from_iter((0..102).map(|number| rig.node.header(number))));
        assert!(server.requests.get() <= most_requests, "{} for {max_batch}", server.requests.get());
    }
}

#[test]
fn a_stated_cap_on_batches_is_filled() {
    let rig = rig();
    let [server] =
        rig.serve([Profile { max_batch: 10, batch_refusal: "maximum 10 calls in 1 batch", ..Profile::default() }]);
    let headers = || rig.run(async |pool| pool.headers(&Vec::from_iter(0..100)).await).unwrap();
    headers();
    let before = server.requests.get();
    assert_eq!(headers().iter().flatten().count(), 100);
    assert_eq!(server.requests.get() - before, 10);
}

#[test]
fn a_missing_finalized_tag_is_remembered() {
    let rig = rig();
    let [server] = rig.serve([Profile { finalized_depth: None, ..Profile::default() }]);
    for _ in 0..3 {
        assert_eq!(rig.run(async |pool| pool.finalized().await), Ok(None));
    }
    assert_eq!(server.calls("eth_getBlockByNumber"), 1);
    rig.serve([Profile::default()]);
    assert_eq!(rig.run(async |pool| pool.finalized().await), Ok(rig.node.header(36)));
}

#[test]
fn a_call_runs_at_its_block_or_not_at_all() {
    for calls_by_hash in [true, false] {
        let rig = rig();
        rig.node.on_call(|_, data, header| match data {
            [] => CallOutcome::Returned(header.hash.to_vec()),
            _ => CallOutcome::Reverted(data.into()),
        });
        rig.serve([Profile { calls_by_hash, state_from: 50, ..Profile::default() }]);
        let hash = |number| rig.node.header(number).unwrap().hash;
        let call =
            |data: &'static [u8], number, hash| rig.run(async move |pool| pool.call(TOKEN, data, number, hash).await);
        assert_eq!(call(&[], 99, hash(99)), Ok(CallOutcome::Returned(hash(99).to_vec())));
        assert_eq!(call(&[1, 2], 99, hash(99)), Ok(CallOutcome::Reverted(vec![1, 2])));
        assert_eq!(call(&[], 10, hash(10)).unwrap_err().code, Code::HistoryPruned);

        let orphan = hash(100);
        rig.node.reorg(1);
        rig.node.mine_empty(1);
        assert_eq!(call(&[], 100, orphan).unwrap_err().code, Code::NodeBehind);
    }
}

#[test]
fn a_transaction_is_followed_from_pending_to_mined() {
    let rig = rig();
    rig.serve([Profile::default()]);
    let hash = B256::repeat_byte(1);
    let look = || {
        rig.run(async move |pool| {
            let receipt = pool.receipt(hash).await.unwrap().map(|receipt| (receipt.block, receipt.success));
            (pool.sender(hash).await.unwrap(), receipt, pool.nonce(TOKEN).await.unwrap())
        })
    };
    assert_eq!(look(), (None, None, 0));
    let transaction = Transaction { from: TOKEN, to: None, value: U256::MAX >> 4, input: vec![1] };
    rig.node.submit(Sent { hash, transaction: transaction.clone(), nonce: 4, success: false });
    assert_eq!(look(), (Some((TOKEN, 4)), None, 0));
    rig.node.mine_empty(1);
    assert_eq!(look(), (Some((TOKEN, 4)), Some((101, false)), 5));
    let included = |hash| [TransactionPlace { hash, block: rig.node.head(), index: 0 }];
    let (known, unknown) = (included(hash), included(!hash));
    assert_eq!(rig.run(async move |pool| pool.transactions(&known).await), Ok(vec![transaction]));
    assert_eq!(rig.run(async move |pool| pool.transactions(&unknown).await).unwrap_err().code, Code::NodeBehind);
}

#[test]
fn the_chain_id_is_discovered_from_the_first_endpoint_that_answers() {
    let rig = rig();
    let servers = rig.serve([
        Profile { is_down: true, ..Profile::default() },
        Profile { chain_id: Some(8453), ..Profile::default() },
    ]);
    let endpoints = servers.iter().map(|server| server.endpoint()).collect();
    let runtime: Rc<_> = rig.runtime.clone();
    assert_eq!(rig.runtime.block_on(Pool::discover_chain_id(runtime, rig.node.clone(), endpoints)), Ok(8453));
}
