//! A failure inside the EVM is a revert on every node, and a node's own failure never is.

use super::*;
use crate::harness::TOKENS;
use crate::node::{Script, Server};
use tabfold::error::{Code, Result};
use tabfold::rpc::Pool;
use tabfold::runtime::Signal;

const MORE_THAN_ANY_NODE_GIVES: u64 = u64::MAX;

/// A pool over endpoints with these profiles. The contract reverts with its call's data, or returns 7 for none.
struct Caller {
    stage: Stage,
    pool: Rc<Pool>,
    servers: Vec<Rc<Server>>,
}

impl Caller {
    fn new(profiles: impl IntoIterator<Item = Profile>) -> Self {
        let stage = Stage::new(1);
        stage.node.mine_empty(100);
        stage.node.on_call(|_, data, _| match data {
            [] => CallOutcome::Returned(vec![7]),
            [0] => CallOutcome::Reverted(Vec::new()),
            data => CallOutcome::Reverted(data.into()),
        });
        let serve = |(profile, index)| stage.node.serve(&format!("https://n{index}.test"), profile);
        let servers: Vec<_> = profiles.into_iter().zip(0..).map(serve).collect();
        let pool = Pool::new(stage.runtime.clone(), stage.node.clone(), 1, Signal::default());
        pool.set_endpoints(servers.iter().map(|server| server.endpoint()).collect());
        Self { stage, pool, servers }
    }

    fn call(&self, data: &'static [u8]) -> Result<CallOutcome, Code> {
        let (pool, hash) = (self.pool.clone(), self.stage.node.header(50).unwrap().hash);
        let outcome = self.stage.runtime.block_on(async move { pool.call(TOKENS[0], data, 50, hash).await });
        outcome.map_err(|error| error.code)
    }
}

fn reverted(data: &[u8]) -> Result<CallOutcome, Code> {
    Ok(CallOutcome::Reverted(data.into()))
}

fn says(code: i64, message: &str) -> Option<Value> {
    Some(json!({ "code": code, "message": message }))
}

#[test]
fn every_nodes_words_for_a_halt_are_a_revert() {
    let words = [
        "out of gas",
        "stack limit reached 1024 (1023)",
        "return data out of bounds",
        "write protection",
        "EVM error: OpcodeNotFound",
        "EVM error: StackUnderflow",
        "out of gas: gas required exceeds: 25000000",
        "evm error: OutOfGas",
        "evm error: InvalidCode(Opcode(12))",
    ];
    for (message, needs_to) in words.iter().flat_map(|message| [(message, false), (message, true)]) {
        let caller = Caller::new([with_evm(Evm { failure: says(-32000, message), needs_to, ..Evm::default() })]);
        assert_eq!(caller.call(&[0]), reverted(&[]), "{message}");
    }
}

#[test]
fn a_failure_in_words_that_say_nothing_is_a_revert_with_its_data() {
    for message in ["Internal error", "computer says no", "offset out of range", "execution reverted"] {
        for calls_by_hash in [true, false] {
            let evm = Evm { failure: says(-32603, message), ..Evm::default() };
            let caller = Caller::new([Profile { calls_by_hash, ..with_evm(evm) }]);
            assert_eq!(caller.call(&[1, 2, 3]), reverted(&[1, 2, 3]), "{message}");
            caller.servers[0].profile.borrow_mut().evm.gas_needed = MORE_THAN_ANY_NODE_GIVES;
            assert_eq!(caller.call(&[]), reverted(&[]), "{message}");
        }
    }
}

