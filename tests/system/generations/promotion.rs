//! Moving the canonical pointer, forwards and back.

use super::*;
use crate::harness::Source;

#[test]
fn on_catch_up_repoints_once_with_a_new_token_and_the_successor_is_silent_until_then() {
    let (stage, old) = synced(json!({}));
    let (moved, token) = (old.subscribe(json!({ "kind": "moved" })), old.op("coherence"));
    slow_down(&stage);
    let new = deploy(&stage, &App::edition(1), json!({}));
    let repointed =
        json!({ "kind": "repointed", "generation": new.slot("canonical"), "coherence": old.op("coherence") });
    assert_eq!(old.drain(moved), [repointed]);
    assert_ne!(old.op("coherence"), token);
}

#[test]
fn immediate_promotes_before_the_catch_up_and_reads_say_so() {
    let (stage, old) = synced(json!({}));
    let first = old.slot("canonical");
    slow_down(&stage);
    let new = stage.connect(&App::edition(1), json!({ "promotion": "immediate" }));
    assert_eq!((new.slot("predecessor"), new.slot("successor")), (first, Value::Null));
    assert_eq!(new.list(json!({})).unwrap()["caughtUp"], false);
    stage.assert_exact(&new, &App::edition(1));
}

#[test]
fn manual_keeps_a_successor_level_until_it_is_promoted() {
    let (stage, old) = synced(manual());
    let new = stage.connect(&App::edition(1), manual());
    stage.mine_transfers(5);
    new.synced().unwrap();
    stage.runtime.advance(60_000.0);
    assert_eq!(new.status()["successor"]["indexed"], HISTORY + 5);
    stage.assert_exact(&old, &App::default());
    old.promote(&old.slot("successor")).unwrap();
    assert_eq!(old.rows(), stage.expected(&App::edition(1)));
}

#[test]
fn each_policy_treats_a_generation_that_comes_at_open_the_same() {
    for (promotion, at_once, in_the_end) in [("on-catch-up", 0, 1), ("immediate", 1, 1), ("manual", 0, 0)] {
        let (stage, _old) = synced(json!({}));
        stage.crash();
        slow_down(&stage);
        let new = stage.connect(&App::edition(1), json!({ "promotion": promotion }));
        assert_eq!(new.slot("canonical"), ids(&new)[at_once], "{promotion}");
        stage.runtime.advance(60_000.0);
        assert_eq!(new.slot("canonical"), ids(&new)[in_the_end], "{promotion}");
    }
}

#[test]
fn promote_goes_back_and_forwards_under_every_policy_in_one_write_and_folds_nothing_again() {
    for promotion in ["on-catch-up", "immediate", "manual"] {
        let (stage, old) = synced(json!({}));
        drop((old, deploy(&stage, &App::edition(1), json!({}))));
        let tab = stage.connect(&App::edition(1), json!({ "promotion": promotion, "endpoints": [] }));
        let (moved, all) = (tab.subscribe(json!({ "kind": "moved" })), ids(&tab));
        stage.runtime.advance(5_000.0);
        for edition in [0, 1, 0] {
            let before = (stage.disk.commits.get() + 1, stage.loader.meter.handled.get());
            tab.promote(&all[edition]).unwrap();
            assert_eq!(tab.rows(), stage.expected(&App::edition(edition as i64)));
            stage.runtime.advance(60_000.0);
            assert_eq!((stage.disk.commits.get(), stage.loader.meter.handled.get()), before);
            assert_eq!(
                (tab.slot("canonical"), tab.slot("predecessor")),
                (all[edition].clone(), all[1 - edition].clone())
            );
            let repointed =
                json!({ "kind": "repointed", "generation": all[edition], "coherence": tab.op("coherence") });
            assert_eq!(tab.drain(moved), [repointed]);
        }
    }
}

#[test]
fn a_revert_holds_when_the_rejected_page_loads_again_even_after_its_generation_is_gone() {
    for promotion in ["on-catch-up", "immediate"] {
        let options = json!({ "promotion": promotion });
        let (stage, old) = synced(options.clone());
        let bad = deploy(&stage, &App::edition(1), options.clone()).slot("canonical");
        old.promote(&old.slot("predecessor")).unwrap();
        stage.crash();
        let again = stage.connect(&App::edition(1), options.clone());
        stage.runtime.advance(60_000.0);
        stage.assert_exact(&again, &App::default());

        let fixed = deploy(&stage, &App::edition(2), options.clone());
        assert_eq!(fixed.op("reclaim")["generations"], json!([bad]));
        let again = stage.connect(&App::edition(1), options);
        stage.runtime.advance(60_000.0);
        stage.assert_exact(&again, &App::edition(2));
    }
}

#[test]
fn adding_a_rejected_processor_lifts_the_rejection() {
    let (stage, old) = synced(json!({}));
    deploy(&stage, &App::edition(1), json!({}));
    old.promote(&old.slot("predecessor")).unwrap();
    old.add(&App::edition(1)).unwrap();
    stage.runtime.advance(5_000.0);
    stage.assert_exact(&old, &App::edition(1));
}

