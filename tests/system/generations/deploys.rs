//! Tabs of two deploys at once.

use super::*;
use crate::harness::{Source, rows_of};
use crate::hub::suspension;

fn events(tab: &Tab) -> Result<Value, Value> {
    tab.call(json!({ "op": "events", "query": { "event": "token.Transfer", "limit": 1 } }))
}

#[test]
fn the_incumbent_answers_a_new_tab_that_declares_the_same() {
    let (stage, _old) = synced(json!({}));
    slow_down(&stage);
    let new = stage.connect(&App::edition(1), json!({}));
    assert_eq!(new.rows(), stage.expected(&App::default()));
    let own = new.list(json!({ "wait": "synced" })).unwrap();
    assert_eq!(rows_of(&own["rows"]), stage.expected(&App::edition(1)));
}

#[test]
fn an_old_tab_that_declares_the_same_follows_the_new_generation() {
    let (stage, old) = synced(json!({}));
    let watch = old.subscribe(json!({ "kind": "watch", "entity": "account" }));
    deploy(&stage, &App::edition(1), json!({}));
    stage.mine_transfers(3);
    stage.assert_exact(&old, &App::edition(1));
    assert_eq!(old.status()["outdated"], false);
    assert_eq!(rows_of(&old.drain(watch).last().unwrap()["rows"]), stage.expected(&App::edition(1)));
}

#[test]
fn a_new_tab_waits_for_promotion_only_for_what_it_declares_differently() {
    let (stage, _old) = synced(json!({}));
    slow_down(&stage);
    let new = stage.connect(&reshaped(1), json!({}));
    let read = new.ask_list(json!({}));
    events(&new).unwrap();
    assert_eq!((new.answer(read), &new.status()["outdated"]), (None, &json!(false)));
    assert_eq!(rows_of(&new.wait(read).unwrap()["rows"]), stage.expected(&reshaped(1)));
}

#[test]
fn an_old_tab_is_refused_only_what_it_declares_differently_until_a_revert() {
    let (stage, old) = synced(json!({}));
    let watch = old.subscribe(json!({ "kind": "watch", "entity": "account" }));
    let new = deploy(&stage, &reshaped(1), json!({}));
    assert_eq!(old.status()["outdated"], true);
    for error in [old.list(json!({})), old.synced(), Err(suspension(&old, watch).unwrap())] {
        assert_eq!(error.unwrap_err()["code"], "OUTDATED");
    }
    events(&old).unwrap();

    old.promote(&old.slot("predecessor")).unwrap();
    assert_eq!((&old.status()["outdated"], &new.status()["outdated"]), (&json!(false), &json!(true)));
    stage.assert_exact(&old, &App::default());
}

#[test]
fn a_contract_that_has_moved_is_never_answered_from_its_other_address() {
    let (stage, old) = synced(json!({}));
    let app = App::on(Source::Moved);
    stage.node.mine(vec![crate::harness::transfer(crate::harness::TOKENS[1], 1, 2, 7)]);
    let new = stage.connect(&app, json!({}));
    assert_eq!(new.rows(), stage.expected(&app));
    for error in [old.list(json!({})), events(&old)] {
        assert_eq!(error.unwrap_err()["code"], "OUTDATED");
    }
}

#[test]
fn a_waiting_read_fails_when_its_successor_halts() {
    let (stage, _old) = synced(json!({}));
    let new = stage.connect(&App { throws_at: Some(200), ..reshaped(1) }, json!({}));
    let error = new.list(json!({})).unwrap_err();
    assert_eq!(error["code"], "HANDLER_FAILED");
    assert_says(&error["message"], "block 200");
}

#[test]
fn a_waiting_read_fails_when_its_successor_is_superseded() {
    let (stage, _old) = synced(json!({}));
    slow_down(&stage);
    let new = stage.connect(&reshaped(1), json!({}));
    let waiting = [new.ask_list(json!({})), new.send(json!({ "op": "synced" }))];
    let _newer = stage.connect(&App::edition(2), json!({}));
    for request in waiting {
        assert_eq!(new.wait(request).unwrap_err()["code"], "SUPERSEDED");
    }
    assert_eq!(new.status()["outdated"], true);
}

#[test]
fn a_read_that_needs_a_manual_promotion_fails_and_names_the_call() {
    let (stage, _old) = synced(manual());
    let new = stage.connect(&reshaped(1), manual());
    let (error, id) = (new.list(json!({})).unwrap_err(), new.slot("successor"));
    assert_eq!(error["code"], "AWAITING_PROMOTION");
    assert_says(&error["message"], id.as_str().unwrap());
    new.promote(&id).unwrap();
    stage.assert_exact(&new, &reshaped(1));
}

#[test]
fn tabs_that_reattach_offer_nothing_in_either_order() {
    let (stage, _old) = synced(json!({}));
    let slots = deploy(&stage, &reshaped(1), json!({})).op("slots");
    for apps in [[App::default(), reshaped(1)], [reshaped(1), App::default()]] {
        stage.crash();
        let tabs = apps.each_ref().map(|app| stage.connect(app, json!({ "reattach": true })));
        stage.runtime.advance(60_000.0);
        for (tab, app) in tabs.iter().zip(apps) {
            assert_eq!((tab.op("slots"), &tab.status()["outdated"]), (slots.clone(), &json!(!app.reshaped)));
        }
    }
}

#[test]
fn a_reattached_tab_goes_on_waiting_for_its_successor() {
    let (stage, _old) = synced(json!({}));
    slow_down(&stage);
    let _new = stage.connect(&reshaped(1), json!({}));
    stage.crash();
    let _old = stage.connect(&App::default(), json!({ "reattach": true }));
    let new = stage.connect(&reshaped(1), json!({ "reattach": true }));
    assert_eq!(new.rows(), stage.expected(&reshaped(1)));
}

#[test]
fn adding_a_processor_does_not_make_it_the_tabs_own() {
    let (stage, tab) = synced(json!({}));
    tab.add(&reshaped(1)).unwrap();
    stage.runtime.advance(5_000.0);
    assert_eq!(tab.list(json!({})).unwrap_err()["code"], "OUTDATED");
}
