//! A new processor catches up beside the one in service.

use super::*;
use crate::harness::{Source, rows_of};

#[test]
fn a_successor_on_the_same_stream_folds_from_storage_with_no_network() {
    let (stage, first) = synced(json!({}));
    drop(first);
    let requests = stage.server.requests.get();
    deploy(&stage, &App::edition(1), json!({ "endpoints": [] }));
    assert_eq!(stage.server.requests.get(), requests);
}

#[test]
fn the_incumbent_folds_and_answers_while_another_stream_is_fetched_beside_its_own() {
    let (stage, old) = synced(json!({ "pollInterval": 100 }));
    slow_down(&stage);
    let app = App::on(Source::Two);
    let new = stage.connect(&app, json!({ "pollInterval": 100 }));
    let streams = ["canonical", "successor"].map(|slot| old.generation(&old.slot(slot))["stream"].clone());
    assert_eq!(fetched(&old), streams);

    stage.mine_transfers(2);
    stage.assert_exact(&old, &App::default());
    stage.runtime.advance(1_000.0);
    let successor = &old.status()["successor"];
    assert_eq!(successor["phase"], "syncing");
    assert!((0.01..0.99).contains(&successor["progress"].as_f64().unwrap()), "{successor}");

    stage.assert_exact(&new, &app);
    assert_eq!(fetched(&old), streams[1..]);
}

#[test]
fn reads_are_answered_at_once_and_whole_throughout_a_catch_up() {
    let (stage, old) = synced(json!({}));
    slow_down(&stage);
    let _new = stage.connect(&App::edition(1), json!({}));
    let mut answers = Vec::new();
    for _ in 0..200 {
        let page = old.answer(old.ask_list(json!({}))).expect("an answer in the same task").unwrap();
        answers.push(rows_of(&page["rows"]));
        stage.runtime.advance(25.0);
    }
    answers.dedup();
    assert_eq!(answers, [0, 1].map(|edition| stage.expected(&App::edition(edition))));
}

#[test]
fn a_newer_deploy_deletes_the_pending_successor_and_keeps_its_stream() {
    let (stage, old) = synced(json!({}));
    slow_down(&stage);
    let _pending = stage.connect(&App::on(Source::Two), json!({}));
    stage.runtime.advance(1_500.0);
    let dropped = old.generation(&old.slot("successor"));
    let _newer = deploy(&stage, &App::edition(1), json!({}));
    assert!(!ids(&old).contains(&dropped["id"]));
    assert_eq!(keys_of(&stage, &dropped["id"]), [""; 0]);
    assert!(!fetched(&old).contains(&dropped["stream"]));

    stage.crash();
    deploy(&stage, &App { edition: 2, ..App::on(Source::Two) }, json!({ "endpoints": [] }));
}

#[test]
fn a_restart_in_mid_catch_up_resumes_both_folds() {
    let (stage, _old) = synced(json!({}));
    slow_down(&stage);
    let app = App::on(Source::Two);
    let _new = stage.connect(&app, json!({}));
    stage.runtime.advance(1_800.0);
    stage.crash();
    stage.mine_transfers(2);

    let old = stage.connect(&App::default(), json!({ "reattach": true }));
    let resumed_at = old.status()["successor"]["indexed"].as_u64().unwrap();
    assert!((50..HISTORY).contains(&resumed_at), "{resumed_at}");
    stage.assert_exact(&old, &App::default());
    // No tab has the successor's code: it runs from its stored bytes.
    stage.runtime.advance(10_000.0);
    stage.assert_exact(&onlooker(&stage), &app);
}

#[test]
fn a_successor_that_throws_leaves_the_incumbent_serving_and_is_not_run_again() {
    let (stage, old) = synced(json!({}));
    let new = stage.connect(&App { throws_at: Some(100), ..App::edition(1) }, json!({}));
    assert_eq!(new.synced().unwrap_err()["code"], "HANDLER_FAILED");
    stage.runtime.advance(5_000.0);
    let status = old.status();
    assert_eq!((&status["phase"], &status["error"]), (&json!("live"), &Value::Null));
    assert_eq!((&status["successor"]["phase"], &status["successor"]["indexed"]), (&json!("halted"), &json!(99)));
    assert_says(&status["successor"]["error"]["message"], "boom");

    let handled = stage.loader.meter.handled.get();
    stage.mine_transfers(3);
    stage.assert_exact(&old, &App::default());
    stage.runtime.advance(60_000.0);
    assert_eq!(stage.loader.meter.handled.get(), handled + 3);
    deploy(&stage, &App::edition(2), json!({}));
}

#[test]
fn a_corrected_deploy_takes_over_from_a_halted_incumbent() {
    let stage = Stage::new(1);
    stage.mine_transfers(50);
    let old = stage.connect(&App { throws_at: Some(20), ..App::default() }, json!({}));
    assert_eq!(old.synced().unwrap_err()["code"], "HANDLER_FAILED");
    deploy(&stage, &App::default(), json!({}));
    assert_eq!(old.status()["phase"], "live");
}

#[test]
fn a_page_with_the_canonical_processor_drops_a_successor_that_a_page_brought() {
    let (stage, old) = synced(json!({}));
    slow_down(&stage);
    let undone = stage.connect(&App::edition(1), json!({}));
    let _again = stage.connect(&App::default(), json!({}));
    assert_eq!((old.slot("successor"), ids(&old).len()), (Value::Null, 1));
    assert_eq!(undone.synced().unwrap_err()["code"], "SUPERSEDED");
}

#[test]
fn a_page_with_the_canonical_processor_keeps_an_added_or_manual_successor() {
    let (stage, old) = synced(json!({}));
    slow_down(&stage);
    let added = old.add(&App::edition(1)).unwrap()["id"].clone();
    assert_eq!(stage.connect(&App::default(), json!({})).slot("successor"), added);

    let brought = stage.connect(&App::edition(2), manual()).slot("successor");
    assert_ne!(brought, added);
    assert_eq!(stage.connect(&App::default(), manual()).slot("successor"), brought);
}
