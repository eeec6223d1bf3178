//! Answers that are cut short, and called a success.

use super::*;
use crate::harness::{Source, TOKENS, child, created, transfer};
use crate::node::{Fault, Faults, Profile};

/// About `logs` transfers, a few to a block, with gaps.
fn mine_unevenly(stage: &Stage, logs: u64, seed: u64) {
    let (mut rng, mut mined) = (fastrand::Rng::with_seed(seed), 0);
    while mined < logs {
        stage.node.mine_empty(rng.u64(..4));
        let count = rng.u64(1..8);
        stage.node.mine((0..count).map(|at| transfer(TOKENS[0], rng.u64(..9), rng.u64(..9), at + 1)).collect());
        mined += count;
    }
}

fn cutting(max_results: usize) -> Profile {
    Profile { max_results, cuts_silently: true, ..Profile::default() }
}

#[test]
fn no_log_is_lost_wherever_answers_are_cut() {
    let profiles = [
        cutting(500),
        cutting(2_500),
        cutting(137),
        Profile { max_bytes: 1 << 20, ..Profile::default() },
        Profile { keeps_newest: true, ..cutting(777) },
        Profile { max_blocks: 50, ..cutting(80) },
    ];
    for (profile, seed) in profiles.into_iter().zip(1..) {
        let stage = Stage::new(seed);
        mine_unevenly(&stage, 6_000, seed);
        stage.server.profile.replace(profile.clone());
        let tab = synced(&stage);
        assert!(tab.rows() == stage.expected(&App::default()), "{profile:?}");
    }
}

#[test]
fn an_answer_that_loses_only_its_last_log_is_noticed() {
    for (blocks, a_block, after) in [(501, 1, 0), (501, 1, 5_000), (3, 167, 0), (1, 501, 0), (1, 501, 5_000)] {
        for keeps_newest in [false, true] {
            let stage = Stage::new(1);
            for block in 0..blocks {
                stage.node.mine((0..a_block).map(|at| transfer(TOKENS[0], at % 5, block % 7, at + 1)).collect());
            }
            stage.node.mine_empty(after);
            stage.server.profile.replace(Profile { keeps_newest, ..cutting(500) });
            assert!(synced(&stage).rows() == stage.expected(&App::default()), "{blocks} of {a_block}, {keeps_newest}");
        }
    }
}

#[test]
fn one_backend_of_several_that_cuts_loses_no_log() {
    for seed in 0..6 {
        let stage = Stage::new(seed);
        mine_unevenly(&stage, 30_000, seed);
        stage.server.faults.replace(Faults::only(1.0 / 3.0, &[Fault::Cut]));
        assert!(synced(&stage).rows() == stage.expected(&App::default()), "seed {seed}");
    }
}

#[test]
fn a_cap_that_is_reached_only_late_puts_what_was_believed_right() {
    let stage = Stage::new(1);
    // Every answer is exactly at the cap for long, so that its size stops being news. Then each has one log too many.
    for block in 0..1_500 {
        let count = 10 + u64::from(block > 600 && block % 10 == 0);
        stage.node.mine((0..count).map(|at| transfer(TOKENS[0], at % 5, block % 7, at + 1)).collect());
    }
    stage.server.profile.replace(Profile { max_blocks: 10, ..cutting(100) });
    assert!(synced(&stage).rows() == stage.expected(&App::default()));
}

#[test]
fn the_logs_of_children_are_not_cut_either() {
    let (stage, app) = (Stage::new(1), App::on(Source::Factory));
    stage.node.mine((0..5).map(created).collect());
    for block in 0..900 {
        stage.node.mine(vec![transfer(child(block % 5), block % 4, 5, 1), transfer(TOKENS[0], 1, block % 3, 2)]);
    }
    stage.server.profile.replace(cutting(250));
    stage.assert_exact(&stage.connect(&app, json!({})), &app);
}

#[test]
fn a_backend_that_lacks_the_blocks_does_not_confirm_a_cut_answer() {
    let stage = Stage::new(1);
    stage.mine_transfers(501);
    stage.node.mine_empty(200);
    stage.server.profile.replace(Profile { keeps_newest: true, ..cutting(500) });
    let checks = std::cell::Cell::new(0);
    rewrite_logs(&stage, move |logs| {
        if logs.len() == 2 && checks.replace(checks.get() + 1) == 0 {
            logs.clear();
        }
    });
    assert!(synced(&stage).rows() == stage.expected(&App::default()));
}
