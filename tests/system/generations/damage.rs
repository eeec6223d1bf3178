//! Generations whose records are damaged, or whose code no longer builds.

use super::*;

fn damage(stage: &Stage, containing: &str) {
    let keys = stage.disk.keys(containing);
    assert!(!keys.is_empty(), "nothing is stored under {containing}");
    keys.iter().for_each(|key| stage.disk.damage(key));
}

fn record(id: &Value, name: &str) -> String {
    format!("generation/{}/{name}", id.as_str().unwrap())
}

#[test]
fn one_damaged_copy_of_the_registry_costs_nothing() {
    for copy in ["registry/a", "registry/b"] {
        let (stage, _old) = synced(json!({}));
        let slots = deploy(&stage, &App::edition(1), json!({})).op("slots");
        stage.crash();
        damage(&stage, copy);
        assert_eq!(onlooker(&stage).op("slots"), slots);
    }
}

#[test]
fn with_the_registry_lost_the_next_page_folds_its_stored_stream_again() {
    let (stage, old) = synced(json!({}));
    let first = old.slot("canonical");
    deploy(&stage, &App::edition(1), json!({}));
    stage.crash();
    damage(&stage, "registry/");
    let tab = deploy(&stage, &App::edition(1), json!({ "endpoints": [], "reattach": true }));
    assert_eq!((ids(&tab).len(), keys_of(&stage, &first).len()), (1, 0));
}

#[test]
fn a_canonical_generation_whose_code_cannot_be_built_serves_its_state_frozen() {
    for is_damaged in [false, true] {
        let (stage, old) = synced(json!({}));
        let (id, rows) = (old.slot("canonical"), old.rows());
        stage.crash();
        match is_damaged {
            true => damage(&stage, &record(&id, "code")),
            false => stage.loader.broken.borrow_mut().push(App::default()),
        }
        stage.mine_transfers(5);
        let tab = onlooker(&stage);
        assert!(tab.synced().is_err());
        assert_eq!((tab.rows(), &tab.status()["phase"]), (rows, &json!("halted")));
        assert_eq!(tab.generation(&id)["folding"], "frozen");
        assert_says(&tab.generation(&id)["reason"], if is_damaged { "damaged" } else { "gone" });

        // A page that has the code thaws it, and stores it again.
        stage.loader.broken.take();
        deploy(&stage, &App::default(), json!({}));
        stage.crash();
        stage.mine_transfers(5);
        stage.assert_exact(&onlooker(&stage), &App::default());
    }
}

#[test]
fn a_damaged_definition_is_had_from_the_code() {
    let (stage, old) = synced(json!({}));
    let id = old.slot("canonical");
    stage.crash();
    damage(&stage, &record(&id, "definition"));
    stage.mine_transfers(5);
    stage.assert_exact(&onlooker(&stage), &App::default());
}

#[test]
fn a_pointer_that_names_nothing_refuses_reads_rather_than_answer_from_another_generation() {
    let (stage, _old) = synced(json!({}));
    let id = deploy(&stage, &App::edition(1), json!({})).slot("canonical");
    stage.crash();
    damage(&stage, &record(&id, ""));
    let tab = onlooker(&stage);
    for error in [tab.list(json!({})), tab.synced()] {
        assert_eq!(error.unwrap_err()["code"], "NO_GENERATION");
    }
    assert_eq!(tab.status()["phase"], "halted");
    assert_says(&tab.status()["error"]["message"], "damaged");

    tab.promote(&tab.slot("predecessor")).unwrap();
    stage.assert_exact(&tab, &App::default());
}

#[test]
fn any_page_restores_service_when_the_pointer_names_nothing() {
    for edition in [0, 1] {
        let (stage, _old) = synced(json!({}));
        stage.crash();
        damage(&stage, "generation/");
        let watching = onlooker(&stage);
        deploy(&stage, &App::edition(edition), json!({}));
        stage.assert_exact(&watching, &App::edition(edition));
    }
}

#[test]
fn a_predecessor_with_damaged_code_is_frozen_and_cannot_be_promoted() {
    let (stage, _old) = synced(json!({}));
    let tab = deploy(&stage, &App::edition(1), json!({}));
    let id = tab.slot("predecessor");
    damage(&stage, &record(&id, "code"));
    assert_eq!(tab.generation(&id)["folding"], "frozen");
    assert_eq!(tab.promote(&id).unwrap_err()["code"], "GENERATION_FROZEN");
    stage.assert_exact(&tab, &App::edition(1));
}

#[test]
fn a_predecessor_with_damaged_state_is_folded_again() {
    let (stage, old) = synced(json!({}));
    deploy(&stage, &App::edition(1), json!({}));
    let id = old.slot("predecessor");
    damage(&stage, &format!("fold/{}/state/", id.as_str().unwrap()));
    old.promote(&id).unwrap();
    stage.assert_exact(&old, &App::default());
}

#[test]
fn a_successor_whose_records_are_lost_is_reported_and_never_promoted() {
    let (stage, old) = synced(manual());
    let id = old.add(&App::edition(1)).unwrap()["id"].clone();
    stage.crash();
    damage(&stage, &record(&id, ""));
    let tab = onlooker(&stage);
    stage.runtime.advance(60_000.0);
    assert_eq!(tab.status()["successor"]["error"]["code"], "GENERATION_FROZEN");
    stage.assert_exact(&tab, &App::default());
}