#[test]
fn a_nodes_own_failure_is_never_a_revert() {
    let failures = [
        (200, says(-32603, "Internal error")),
        (200, says(-32603, "EVM error: database error")),
        (200, says(-32000, "execution aborted (timeout = 5s)")),
        (200, says(-32000, "computer says no")),
        (429, says(-32005, "rate limit exceeded")),
        (503, says(-32603, "no backend is healthy")),
    ];
    for (status, error) in failures {
        // It fails every call, or only the plain ones, so that the probe finds the contract sound.
        for fails_probes in [true, false] {
            let (caller, error) = (Caller::new([Profile::default()]), error.clone().unwrap());
            let refusal = error.clone();
            caller.servers[0].before(move |method, params| {
                let fails = method == "eth_call" && (fails_probes || params[0]["to"].is_string());
                if fails { Script::Refuse(status, refusal.clone()) } else { Script::Serve }
            });
            assert!(caller.call(&[]).is_err(), "{error}");
            caller.servers[0].before(|_, _| Script::Serve);
            caller.stage.runtime.advance(60_000.0);
            assert_eq!(caller.call(&[]), Ok(CallOutcome::Returned(vec![7])), "{error}");
        }
    }
}

#[test]
fn a_passing_failure_is_no_revert_of_a_contract_that_refuses_only_the_probe() {
    let caller = Caller::new([Profile::default()]);
    assert!(caller.call(&[]).is_ok());
    caller.stage.node.on_call(|_, _, _| CallOutcome::Reverted(Vec::new()));
    let has_failed = Cell::new(false);
    caller.servers[0].before(move |_, params| match params[0]["to"].is_string() {
        true if params[1]["blockHash"].is_null() => Script::Serve,
        true if !has_failed.replace(true) => Script::Refuse(200, says(-32603, "Internal error").unwrap()),
        true => Script::Succeed("0x09".into()),
        false => Script::Serve,
    });
    // With its head known, the pool needs no call at an impossible block, which this script would answer.
    let pool = caller.pool.clone();
    caller.stage.runtime.block_on(async move { pool.latest().await }).unwrap();
    assert_eq!(caller.call(&[]), Ok(CallOutcome::Returned(vec![9])));
}

#[test]
fn running_out_under_a_lower_gas_cap_is_the_nodes_failure() {
    let needy = Evm { gas_needed: 20_000_000, ..Evm::default() };
    // A proxy reverts with no data when its inner call runs out.
    for failure in [None, says(3, "execution reverted"), says(-32603, "Internal error")] {
        for refuses_gas in [false, true] {
            let capped =
                with_evm(Evm { gas_cap: Some(10_000_000), refuses_gas, failure: failure.clone(), ..needy.clone() });
            assert_eq!(Caller::new([capped.clone()]).call(&[]), Err(Code::RpcRefused), "{failure:?}");
            assert_eq!(Caller::new([capped, with_evm(needy.clone())]).call(&[]), Ok(CallOutcome::Returned(vec![7])));
        }
    }
}

#[test]
fn a_node_with_a_lower_gas_cap_serves_what_fits_in_it() {
    for refuses_gas in [false, true] {
        let caller = Caller::new([with_evm(Evm { gas_cap: Some(10_000_000), refuses_gas, ..Evm::default() })]);
        assert_eq!(caller.call(&[]), Ok(CallOutcome::Returned(vec![7])));
        assert_eq!(caller.call(&[0]), reverted(&[]));
    }
}

#[test]
fn a_call_runs_out_of_gas_at_the_same_amount_on_every_node() {
    for gas_cap in [25_000_000, 50_000_000, 550_000_000] {
        let outcomes = [24_000_000, 26_000_000].map(|gas_needed| {
            Caller::new([with_evm(Evm { gas_cap: Some(gas_cap), gas_needed, ..Evm::default() })]).call(&[])
        });
        assert_eq!(outcomes, [Ok(CallOutcome::Returned(vec![7])), reverted(&[])], "{gas_cap}");
    }
}

#[test]
fn a_wallet_that_sits_on_a_revert_at_a_number_does_not_stall() {
    let caller = Caller::new([Profile { calls_by_hash: false, ..Profile::default() }]);
    caller.pool.set_endpoints(vec![caller.servers[0].as_wallet(1)]);
    caller.servers[0].before(|_, params| {
        if params[0]["data"] == "0x0102" && params[1] == "0x32" { Script::Hang } else { Script::Serve }
    });
    assert_eq!(caller.call(&[1, 2]), reverted(&[1, 2]));
}
