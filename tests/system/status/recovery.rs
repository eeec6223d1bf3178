//! A watch that was told of an error resumes when the cause is gone.

use super::*;
use crate::harness::{Source, rows_of};
use crate::hub::synced;

#[test]
fn watches_resume_when_a_deploy_is_rolled_back() {
    let app = App::default();
    let (stage, old) = synced(&app, 5, json!({}));
    let watches = watches(&old);
    stage.runtime.advance(100.0);
    stage.connect(&App::on(Source::Moved), json!({})).synced().unwrap();
    stage.runtime.advance(10_000.0);
    assert_eq!(phase(&old), json!(["halted", "OUTDATED"]));

    stage.connect(&app, json!({})).synced().unwrap();
    stage.runtime.advance(10_000.0);
    for watch in watches {
        let told = told(&old, watch);
        assert_eq!((&told[..2], told.last()), (&[json!(true), json!("OUTDATED")][..], Some(&json!(true))));
    }
    assert_eq!(phase(&old), json!(["live", null]));
    stage.mine_transfers(2);
    old.synced().unwrap();
    assert_eq!(rows_of(&old.drain(watches[0]).last().unwrap()["rows"]), stage.expected(&app));
}

#[test]
fn a_watch_resumes_when_its_tab_reloads_the_processor_that_another_tab_had_first() {
    let (stage, slow) = synced(&App::default(), 5, json!({}));
    let [watch, _] = watches(&slow);
    let reload = json!({ "op": "addGeneration", "processor": reshaped().processor(), "own": true });
    let quick = stage.connect(&App::default(), json!({}));
    quick.call(reload.clone()).unwrap();
    quick.synced().unwrap();
    slow.call(reload).unwrap();
    assert_eq!(rows_of(&slow.drain(watch).last().unwrap()["rows"]), stage.expected(&reshaped()));
    assert_eq!(told(&slow, watch), [json!(true), json!("OUTDATED"), json!(true)]);
}

#[test]
fn a_watch_that_was_refused_from_the_start_answers_after_a_manual_promotion() {
    let manual = json!({ "promotion": "manual" });
    let (stage, _old) = synced(&App::default(), 5, manual.clone());
    let new = stage.connect(&reshaped(), manual);
    let [watch, _] = watches(&new);
    new.synced().unwrap();
    new.promote(&new.slot("successor")).unwrap();
    assert_eq!(told(&new, watch), [json!("AWAITING_PROMOTION"), json!(true)]);
}

#[test]
fn watches_answer_once_there_is_a_generation() {
    let stage = Stage::new(1);
    let tab = stage.connect(&App::default(), json!({ "processor": null, "chainId": 1 }));
    let watches = watches(&tab);
    stage.runtime.advance(1_000.0);
    tab.add(&App::default()).unwrap();
    stage.runtime.advance(10_000.0);
    assert_eq!(
        watches.map(|watch| told(&tab, watch)),
        [(); 2].map(|()| [json!("NO_GENERATION"), json!(false), json!(true)])
    );
}
