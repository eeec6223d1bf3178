//! States that each keep to their own limit share the memory of one worker.

use super::bulk::{self, Bulk};
use super::{Scene, get_at_once, read};
use crate::harness::Tab;
use futures::executor::block_on;
use serde_json::{Value, json};
use tabfold::runtime::memory;
use tabfold::store::{MemoryStorage, Storage, StoreError, Write};

/// Two of these states fit in the worker, and three do not.
const ROWS: u64 = 4_000;
const LARGE: Bulk = Bulk { padding: 1_000, end: None };
const WORKER_BYTES: usize = 10 << 20;

fn scene() -> Scene {
    memory::set_limit(WORKER_BYTES);
    Scene::new(ROWS)
}

#[track_caller]
fn assert_no_room(error: &Value) {
    assert_eq!(error["code"], "LIMIT_EXCEEDED", "{error}");
    assert!(error["message"].as_str().unwrap().contains("share 10 MiB"), "{error}");
}

#[track_caller]
fn assert_follows(scene: &Scene, tab: &Tab) {
    scene.stage.node.mine(vec![bulk::write_one(0)]);
    tab.synced().unwrap();
    assert_eq!(get_at_once(tab, 0)["block"], scene.stage.node.head());
    assert_eq!(tab.call(read("count", json!({}))), Ok(json!(ROWS)));
}

#[test]
fn the_indexer_that_does_not_fit_halts_and_goes_on_once_there_is_room() {
    let scene = scene();
    let [first, second] = ["first", "second"].map(|name| scene.synced(name, LARGE));
    let third = scene.dial("third", LARGE);
    assert_no_room(&third.synced().unwrap_err());
    assert_follows(&scene, &first);

    drop(second);
    scene.stage.runtime.advance(60_000.0);
    assert_follows(&scene, &scene.synced("third", LARGE));
}

#[test]
fn a_successor_that_does_not_fit_halts_and_the_generation_in_service_goes_on() {
    let scene = scene();
    let tab = scene.synced("first", LARGE);
    let deployed = scene.dial("first", Bulk { padding: 2_000, end: None });
    assert_no_room(&deployed.synced().unwrap_err());
    assert_follows(&scene, &tab);
}

#[test]
fn a_stored_state_that_does_not_fit_is_refused_and_kept() {
    let scene = scene();
    drop(scene.synced("third", LARGE));
    scene.stage.runtime.advance(60_000.0);
    let [first, second] = ["first", "second"].map(|name| scene.synced(name, LARGE));

    let third = scene.dial("third", LARGE);
    assert_no_room(&third.call(read("count", json!({}))).unwrap_err());
    assert_no_room(&third.status()["error"]);
    assert_follows(&scene, &first);

    drop(second);
    scene.stage.runtime.advance(60_000.0);
    let third = scene.dial("third", LARGE);
    assert_eq!(third.call(read("count", json!({}))), Ok(json!(ROWS)), "it is restored, not folded again");
}

#[test]
fn records_that_are_kept_in_memory_count_too() {
    memory::set_limit(WORKER_BYTES);
    let store = block_on(MemoryStorage::default().open("test")).unwrap();
    let put = |key: &str| block_on(store.commit(&[Write::Put(key.into(), vec![0; 4 << 20])]));
    assert_eq!([put("a"), put("b"), put("c")], [Ok(()), Ok(()), Err(StoreError::Full)]);
    block_on(store.commit(&[Write::delete_prefix("a")])).unwrap();
    assert_eq!(put("c"), Ok(()));
}
