//! Nodes that answer a call from another block's state, and say nothing.

use super::*;
use crate::harness::URL;
use crate::node::{Script, UnknownBlock};

const ARCHIVE: &str = "https://archive.test";

fn latest_only() -> Evm {
    Evm { latest_below: u64::MAX, unknown_block: UnknownBlock::Latest, ..Evm::default() }
}

#[test]
fn a_node_that_answers_from_its_latest_state_is_passed_over() {
    let evms = [
        latest_only(),
        Evm { needs_to: true, ..latest_only() },
        Evm { foreign_numbers: true, ..latest_only() },
        // These refuse an impossible block, and serve recent ones as they should.
        Evm { latest_below: 900, ..Evm::default() },
        Evm { latest_below: 900, foreign_numbers: true, ..Evm::default() },
    ];
    for (evm, calls_by_hash) in evms.iter().flat_map(|evm| [(evm, true), (evm, false)]) {
        let stage = Stage::new(1);
        mine_history(&stage, 10);
        stage.server.profile.replace(Profile { calls_by_hash, ..with_evm(evm.clone()) });
        let tab = stage.connect(&reader(0), json!({}));
        stage.runtime.advance(600_000.0);
        assert_eq!(error_code(&tab), "HISTORY_PRUNED", "{evm:?}");
        assert_eq!(stage.disk.keys("/call/"), [""; 0], "{evm:?}");
        assert!(stage.server.calls("eth_call") < 150, "{} calls: {evm:?}", stage.server.calls("eth_call"));

        stage.node.serve(ARCHIVE, Profile::default());
        let _second = stage.connect(&reader(0), endpoints(&[URL, ARCHIVE]));
        stage.assert_exact(&tab, &reader(0));
    }
}

#[test]
fn a_chance_refusal_of_the_impossible_block_earns_no_trust() {
    let stage = Stage::new(1);
    mine_history(&stage, 1);
    stage.server.profile.replace(with_evm(Evm { needs_to: true, ..latest_only() }));
    let (impossible, has_refused) = (json!(!stage.node.header(1).unwrap().hash), Cell::new(false));
    stage.server.before(move |_, params| {
        let refuses = params[1]["blockHash"] == impossible && !has_refused.replace(true);
        if refuses {
            Script::Refuse(200, json!({ "code": -32603, "message": "Internal error" }))
        } else {
            Script::Serve
        }
    });
    let tab = stage.connect(&reader(0), json!({}));
    stage.runtime.advance(10_000.0);
    assert_eq!(error_code(&tab), "HISTORY_PRUNED");
}

#[test]
fn nodes_that_mind_the_block_in_other_ways_are_used() {
    let evms = [
        Evm { needs_to: true, ..Evm::default() },
        Evm { foreign_numbers: true, ..Evm::default() },
        Evm { ignores_hashes: true, ..Evm::default() },
        Evm { ignores_hashes: true, needs_to: true, ..Evm::default() },
        Evm { unknown_block: UnknownBlock::Latest, ..Evm::default() },
        Evm { unknown_block: UnknownBlock::Empty, ..Evm::default() },
        Evm { unknown_block: UnknownBlock::Empty, needs_to: true, ..Evm::default() },
        Evm { unknown_block: UnknownBlock::Empty, foreign_numbers: true, ..Evm::default() },
    ];
    for evm in evms {
        let stage = Stage::new(1);
        // Several blocks share a second.
        stage.mine_transfers(5);
        mine_history(&stage, 10);
        stage.server.profile.replace(with_evm(evm.clone()));
        let tab = stage.connect(&reader(0), json!({}));
        for _ in 0..40 {
            stage.mine_transfers(1);
            stage.runtime.advance(12_000.0);
            assert_eq!((tab.rows(), error_code(&tab)), (stage.expected(&reader(0)), Value::Null), "{evm:?}");
        }
    }
}

#[test]
fn a_node_that_stops_minding_hashes_is_asked_by_number() {
    let stage = Stage::new(1);
    mine_history(&stage, 5);
    let tab = stage.connect(&reader(0), json!({}));
    stage.assert_exact(&tab, &reader(0));
    stage.server.profile.borrow_mut().evm.ignores_hashes = true;
    stage.mine_transfers(40);
    stage.runtime.advance(30_000.0);
    stage.assert_exact(&tab, &reader(0));
}

#[test]
fn answers_are_taken_back_from_a_node_that_turns_to_its_latest_state() {
    let stage = Stage::new(1);
    mine_history(&stage, 60);
    stage.node.serve(ARCHIVE, Profile::default());
    let (server, calls) = (Rc::downgrade(&stage.server), Cell::new(0));
    stage.server.before(move |method, _| {
        if method == "eth_call" && calls.replace(calls.get() + 1) == 30 {
            server.upgrade().unwrap().profile.borrow_mut().evm = latest_only();
        }
        Script::Serve
    });
    let tab = stage.connect(&reader(0), endpoints(&[URL, ARCHIVE]));
    stage.assert_exact(&tab, &reader(0));
}

#[test]
fn one_backend_in_three_that_answers_from_its_latest_state_is_found_out() {
    for seed in 0..8 {
        let stage = Stage::new(seed);
        mine_history(&stage, 300);
        stage.node.serve(ARCHIVE, Profile::default());
        let (server, rng) = (Rc::downgrade(&stage.server), std::cell::RefCell::new(fastrand::Rng::with_seed(seed)));
        stage.server.before(move |_, _| {
            let is_wrong = rng.borrow_mut().u8(..3) == 0;
            server.upgrade().unwrap().profile.borrow_mut().evm = if is_wrong { latest_only() } else { Evm::default() };
            Script::Serve
        });
        stage.assert_exact(&stage.connect(&reader(0), endpoints(&[URL, ARCHIVE])), &reader(0));
    }
}

#[test]
fn testing_a_truthful_node_adds_few_calls() {
    let evms =
        [Evm::default(), Evm { needs_to: true, ..Evm::default() }, Evm { foreign_numbers: true, ..Evm::default() }];
    for (evm, reads) in evms.iter().flat_map(|evm| [(evm, 10), (evm, 400)]) {
        let stage = Stage::new(1);
        mine_history(&stage, reads);
        stage.server.profile.replace(with_evm(evm.clone()));
        let tab = stage.connect(&reader(0), json!({}));
        stage.assert_exact(&tab, &reader(0));
        stage.runtime.advance(600_000.0);
        let calls = stage.server.calls("eth_call");
        assert!(calls <= reads + reads / 7 + 10, "{calls} calls for {reads} reads: {evm:?}");
    }
}
