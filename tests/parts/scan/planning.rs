//! How many calls, and how much virtual time, a scan takes.

use crate::rig::Rig;
use crate::rig::node::{Profile, Wording};

/// Greedy, and so optimal, for a planner that knew where every log is.
fn fewest_calls(rig: &Rig, profile: &Profile) -> u64 {
    let (head, blocks) = (rig.node.head(), rig.node.blocks(0, u64::MAX));
    let (mut calls, mut from) = (0, 0);
    while from <= head {
        let mut logs = 0;
        let over = blocks[blocks.partition_point(|block| block.number < from)..].iter().find(|block| {
            logs += block.logs.len();
            logs > profile.max_results
        });
        from = over.map_or(u64::MAX, |block| block.number).min(from.saturating_add(profile.max_blocks));
        calls += 1;
    }
    calls
}

/// What the checks on answers may add to any sync. They add most where bursts end in silences.
const CHECKS: u32 = 10;

/// Of the 12 spare calls that a sync may make, 3 are for the head.
fn assert_frugal(rig: &mut Rig, profiles: &[Profile]) {
    assert_calls(rig, profiles, 9);
}

fn assert_calls(rig: &mut Rig, profiles: &[Profile], spare: u32) {
    let mut over = Vec::new();
    for profile in profiles {
        rig.forget();
        let [server] = rig.serve([profile.clone()]);
        rig.sync().unwrap();
        let (calls, fewest) = (server.calls("eth_getLogs"), fewest_calls(rig, profile));
        let report = format!("{calls} calls for {fewest}: {} blocks, {:?}", profile.max_blocks, profile.wording);
        println!("{report}");
        over.extend((calls as f64 > 1.3 * fewest as f64 + f64::from(spare)).then_some(report));
    }
    assert_eq!(over, [""; 0]);
}

fn result_caps(wordings: &[Wording]) -> Vec<Profile> {
    wordings.iter().map(|&wording| Profile { max_results: 10_000, wording, ..Profile::default() }).collect()
}

const EXPLICIT: [Wording; 3] = [Wording::Hinting, Wording::Numbered, Wording::Unnumbered];

fn even(logs: usize) -> Rig {
    let (rig, mut rng, mut mined) = (Rig::new(1), fastrand::Rng::with_seed(1), 0);
    while mined < logs {
        let count = rng.usize(1..=4);
        rig.mine(1, count, rng.u64(1..=20));
        mined += count;
    }
    rig
}

#[test]
fn an_even_chain_under_a_result_cap_takes_few_calls() {
    assert_frugal(&mut even(120_000), &result_caps(&EXPLICIT));
}

#[test]
fn a_block_cap_is_learned_however_it_is_worded() {
    let wordings = [Wording::Numbered, Wording::Unnumbered, Wording::Obscure];
    let profiles = [100, 800, 1000, 2048, 50_000].map(|max_blocks| {
        wordings.map(|wording| Profile { max_blocks, max_results: 10_000, wording, ..Profile::default() })
    });
    let mut rig = Rig::new(1);
    rig.mine(200, 2, 500);
    assert_frugal(&mut rig, profiles.as_flattened());
}

#[test]
fn a_sparse_chain_takes_a_few_calls() {
    let mut rig = Rig::new(1);
    rig.mine(100, 3, 600_000);
    assert_frugal(&mut rig, &[Profile { max_blocks: 1 << 26, max_results: 10_000, ..Profile::default() }]);
}

#[test]
fn a_burst_after_a_long_silence_costs_one_binary_search_or_one_hint() {
    let mut rig = Rig::new(1);
    for silence in [400_000, 1_500_000, 90_000] {
        rig.node.mine_empty(silence);
        rig.mine(2500, 19, 1);
    }
    rig.node.mine_empty(700_000);
    assert_calls(&mut rig, &result_caps(&[Wording::Hinting]), 9 + CHECKS);
    // With no hint, finding 500 blocks in a million takes 11 halvings, and a few calls to get that far.
    assert_calls(&mut rig, &result_caps(&EXPLICIT), 3 * 15);
}

/// Bursts of about 25,000 logs in 500 blocks.
fn bursty(silences: impl IntoIterator<Item = u64>) -> Rig {
    let (rig, mut rng) = (Rig::new(1), fastrand::Rng::with_seed(3));
    for silence in silences {
        rig.node.mine_empty(silence);
        (0..500).for_each(|_| rig.mine(1, rng.usize(1..=100), 1));
    }
    rig
}

#[test]
fn bursts_cost_few_calls_where_refusals_suggest_a_range() {
    assert_calls(&mut bursty([2_000_000; 8]), &result_caps(&[Wording::Hinting]), 9 + CHECKS);
}

#[test]
fn bursts_that_come_at_random_cost_a_binary_search_each() {
    let mut rng = fastrand::Rng::with_seed(4);
    assert_calls(&mut bursty([0; 4].map(|_| rng.u64(..4_000_000))), &result_caps(&[Wording::Numbered]), 9 + 4 * 15);
}

#[test]
fn short_bursts_over_a_trickle_cost_under_a_call_each() {
    let (mut rig, mut rng) = (Rig::new(1), fastrand::Rng::with_seed(2));
    for _ in 0..40 {
        rig.mine(rng.u64(5..100), 1, 500);
        rig.mine(rng.u64(20..300), rng.usize(5..35), 1);
    }
    assert_calls(&mut rig, &result_caps(&EXPLICIT), 30);
}

#[test]
fn a_dense_chain_takes_few_calls() {
    let mut rig = Rig::new(1);
    rig.mine(700, 151, 1);
    assert_frugal(&mut rig, &result_caps(&EXPLICIT));
}

#[test]
fn a_chain_whose_every_answer_is_round_takes_few_calls() {
    let mut rig = Rig::new(1);
    rig.mine(40_000, 1, 1);
    assert_frugal(&mut rig, &[Profile { max_blocks: 1000, ..Profile::default() }]);
}

#[test]
fn a_short_history_takes_one_call_and_its_checks() {
    let rig = Rig::new(1);
    rig.mine(1000, 2, 9);
    let [server] = rig.serve([Profile::default()]);
    rig.sync().unwrap();
    // The answer is the largest yet, so each of its ends is checked.
    assert_eq!(server.calls("eth_getLogs"), 1 + 2);
}

#[test]
fn latency_is_hidden_with_batches_and_without() {
    let mut rig = even(50_000);
    let sequential_ms = rig.node.head().div_ceil(1000) as f64 * 100.0;
    for (max_batch, share) in [(100, 0.08), (1, 0.21)] {
        rig.forget();
        rig.serve([Profile { max_blocks: 1000, latency_ms: 100.0, max_batch, ..Profile::default() }]);
        let ((), ms) = rig.timed(|| rig.sync().unwrap());
        assert!(ms < sequential_ms * share, "{ms} of {sequential_ms} ms with batches of {max_batch}");
    }
}

#[test]
fn a_rate_limit_is_nearly_filled_and_seldom_hit() {
    for calls_per_second in [5.0, 25.0] {
        let rig = Rig::new(1);
        rig.mine(500, 1, 1000);
        let [server] =
            rig.serve([Profile { max_blocks: 1000, latency_ms: 50.0, calls_per_second, ..Profile::default() }]);
        let ((), ms) = rig.timed(|| rig.sync().unwrap());
        let calls = server.calls("eth_getLogs");
        assert!(
            ms < 1.3 * 500_000.0 / calls_per_second && calls < 750,
            "{calls} calls, {ms} ms at {calls_per_second}/s"
        );
    }
}
