//! The quota is used up.

use super::*;
use crate::harness::Source;

fn fill(stage: &Stage) {
    stage.runtime.advance(5_000.0);
    stage.disk.quota.set(stage.disk.bytes() - 1);
}

/// The first generation, and the stream that only it was on, are in no slot.
fn with_something_to_reclaim(options: Value) -> (Stage, Tab, App) {
    let (stage, tab) = synced(options.clone());
    let apps = [0, 1].map(|edition| App { edition, ..App::on(Source::From(1)) });
    apps.iter().for_each(|app| drop(deploy(&stage, app, options.clone())));
    fill(&stage);
    (stage, tab, apps[1].clone())
}

#[test]
fn what_no_slot_names_is_reclaimed_and_indexing_goes_on() {
    let (stage, tab, app) = with_something_to_reclaim(json!({}));
    let slotted = ids(&tab)[1..].to_vec();
    stage.mine_transfers(5);
    stage.assert_exact(&tab, &app);
    assert_eq!(ids(&tab), slotted);
}

#[test]
fn a_deploy_reclaims_the_room_that_it_needs() {
    let (stage, _tab, app) = with_something_to_reclaim(json!({}));
    deploy(&stage, &App { edition: 2, ..app }, json!({}));
}

#[test]
fn under_manual_reclaim_it_stalls_until_the_app_reclaims() {
    let (stage, tab, app) = with_something_to_reclaim(json!({ "reclaim": "manual" }));
    stage.mine_transfers(5);
    stage.runtime.advance(60_000.0);
    assert_eq!((&tab.status()["error"]["code"], ids(&tab).len()), (&json!("STORAGE_FULL"), 3));
    tab.op("reclaim");
    stage.assert_exact(&tab, &app);
}

#[test]
fn with_nothing_to_reclaim_it_stalls_goes_on_serving_and_resumes_by_itself() {
    let (stage, _old) = synced(json!({}));
    let tab = deploy(&stage, &App::edition(1), json!({}));
    let (rows, slots) = (tab.rows(), tab.op("slots"));
    fill(&stage);
    stage.mine_transfers(5);
    stage.runtime.advance(60_000.0);
    let status = tab.status();
    assert_eq!((&status["phase"], &status["error"]["code"]), (&json!("stalled"), &json!("STORAGE_FULL")));
    assert_eq!((tab.rows(), tab.op("slots")), (rows, slots));

    stage.disk.quota.set(usize::MAX);
    stage.runtime.advance(60_000.0);
    assert_eq!((tab.rows(), &tab.status()["phase"]), (stage.expected(&App::edition(1)), &json!("live")));
}

#[test]
fn a_change_that_cannot_be_stored_is_refused_and_moves_nothing() {
    let (stage, _old) = synced(json!({}));
    let tab = deploy(&stage, &App::edition(1), json!({}));
    fill(&stage);
    let before = (tab.op("slots"), tab.op("coherence"), ids(&tab), fetched(&tab));
    for refused in [tab.add(&App::on(Source::Two)), tab.promote(&tab.slot("predecessor"))] {
        let error = refused.unwrap_err();
        assert_eq!((&error["code"], &error["retryable"]), (&json!("STORAGE_FULL"), &json!(true)));
    }
    assert_eq!((tab.op("slots"), tab.op("coherence"), ids(&tab), fetched(&tab)), before);
    assert_eq!(tab.rows(), stage.expected(&App::edition(1)));
}

#[test]
fn a_promotion_that_cannot_be_stored_shows_in_status_and_is_made_later() {
    let (stage, old) = synced(json!({}));
    slow_down(&stage);
    let new = stage.connect(&App::edition(1), json!({}));
    stage.disk.quota.set(0);
    stage.runtime.advance(30_000.0);
    assert_eq!(new.status()["successor"]["error"]["code"], "STORAGE_FULL");
    assert_eq!(old.rows(), stage.expected(&App::default()));
    stage.disk.quota.set(usize::MAX);
    stage.assert_exact(&new, &App::edition(1));
}
