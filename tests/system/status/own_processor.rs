//! The status and `synced` speak for the processor that the tab brought.

use super::*;
use crate::harness::{Source, rows_of};
use crate::hub::synced;

#[test]
fn a_new_processor_that_stalls_shows_in_the_status_and_fails_the_reads_that_need_it() {
    let (stage, old) = synced(&App::default(), 20, json!({}));
    let app = App { reads: true, ..reshaped() };
    stage.server.before(|method, _| match method {
        "eth_call" => Script::Refuse(503, json!({ "code": -32000, "message": "unavailable" })),
        _ => Script::Serve,
    });
    let new = stage.connect(&app, json!({}));
    let [watch, _] = watches(&new);
    let rows = new.subscribe(json!({ "kind": "rows", "entity": "account", "query": { "seed": true } }));
    let error = new.list(json!({})).unwrap_err();
    assert_eq!(error["retryable"], true);
    assert_eq!(phase(&new), json!(["stalled", error["code"]]));
    assert_eq!((&new.status()["indexed"], &new.status()["progress"]), (&json!(null), &json!(0.0)));
    assert_eq!(phase(&old), json!(["live", null]));

    serve(&stage);
    stage.assert_exact(&new, &app);
    assert_eq!(told(&new, watch), [error["code"].clone(), json!(true)]);
    assert_eq!(rows_of(&new.drain(rows)[0]["rows"]), stage.expected(&app));
}

#[test]
fn a_read_does_not_wait_for_ever_for_a_new_processor_with_nothing_to_fetch_from() {
    let (stage, _gone) = synced(&App::default(), 20, json!({}));
    stage.crash();
    let new = stage.connect(&App { source: Source::From(3), ..reshaped() }, json!({ "endpoints": [] }));
    assert_eq!(new.list(json!({})).unwrap_err()["code"], "NO_ENDPOINT");
    assert_eq!(phase(&new), json!(["waiting", null]));
}

#[test]
fn a_read_waits_out_a_short_stall_of_the_new_processor() {
    let (stage, _old) = synced(&App::default(), 20, json!({}));
    let app = App { source: Source::From(3), ..reshaped() };
    set_down(&stage, true);
    let new = stage.connect(&app, json!({}));
    let read = new.ask_list(json!({}));
    assert!(stage.runtime.run_until(60_000.0, || new.status()["phase"] == "stalled"));
    set_down(&stage, false);
    assert_eq!(rows_of(&new.wait(read).unwrap()["rows"]), stage.expected(&app));
}

#[test]
fn rows_of_the_old_processor_are_not_caught_up_for_the_tab_of_a_new_one() {
    let (stage, old) = synced(&App::default(), 300, json!({}));
    stage.loader.meter.cost.set(10.0);
    let new = stage.connect(&App::edition(1), json!({}));
    let watches = watches(&new);
    assert_eq!((phase(&new), caught_up(&new)), (json!(["syncing", null]), json!(false)));
    assert_eq!((phase(&old), caught_up(&old)), (json!(["live", null]), json!(true)));
    new.synced().unwrap();
    stage.runtime.advance(1_000.0);
    assert_eq!(watches.map(|watch| told(&new, watch)), [[false, true]; 2]);
}

#[test]
fn a_new_processor_that_halts_is_halted_for_its_own_tab_alone() {
    let (stage, old) = synced(&App::default(), 20, json!({}));
    let new = stage.connect(&App { throws_at: Some(10), ..App::default() }, json!({}));
    assert_eq!(new.synced().unwrap_err()["code"], "HANDLER_FAILED");
    assert_eq!((phase(&new), caught_up(&new)), (json!(["halted", "HANDLER_FAILED"]), json!(false)));
    assert_eq!((phase(&old), caught_up(&old)), (json!(["live", null]), json!(true)));
}

#[test]
fn the_halt_of_old_code_is_not_that_of_the_tab_that_brings_the_cure() {
    let stage = Stage::new(1);
    stage.mine_transfers(300);
    let old = stage.connect(&App { throws_at: Some(10), ..App::default() }, json!({}));
    old.synced().unwrap_err();
    stage.runtime.advance(10_000.0);
    stage.loader.meter.cost.set(10.0);
    let new = stage.connect(&App::default(), json!({}));
    assert_eq!(phase(&new), json!(["syncing", null]));
    let feed = new.subscribe(json!({ "kind": "events" }));
    stage.mine_transfers(1);
    new.synced().unwrap();
    assert_eq!(crate::hub::event_blocks(&new.drain(feed)), [301]);
}

#[test]
fn a_successor_is_not_shown_as_halted_while_a_later_deploy_replaces_it() {
    let manual = json!({ "promotion": "manual" });
    let (stage, _old) = synced(&App::default(), 20, manual.clone());
    let replaced = stage.connect(&App::edition(1), manual.clone());
    replaced.synced().unwrap();
    let successor = replaced.status()["successor"]["id"].clone();

    // Its fold is closed before its deletion is committed, which takes long on this disk.
    stage.disk.latency.set(1_000.0);
    let _newest = stage.dial(&App::edition(2), manual);
    let mut saw_it_closed = false;
    for _ in 0..2_000 {
        let status = replaced.status();
        if status["successor"]["id"] != successor {
            break;
        }
        assert!(status["phase"] != "halted" && status["successor"]["phase"] != "halted", "{status}");
        saw_it_closed |= status["successor"]["indexed"].is_null();
        stage.runtime.advance(10.0);
    }
    assert!(saw_it_closed);
    assert_eq!(phase(&replaced), json!(["live", null]));
}

/// A tab whose handlers have thrown at block 8, in a chain where that block has since lost its transfer.
fn orphan_the_failing_block(app: &App, options: Value) -> (Stage, Tab) {
    let (stage, tab) = synced(app, 7, options);
    stage.mine_transfers(1);
    assert_eq!(tab.synced().unwrap_err()["code"], "HANDLER_FAILED");
    stage.runtime.advance(5_000.0);
    stage.node.reorg(1);
    stage.node.mine_empty(3);
    (stage, tab)
}

#[test]
fn synced_goes_on_past_a_halt_at_a_block_that_has_been_orphaned() {
    let app = App { throws_at: Some(8), ..App::default() };
    for block in [json!(null), json!(10)] {
        let (stage, tab) = orphan_the_failing_block(&app, json!({ "pollInterval": 60_000 }));
        tab.call(json!({ "op": "synced", "block": block })).unwrap();
        assert_eq!(tab.rows(), stage.expected(&app));
    }
}

#[test]
fn a_returning_visitor_never_hears_of_a_halt_at_an_orphaned_block() {
    let app = App { throws_at: Some(8), ..App::default() };
    let (stage, _gone) = orphan_the_failing_block(&app, json!({}));
    stage.crash();
    stage.server.profile.borrow_mut().latency_ms = 500.0;
    let tab = stage.connect(&app, json!({}));
    let status = tab.subscribe(json!({ "kind": "status" }));
    stage.assert_exact(&tab, &app);
    assert!(tab.take(status).iter().all(|status| status["error"].is_null()));
}

#[test]
fn a_halt_in_history_is_told_without_waiting_for_the_rest_of_it() {
    let stage = Stage::new(1);
    stage.server.profile.borrow_mut().max_blocks = 10;
    stage.mine_transfers(5_000);
    let tab = stage.connect(&App { throws_at: Some(8), ..App::default() }, json!({}));
    assert_eq!(tab.synced().unwrap_err()["code"], "HANDLER_FAILED");
    assert!(tab.op("inspect")["streams"][0]["toBlock"].as_u64().unwrap() < 4_000);
}
