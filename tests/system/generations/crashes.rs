//! Handlers that hang or kill the worker.

use super::*;

fn hanging(block: u64) -> App {
    App { hangs_at: Some(block), ..App::edition(1) }
}

/// As tabs do: replaces the worker each time that it hangs. Gives the last tab, and how many workers were lost.
fn recover(stage: &Stage, app: &App, mut tab: Tab) -> (Tab, usize) {
    for deaths in 0..10 {
        if !stage.runtime.run_until(20_000.0, || stage.loader.meter.hung.get()) {
            return (tab, deaths);
        }
        stage.crash();
        stage.loader.meter.hung.set(false);
        tab = stage.dial(app, json!({ "reattach": true, "recovering": true }));
    }
    panic!("the worker dies for ever");
}

#[test]
fn a_generation_that_keeps_killing_the_worker_is_frozen_and_a_fixed_deploy_takes_over() {
    let (stage, app) = (Stage::new(1), hanging(51));
    stage.mine_transfers(50);
    let tab = deploy(&stage, &app, json!({}));
    let rows = tab.rows();
    stage.mine_transfers(5);
    let (tab, deaths) = recover(&stage, &app, tab);
    assert_eq!(deaths, 4, "one that no one was looking for, and three that were counted");

    let status = tab.status();
    assert_eq!((&status["phase"], &status["error"]["code"]), (&json!("halted"), &json!("GENERATION_FROZEN")));
    assert_says(&status["error"]["message"], "block 51");
    assert_eq!((tab.rows(), &tab.generation(&status["generation"])["folding"]), (rows, &json!("frozen")));
    deploy(&stage, &App::edition(2), json!({}));
}

#[test]
fn a_frozen_generation_gets_one_more_try_from_a_page_load_and_none_from_a_restart() {
    let (stage, app) = (Stage::new(1), hanging(10));
    stage.mine_transfers(20);
    recover(&stage, &app, stage.dial(&app, json!({})));
    for (reattach, deaths) in [(true, 0), (false, 1)] {
        stage.crash();
        let (tab, lost) = recover(&stage, &app, stage.dial(&app, json!({ "reattach": reattach })));
        assert_eq!((lost, &tab.status()["error"]["code"]), (deaths, &json!("GENERATION_FROZEN")));
    }
}

#[test]
fn a_successor_that_kills_the_worker_is_frozen_and_the_busy_incumbent_is_not() {
    for seed in 0..12 {
        let stage = Stage::new(seed);
        stage.mine_transfers(HISTORY);
        slow_down(&stage);
        let old = stage.connect(&App::default(), json!({}));
        stage.runtime.advance(500.0);
        old.send(json!({ "op": "addGeneration", "processor": hanging(1).processor(), "own": false }));
        let (old, _) = recover(&stage, &App::default(), old);
        assert_eq!(old.status()["successor"]["error"]["code"], "GENERATION_FROZEN");
        stage.assert_exact(&old, &App::default());
    }
}

#[test]
fn deaths_at_different_blocks_freeze_nothing() {
    let stage = Stage::new(1);
    stage.mine_transfers(HISTORY);
    slow_down(&stage);
    for _ in 0..8 {
        let _tab = stage.connect(&App::default(), json!({ "reattach": true, "recovering": true }));
        stage.runtime.advance(330.0);
        stage.crash();
    }
    deploy(&stage, &App::default(), json!({ "reattach": true, "recovering": true }));
    assert_eq!(stage.disk.keys("attempt"), [""; 0]);
}

#[test]
fn after_a_death_a_handler_that_waits_for_a_node_does_not_hold_up_other_folds() {
    let (stage, old) = synced(manual());
    stage.server.before(|method, _| match method {
        "eth_call" => crate::node::Script::Refuse(503, json!({ "code": -32000, "message": "busy" })),
        _ => crate::node::Script::Serve,
    });
    old.add(&App { reads: true, ..App::default() }).unwrap();
    stage.crash();
    stage.mine_transfers(5);
    deploy(&stage, &App::default(), json!({ "reattach": true, "recovering": true }));
}
