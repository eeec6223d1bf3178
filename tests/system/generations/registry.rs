//! The durable list of generations.

use super::*;
use crate::harness::Source;

#[test]
fn the_first_generation_is_canonical_under_every_policy() {
    for promotion in ["on-catch-up", "immediate", "manual"] {
        let (stage, tab) = synced(json!({ "promotion": promotion }));
        assert_eq!(tab.op("slots"), json!({ "canonical": ids(&tab)[0], "successor": null, "predecessor": null }));
        assert_eq!(tab.rows(), stage.expected(&App::default()));
    }
}

#[test]
fn generations_and_slots_outlive_the_worker_oldest_first() {
    let (stage, tab) = synced(manual());
    let mut added = vec![tab.slot("canonical")];
    for edition in [5, 2] {
        added.push(tab.add(&App::edition(edition)).unwrap()["id"].clone());
        tab.promote(added.last().unwrap()).unwrap();
    }
    added.push(tab.add(&App::edition(3)).unwrap()["id"].clone());
    stage.crash();
    let tab = stage.connect(&App::edition(2), manual());
    assert_eq!(ids(&tab), added);
    assert_eq!(tab.op("slots"), json!({ "predecessor": added[1], "canonical": added[2], "successor": added[3] }));
}

#[test]
fn adding_a_known_processor_returns_its_generation_and_writes_nothing() {
    let (stage, tab) = synced(manual());
    let second = tab.add(&App::edition(1)).unwrap()["id"].clone();
    drop(tab);
    let tab = stage.connect(&App::default(), json!({ "promotion": "manual", "endpoints": [] }));
    stage.runtime.advance(5_000.0);
    let commits = stage.disk.commits.get();
    assert_eq!(tab.add(&App::edition(1)).unwrap()["id"], second);
    assert_eq!(tab.add(&App::default()).unwrap()["id"], tab.slot("canonical"));
    stage.runtime.advance(1_000.0);
    assert_eq!((ids(&tab).len(), stage.disk.commits.get()), (2, commits));
}

#[test]
fn a_stream_is_never_written_before_its_generation() {
    let mut written = 0;
    for commits in 0..6 {
        let stage = Stage::new(commits);
        stage.mine_transfers(20);
        stage.disk.commits_left.set(commits);
        let _tab = stage.dial(&App::default(), json!({}));
        stage.runtime.advance(2_000.0);
        stage.crash();
        if !stage.disk.keys("stream/").is_empty() {
            written += 1;
            assert_eq!(ids(&onlooker(&stage)).len(), 1);
        }
    }
    assert!((1..6).contains(&written), "the crashes fall on both sides of the first batch");
}

#[test]
fn an_indexer_with_no_generation_waits_and_refuses_reads_until_one_is_added() {
    let stage = Stage::new(1);
    stage.mine_transfers(20);
    let tab = onlooker(&stage);
    assert_eq!((&tab.status()["phase"], &tab.status()["generation"]), (&json!("waiting"), &Value::Null));
    assert_eq!(tab.list(json!({})).unwrap_err()["code"], "NO_GENERATION");
    assert_eq!(tab.call(json!({ "op": "events" })).unwrap_err()["code"], "NO_GENERATION");
    assert_eq!(tab.add(&App::default()).unwrap()["slot"], "canonical");
    stage.assert_exact(&tab, &App::default());
}

#[test]
fn a_list_names_one_canonical_generation_even_while_the_pointer_moves() {
    let (stage, tab) = synced(json!({}));
    deploy(&stage, &App::edition(1), json!({}));
    deploy(&stage, &App::on(Source::From(9)), json!({}));
    stage.disk.latency.set(20.0);
    let all = ids(&tab);
    for delay in 0..40 {
        tab.promote(&all[2]).unwrap();
        tab.send(json!({ "op": "promote", "generation": all[0] }));
        stage.runtime.advance(f64::from(delay) * 4.0);
        let listed = tab.op("generations");
        let canonical = listed.as_array().unwrap().iter().filter(|info| info["slot"] == "canonical");
        assert_eq!(canonical.count(), 1, "{listed}");
    }
}

#[test]
fn folding_is_reported_without_running_any_code() {
    let (stage, first) = synced(json!({}));
    let tab = deploy(&stage, &App::edition(1), json!({}));
    drop(first);
    let loads = stage.loader.loads.get();
    let [old, new] = ["predecessor", "canonical"].map(|slot| tab.generation(&tab.slot(slot)));
    assert_eq!((&old["folding"], &old["indexed"]), (&json!("instantiable"), &json!(HISTORY)));
    assert_eq!((&new["folding"], &new["reason"]), (&json!("held"), &Value::Null));
    assert_eq!(old["stream"], new["stream"]);
    assert_eq!(stage.loader.loads.get(), loads);
}

#[test]
fn a_processor_that_does_not_load_is_not_registered() {
    let (stage, tab) = synced(json!({}));
    stage.loader.broken.borrow_mut().push(App::edition(1));
    assert_eq!(tab.add(&App::edition(1)).unwrap_err()["code"], "MODULE_LOAD_FAILED");
    assert_eq!((ids(&tab).len(), tab.slot("successor")), (1, Value::Null));
}
