//! The life of a large state is made of short tasks.

use super::bulk::{self, Bulk, score};
use super::{Scene, get_at_once, ids, read};
use serde_json::json;

const ROWS: u64 = 120_000;

#[test]
fn a_checkpoint_a_restart_an_index_and_a_close_all_give_way() {
    let (scene, bulk) = (Scene::new(ROWS), Bulk { padding: 80, end: None });
    let (runtime, disk) = (&scene.stage.runtime, &scene.stage.disk);

    // While checkpoints fail, the fold runs on, so the next one has to write every row.
    disk.refused_keys.set(Some("/state/"));
    let tab = scene.dial("large", bulk);
    runtime.advance(60_000.0);
    assert_eq!(tab.call(read("count", json!({}))), Ok(json!(ROWS)));
    let stored = || tab.status()["storage"]["bytes"].as_u64().unwrap();
    assert!(stored() < 2 << 20);
    disk.refused_keys.set(None);
    scene.in_short_tasks("a full checkpoint", || runtime.advance(20_000.0));
    assert!(stored() > ROWS * 90);
    assert!(disk.largest_call.take() < 3 << 20, "a checkpoint is committed in parts");

    scene.stage.crash();
    let tab = scene.in_short_tasks("a restore", || {
        let tab = scene.dial("large", bulk);
        tab.wait(1).unwrap();
        tab
    });
    assert!(disk.largest_call.take() < 5 << 20, "a checkpoint is read in parts");
    assert_eq!(tab.call(read("count", json!({}))), Ok(json!(ROWS)));

    let other = scene.dial("large", bulk);
    other.wait(1).unwrap();
    let top = read("list", json!({ "where": { "group": 3 }, "orderBy": { "score": "desc" }, "limit": 5 }));
    let page = scene.in_short_tasks("the first indexed query", || {
        let asked = tab.send(top.clone());
        runtime.advance(0.1);
        assert_eq!((tab.answer(asked), &get_at_once(&other, 7)["score"]), (None, &json!(score(7))));
        tab.wait(asked).unwrap()
    });
    let mut expected: Vec<u64> = (0..ROWS).filter(|id| id % 7 == 3).collect();
    expected.sort_by_key(|id| std::cmp::Reverse(score(*id)));
    assert_eq!(ids(&page["rows"]), expected[..5]);
    assert_eq!(tab.answer(tab.send(top)).unwrap().unwrap()["rows"], page["rows"], "the index is kept");

    scene.stage.crash();
    let tab = scene.synced("large", bulk);
    scene.stage.node.mine(vec![bulk::write_one(ROWS)]);
    scene.in_short_tasks("a handler's first `list`", || tab.synced().unwrap());
    assert_eq!(get_at_once(&tab, ROWS)["block"], scene.stage.node.head());

    // A checkpoint whose parts cannot be stored lets go of the tables, and the fold goes on.
    disk.refused_keys.set(Some("/state/"));
    scene.write_thousands(0..30);
    runtime.advance(20_000.0);
    disk.refused_keys.set(Some("/state/cut"));
    runtime.advance(20_000.0);
    scene.write_thousands(30..31);
    runtime.advance(20_000.0);
    assert_eq!(get_at_once(&tab, 30_000)["block"], scene.stage.node.head());
    assert_eq!(tab.status()["error"]["code"], "STORAGE_FAILED");
    disk.refused_keys.set(None);
    scene.in_short_tasks("a rewrite", || tab.synced().unwrap());
    scene.stage.crash();
    let tab = scene.dial("large", bulk);
    tab.wait(1).unwrap();
    assert_eq!(get_at_once(&tab, 30_000)["block"], scene.stage.node.head());

    drop(tab);
    scene.in_short_tasks("closing the indexer", || runtime.advance(60_000.0));
}

#[test]
fn a_large_block_waits_for_a_long_read_and_a_small_one_does_not() {
    let scene = Scene::new(30_000);
    let (tab, runtime, node) = (scene.synced("large", Bulk::default()), &scene.stage.runtime, &scene.stage.node);
    let before = node.head();
    let branches: Vec<_> = (0..200).map(|block| json!({ "block": { "gt": before + block } })).collect();
    runtime.set_pause(100.0);
    let asked = tab.send(read("count", json!({ "where": { "or": branches } })));
    runtime.advance(500.0);

    node.mine(vec![bulk::write_one(29_999)]);
    tab.synced().unwrap();
    assert_eq!((tab.answer(asked), &get_at_once(&tab, 29_999)["block"]), (None, &json!(before + 1)));

    scene.write_thousands(29..30);
    tab.synced().unwrap();
    assert_eq!(tab.answer(asked), Some(Ok(json!(0))), "the read is of the block at which it began");
}
