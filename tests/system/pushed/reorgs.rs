//! The receiver derives a reorg from the hashes that batches bring.

use super::*;

#[test]
fn a_reorg_of_any_depth_is_found_in_a_few_corrections() {
    for (depth, batch_blocks) in [(1, 1), (2, 7), (5, 1_000), (40, 7), (127, 1_000), (129, 50), (399, 1_000), (400, 50)]
    {
        let (stage, tab, _) = before_any_push(&App::default(), 400);
        push_to_head(&stage, &tab, batch_blocks);
        tab.synced().unwrap();
        let moved = tab.subscribe(json!({ "kind": "moved" }));
        stage.node.reorg(depth);
        stage.mine_transfers(depth + 1);

        let corrected = push_to_head(&stage, &tab, batch_blocks);
        assert!((1..=2 * depth.ilog2() as usize + 2).contains(&corrected), "{corrected} corrections at depth {depth}");
        stage.assert_exact(&tab, &App::default());
        let first = &tab.drain(moved)[0];
        assert_eq!(first["kind"], "retracted");
        assert!(first["forkPoint"].as_u64().unwrap_or(0) <= 400 - depth, "{first} at depth {depth}");
    }
}

#[test]
fn only_the_orphaned_blocks_are_folded_again() {
    let (stage, tab, _) = before_any_push(&App::default(), 400);
    push_to_head(&stage, &tab, 1_000);
    tab.synced().unwrap();
    stage.node.reorg(20);
    stage.mine_transfers(21);
    push_to_head(&stage, &tab, 1_000);
    stage.assert_exact(&tab, &App::default());
    assert_eq!(stage.loader.meter.handled.get(), 400 + 21);
}

#[test]
fn a_reorg_to_a_chain_that_is_no_longer_is_found_from_its_head() {
    for (depth, length) in [(1, 1), (10, 10), (10, 3), (50, 2)] {
        let (stage, tab, _) = before_any_push(&App::default(), 50);
        push_to_head(&stage, &tab, 1_000);
        stage.node.reorg(depth);
        stage.mine_transfers(length);
        push_to_head(&stage, &tab, 1_000);
        stage.assert_exact(&tab, &App::default());
    }
}

#[test]
fn a_reorg_of_empty_blocks_retracts_nothing() {
    let (stage, tab, _) = before_any_push(&App::default(), 20);
    stage.node.mine_empty(10);
    push_to_head(&stage, &tab, 1_000);
    tab.synced().unwrap();
    let token = tab.op("coherence");
    stage.node.reorg(5);
    stage.mine_transfers(6);
    push_to_head(&stage, &tab, 1_000);
    stage.assert_exact(&tab, &App::default());
    assert_eq!(tab.op("coherence"), token);
}

#[test]
fn a_restart_in_the_middle_of_the_search_loses_nothing() {
    let (stage, tab, stream) = before_any_push(&App::default(), 100);
    push_to_head(&stage, &tab, 10);
    stage.node.reorg(30);
    stage.mine_transfers(35);
    assert_eq!(push(&tab, batch(&stage, &stream, 101, 105)).unwrap()["accepted"], false);
    stage.crash();
    let tab = connect(&stage, &App::default());
    push_to_head(&stage, &tab, 10);
    stage.assert_exact(&tab, &App::default());
}

#[test]
fn a_chain_with_another_first_block_replaces_everything() {
    let (stage, tab, _) = before_any_push(&App::default(), 30);
    push_to_head(&stage, &tab, 10);
    stage.node.reset();
    stage.mine_transfers(5);
    push_to_head(&stage, &tab, 10);
    stage.assert_exact(&tab, &App::default());
}

#[test]
fn a_damaged_segment_is_asked_for_again() {
    let (stage, tab, _) = before_any_push(&App::default(), 200);
    push_to_head(&stage, &tab, 60);
    stage.crash();
    stage.disk.damage(&stage.disk.keys("/logs/")[0]);
    let tab = connect(&stage, &App::edition(1));
    stage.runtime.advance(1_000.0);
    assert!(tab.op("streams")[0]["expectedFromBlock"].as_u64().unwrap() <= 1);
    push_to_head(&stage, &tab, 60);
    stage.assert_exact(&tab, &App::edition(1));
}

#[test]
fn a_reorg_below_the_block_that_a_resync_named_is_found() {
    let (stage, tab, _) = before_any_push(&App::default(), 20);
    stage.node.mine_empty(20);
    push_to_head(&stage, &tab, 1_000);
    tab.call(json!({ "op": "resync", "fromBlock": 30 })).unwrap();
    stage.node.reorg(25);
    stage.mine_transfers(30);
    push_to_head(&stage, &tab, 1_000);
    stage.assert_exact(&tab, &App::default());
}
