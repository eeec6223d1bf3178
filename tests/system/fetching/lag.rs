//! Backends that are far behind the head that another has named, and answer with success.

use super::*;
use crate::node::{Fault, Faults};
use tabfold::runtime::Runtime;

/// `count` transfers, so many blocks apart.
fn mine_apart(stage: &Stage, count: u64, gap: u64) {
    for _ in 0..count {
        stage.node.mine_empty(gap - 1);
        stage.mine_transfers(1);
    }
}

#[test]
fn a_visitor_who_returns_to_a_lagging_backend_loses_nothing() {
    let cases = [(600, 1, u64::MAX), (600, 1, 100), (3_000, 1, 100), (600, 400, u64::MAX), (600, 400, 1_000)];
    for (behind, gap, max_blocks) in cases {
        let stage = Stage::new(1);
        stage.server.profile.borrow_mut().max_blocks = max_blocks;
        mine_apart(&stage, 2_000 / gap, gap);
        drop(synced(&stage));
        stage.crash();
        stage.runtime.advance(80_000_000.0);
        mine_apart(&stage, 7_200 / gap - 1, gap);
        stage.runtime.advance(6_400_000.0);
        mine_apart(&stage, 1, gap);

        let known = stage.node.head() - behind;
        withhold(&stage, move |log| number(&log["blockNumber"]) > known);
        let tab = stage.connect(&App::default(), json!({}));
        stage.runtime.advance(1_000.0);
        tell_the_truth(&stage);
        stage.runtime.advance(10_000.0);
        assert!(tab.rows() == stage.expected(&App::default()), "{behind} behind, {gap} apart, {max_blocks} a call");
    }
}

#[test]
fn one_backend_in_three_that_is_far_behind_loses_nothing() {
    for (seed, max_blocks) in (0..12).zip([u64::MAX, 1_000, 100].into_iter().cycle()) {
        let stage = Stage::new(seed);
        stage.server.profile.borrow_mut().max_blocks = max_blocks;
        stage.mine_transfers(12_000);
        stage.server.faults.replace(Faults::only(1.0 / 3.0, &[Fault::FarBehind]));
        let tab = stage.connect(&App::default(), json!({}));
        stage.runtime.advance(130_000.0);
        assert!(tab.rows() == stage.expected(&App::default()), "seed {seed}: {}", tab.status());
    }
}

#[test]
fn a_busy_contract_is_exact_at_once_though_every_third_answer_is_far_behind() {
    for (phase, max_blocks) in (0..9).zip([u64::MAX, u64::MAX, u64::MAX, 1_000, 1_000, 1_000, 100, 100, 100]) {
        let stage = Stage::new(1);
        stage.server.profile.borrow_mut().max_blocks = max_blocks;
        stage.mine_transfers(12_000);
        let answers = std::cell::Cell::new(phase);
        rewrite_logs(&stage, move |logs| {
            if answers.replace(answers.get() + 1) % 3 == 0 {
                logs.retain(|log| number(&log["blockNumber"]) <= 9_000);
            }
        });
        assert!(synced(&stage).rows() == stage.expected(&App::default()), "{phase}, {max_blocks} a call");
    }
}

#[test]
fn logs_that_come_long_after_their_headers_are_all_found_under_instant_finality() {
    for (delay_ms, max_blocks) in [(90_000.0, 10), (119_000.0, 10), (90_000.0, u64::MAX), (600_000.0, u64::MAX)] {
        let stage = Stage::new(1);
        {
            let profile = &mut *stage.server.profile.borrow_mut();
            (profile.finalized_depth, profile.log_delay_ms, profile.max_blocks) = (Some(0), delay_ms, max_blocks);
        }
        let (tab, began) = (synced(&stage), stage.runtime.now());
        for second in 0..900 {
            stage.runtime.advance(began + f64::from(second + 1) * 1_000.0 - stage.runtime.now());
            stage.mine_transfers(u64::from(second < 60));
            stage.node.mine_empty(u64::from(second >= 60));
        }
        assert!(tab.rows() == stage.expected(&App::default()), "{delay_ms} ms late, {max_blocks} a call");
    }
}

#[test]
fn a_clock_that_is_set_forward_does_not_cut_short_the_wait_for_a_silence() {
    let stage = Stage::new(1);
    stage.mine_transfers(10);
    stage.runtime.advance(3_600_000.0);
    stage.node.mine_empty(1_000);
    stage.runtime.advance(3_600_000.0);
    stage.mine_transfers(1);
    withhold(&stage, |log| number(&log["blockNumber"]) > 5);
    let first = synced(&stage);
    stage.runtime.advance(3_000.0);
    drop(first);
    stage.runtime.move_wall_clock(3_600_000.0);
    stage.crash();
    let tab = synced(&stage);
    stage.runtime.advance(3_000.0);
    tell_the_truth(&stage);
    stage.runtime.advance(50_000.0);
    assert_rows(&stage, &tab);
}

#[test]
fn history_from_a_backend_that_is_stuck_on_an_abandoned_branch_is_put_right() {
    let stage = Stage::new(1);
    stage.server.profile.borrow_mut().max_blocks = 100;
    mine_apart(&stage, 99, 10);
    stage.node.mine_empty(10);
    mine_apart(&stage, 28, 10);

    // The backend's branch ends with another block 990, which is a little below the undo window.
    rewrite_logs(&stage, |logs| {
        for log in logs.iter_mut().filter(|log| number(&log["blockNumber"]) == 990) {
            log["blockHash"] = json!(tabfold::chain::B256::repeat_byte(0xdd));
            log["data"] = json!(format!("0x{:064x}", 7_777));
        }
    });
    let tab = synced(&stage);
    assert_ne!(tab.rows(), stage.expected(&App::default()), "the abandoned block was never stored");
    tell_the_truth(&stage);
    stage.runtime.advance(20_000.0);
    assert_rows(&stage, &tab);
}
