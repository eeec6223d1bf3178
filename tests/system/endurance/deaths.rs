//! Deaths that the handlers did not cause freeze nothing.

use crate::harness::{App, Stage};
use crate::node::Script;
use serde_json::json;

#[test]
fn deaths_while_a_read_waits_for_the_node_do_not_count_against_the_handlers() {
    let (stage, app) = (Stage::new(1), App { reads: true, ..App::default() });
    stage.mine_transfers(5);
    stage.server.before(|method, _| if method == "eth_call" { Script::Hang } else { Script::Serve });
    for life in 0..8 {
        let _tab = stage.connect(&app, json!({ "recovering": life > 0, "reattach": life > 0 }));
        stage.runtime.advance(8_000.0);
        stage.crash();
    }
    stage.server.before(|_, _| Script::Serve);
    stage.assert_exact(&stage.connect(&app, json!({ "recovering": true, "reattach": true })), &app);
}

#[test]
fn deaths_in_quick_succession_freeze_nothing_even_if_each_lands_in_a_handler() {
    let (stage, app) = (Stage::new(1), App::default());
    stage.mine_transfers(5);
    stage.loader.meter.cost.set(2_000.0);
    for life in 0..8 {
        let _tab = stage.connect(&app, json!({ "recovering": life > 0, "reattach": life > 0 }));
        stage.runtime.advance(1_500.0);
        stage.crash();
    }
    stage.assert_exact(&stage.connect(&app, json!({ "recovering": true, "reattach": true })), &app);
}

#[test]
fn a_handler_that_hangs_after_its_reads_is_still_frozen() {
    let (stage, app) = (Stage::new(1), App { reads: true, hangs_at: Some(4), ..App::default() });
    stage.mine_transfers(5);
    for life in 0..5 {
        let _tab = stage.connect(&app, json!({ "recovering": life > 0, "reattach": life > 0 }));
        stage.runtime.advance(10_000.0);
        stage.crash();
    }
    let tab = stage.connect(&app, json!({ "recovering": true, "reattach": true }));
    assert_eq!(tab.synced().unwrap_err()["code"], "GENERATION_FROZEN");
}
