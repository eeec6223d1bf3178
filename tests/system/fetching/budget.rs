//! What the checks on answers cost where the node tells the truth.

use super::*;
use crate::harness::{TOKENS, transfer};
use crate::node::{Profile, Wording};
use tabfold::runtime::Runtime;

const METHODS: [&str; 6] = [
    "eth_chainId",
    "eth_getBlockByNumber",
    "eth_getLogs",
    "eth_getBlockReceipts",
    "eth_getTransactionReceipt",
    "web3_clientVersion",
];

/// Runs of blocks: how many, the most logs in each, and the most blocks between them.
type Shape = &'static [(u64, u64, u64)];
const SMALL: Shape = &[(800, 4, 20)];
const STEADY: Shape = &[(16_000, 4, 20)];
const DENSE: Shape = &[(400, 200, 0)];
const SPARSE: Shape = &[(60, 3, 20_000)];
const DORMANT: Shape = &[(3_000, 4, 10), (1, 1, 400_000)];
const BURSTY: Shape = &[(1, 1, 300_000), (250, 100, 0), (1, 1, 900_000), (250, 100, 0), (1, 1, 50_000), (250, 100, 0)];

/// The calls and the virtual milliseconds of a first sync. The calls include
/// those of the 15 seconds that follow, in which silences are read again.
fn sync(shape: Shape, max_blocks: u64, max_results: usize, seed: u64) -> (u64, f64) {
    let (stage, mut rng) = (Stage::new(seed), fastrand::Rng::with_seed(seed));
    for &(blocks, logs, gap) in shape {
        for _ in 0..blocks {
            let empty = rng.u64(..=gap);
            stage.runtime.advance(12_000.0 * (empty + 1) as f64);
            stage.node.mine_empty(empty);
            stage.node.mine((0..rng.u64(1..=logs)).map(|at| transfer(TOKENS[0], at % 5, at % 7, 1)).collect());
        }
    }
    let profile =
        Profile { latency_ms: 100.0, max_blocks, max_results, wording: Wording::Hinting, ..Profile::default() };
    stage.server.profile.replace(profile);
    stage.disk.latency.set(0.0);
    let began = stage.runtime.now();
    let tab = stage.connect(&App::default(), json!({ "pollInterval": 3_600_000 }));
    tab.synced().unwrap();
    let took = stage.runtime.now() - began;
    assert_rows(&stage, &tab);
    stage.runtime.advance(15_000.0);
    (METHODS.iter().map(|method| stage.server.calls(method)).sum(), took)
}

#[test]
fn the_checks_add_at_most_a_fifth_and_ten_to_the_calls_and_a_twentieth_to_the_time() {
    const ANY: u64 = u64::MAX;
    // After the caps comes the number of chains. The last two numbers are the calls and the milliseconds of release 0.1.0, which checked only round counts.
    let cases = [
        ("small", SMALL, ANY, 10_000, 1, 14, 600.0),
        ("steady", STEADY, ANY, 10_000, 1, 19, 1000.0),
        ("steady", STEADY, 2_000, 10_000, 1, 102, 1200.0),
        ("steady", STEADY, 100, 10_000, 1, 1780, 8700.0),
        ("steady", STEADY, ANY, 1_000, 8, 59, 1975.0),
        ("small", SMALL, 10, 10_000, 1, 955, 4900.0),
        ("dense", DENSE, ANY, 10_000, 1, 25, 1000.0),
        ("dense", DENSE, 10, 10_000, 1, 96, 1000.0),
        ("sparse", SPARSE, ANY, 10_000, 1, 15, 700.0),
        ("sparse", SPARSE, 2_000, 10_000, 1, 331, 2300.0),
        ("dormant", DORMANT, ANY, 10_000, 1, 16, 800.0),
        ("dormant", DORMANT, 10_000, 10_000, 1, 39, 1000.0),
        ("bursty", BURSTY, ANY, 10_000, 8, 21, 1300.0),
    ];
    let over = cases.map(|(name, shape, max_blocks, max_results, seeds, calls_before, ms_before)| {
        // One early refusal more or less changes how soon ranges overlap, so each figure is a mean.
let syncs: Vec<_> = (0..seeds).map(|seed| sync(shape, max_blocks, max_results, seed)).collect();
let calls = syncs.iter().map(|(calls, _)| calls).sum::<u64>() / seeds;
let ms = syncs.iter().map(|(_, ms)| ms).sum::<f64>() / seeds as f64;
        let report = format!("{name}, {max_blocks} blocks, {max_results} logs: {calls} calls after {calls_before}, {ms:.0} ms after {ms_before}");
        println!("{report}");
        (calls > calls_before + calls_before / 5 + 10 || ms > ms_before * 1.05).then_some(report)
    });
    assert_eq!(over.into_iter().flatten().collect::<Vec<_>>(), [""; 0]);
}