#[test]
fn a_rolled_back_deploy_takes_over_again_from_its_stored_state() {
    let (stage, old) = synced(json!({}));
    for edition in [1, 2] {
        deploy(&stage, &App::edition(edition), json!({}));
    }
    let (all, handled) = (ids(&old), stage.loader.meter.handled.get());
    // The predecessor, one in no slot, and then forwards again.
    for edition in [1, 0, 2] {
        assert_eq!(deploy(&stage, &App::edition(edition as i64), json!({})).slot("canonical"), all[edition]);
    }
    assert_eq!(stage.loader.meter.handled.get(), handled);
}

#[test]
fn a_target_is_built_from_its_stored_bytes_and_goes_on_folding() {
    let (stage, _old) = synced(json!({}));
    deploy(&stage, &App::edition(1), json!({}));
    stage.crash();
    stage.mine_transfers(10);
    let tab = onlooker(&stage);
    tab.promote(&tab.slot("predecessor")).unwrap();
    stage.mine_transfers(10);
    stage.assert_exact(&tab, &App::default());
}

#[test]
fn a_target_that_does_not_build_is_refused_and_nothing_moves() {
    let (stage, old) = synced(json!({}));
    let app = App::on(Source::Two);
    let tab = deploy(&stage, &app, json!({}));
    drop(old);
    stage.loader.broken.borrow_mut().push(App::default());
    let before = (tab.op("slots"), tab.op("coherence"), fetched(&tab));
    let target = tab.slot("predecessor");
    assert_eq!(tab.promote(&target).unwrap_err()["code"], "MODULE_LOAD_FAILED");
    assert_eq!((tab.op("slots"), tab.op("coherence"), fetched(&tab)), before);
    assert_eq!(tab.generation(&target)["folding"], "frozen");
    stage.mine_transfers(1);
    stage.assert_exact(&tab, &app);

    stage.loader.broken.take();
    tab.promote(&target).unwrap();
    assert_eq!(tab.generation(&target)["folding"], "held");
}

#[test]
fn a_target_takes_back_the_reorg_that_it_missed_before_it_answers() {
    for (source, depth) in [(Source::One, 3), (Source::One, 200), (Source::Two, 3), (Source::Two, 200)] {
        let (stage, old) = synced(json!({}));
        let app = App { edition: 1, ..App::on(source) };
        let new = deploy(&stage, &app, json!({}));
        stage.node.reorg(depth);
        stage.mine_transfers(depth + 1);
        stage.assert_exact(&new, &app);

        slow_down(&stage);
        old.promote(&old.slot("predecessor")).unwrap();
        let page = old.list(json!({})).unwrap();
        let folded = stage.node.blocks(0, page["block"].as_u64().unwrap_or(0));
        assert_eq!(crate::harness::rows_of(&page["rows"]), App::default().fold(&folded), "{source:?}, depth {depth}");
        stage.assert_exact(&old, &App::default());
    }
}

#[test]
fn a_target_whose_stream_cannot_be_fetched_is_accepted_and_reported_frozen() {
    let (stage, _old) = synced(json!({}));
    let app = App::on(Source::Two);
    deploy(&stage, &app, json!({}));
    stage.crash();
    let tab = stage.connect(&app, json!({ "endpoints": [] }));
    let target = tab.slot("predecessor");
    tab.promote(&target).unwrap();
    assert_eq!(tab.rows(), stage.expected(&App::default()));
    assert_eq!(tab.generation(&target)["folding"], "frozen");
    assert_says(&tab.generation(&target)["reason"], "`rpc`");

    let online = onlooker(&stage);
    online.synced().unwrap();
    assert_eq!(tab.generation(&target)["folding"], "held");
}

#[test]
fn a_revert_does_not_wait_long_for_a_node_that_is_down() {
    let (stage, old) = synced(json!({}));
    deploy(&stage, &App::on(Source::Two), json!({}));
    stage.server.profile.borrow_mut().is_down = true;
    let asked = old.send(json!({ "op": "promote", "generation": old.slot("predecessor") }));
    stage.runtime.advance(4_000.0);
    assert_eq!(old.answer(asked), Some(Ok(Value::Null)));
    assert_eq!(old.rows(), stage.expected(&App::default()));
}

#[test]
fn an_unknown_id_is_refused_and_the_canonical_one_changes_nothing() {
    let (_stage, tab) = synced(json!({}));
    let before = (tab.op("slots"), tab.op("coherence"));
    for id in ["", "__proto__", "0123456789abcdef01234567"] {
        assert_eq!(tab.promote(&json!(id)).unwrap_err()["code"], "UNKNOWN_GENERATION");
    }
    tab.promote(&tab.slot("canonical")).unwrap();
    assert_eq!((tab.op("slots"), tab.op("coherence")), before);
}

#[test]
fn the_fold_left_behind_stops_and_its_stream_is_no_longer_asked_for() {
    let (stage, old) = synced(json!({}));
    let app = App::on(Source::Moved);
    let new = deploy(&stage, &app, json!({}));
    stage.server.before(|method, params| {
        assert!(method != "eth_getLogs" || !params.to_string().contains("a1a1a1a1"), "{params}");
        crate::node::Script::Serve
    });
    stage.mine_transfers(10);
    stage.assert_exact(&new, &app);
    stage.runtime.advance(60_000.0);
    assert_eq!(old.generation(&old.slot("predecessor"))["indexed"], HISTORY);
}
