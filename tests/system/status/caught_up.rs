//! `caughtUp` is true only while the head is being followed.

use super::*;
use crate::hub::synced;

const HOUR: f64 = 3_600_000.0;

#[test]
fn reads_and_watches_are_not_caught_up_during_a_halt_or_a_stall() {
    type Cause = fn(&Stage);
    let causes: [(Cause, Value); 3] = [
        (revoke_key, json!(["halted", "RPC_UNAUTHORIZED"])),
        (|stage| set_down(stage, true), json!(["stalled", "RPC_UNREACHABLE"])),
        (|stage| stage.server.profile.borrow_mut().disabled.push("eth_getLogs"), json!(["halted", "RPC_UNSUPPORTED"])),
    ];
    for (begin, expected) in causes {
        let (stage, tab) = synced(&App::default(), 5, json!({}));
        let watches = watches(&tab);
        stage.runtime.advance(100.0);
        begin(&stage);
        stage.node.mine_empty(1);
        stage.runtime.advance(20_000.0);
        assert_eq!((phase(&tab), caught_up(&tab)), (expected, json!(false)));
        assert_eq!(tab.op("events")["caughtUp"], false);
        assert_eq!(watches.map(|watch| told(&tab, watch)), [[true, false]; 2]);

        serve(&stage);
        stage.server.profile.borrow_mut().disabled.clear();
        stage.runtime.advance(HOUR);
        assert_eq!((phase(&tab), caught_up(&tab)), (json!(["live", null]), json!(true)));
        assert_eq!(watches.map(|watch| told(&tab, watch)), [[true, false, true]; 2]);
    }
}

#[test]
fn a_node_that_has_gone_silent_is_not_believed_for_long() {
    let (stage, tab) = synced(&App::default(), 5, json!({}));
    let [watch, _] = watches(&tab);
    stage.server.before(|_, _| Script::Hang);
    stage.runtime.advance(40_000.0);
    assert_eq!(told(&tab, watch), [true, false]);
    assert_ne!(tab.status()["phase"], "live");
}

#[test]
fn nothing_is_caught_up_after_a_sleep_until_the_missed_blocks_are_folded() {
    let (stage, tab) = synced(&App::default(), 5, json!({ "pollInterval": 600_000 }));
    stage.runtime.advance(1_000.0);
    stage.runtime.move_wall_clock(HOUR);
    stage.mine_transfers(100);
    assert_eq!((phase(&tab), caught_up(&tab)), (json!(["syncing", null]), json!(false)));
    assert!(stage.runtime.run_until(10_000.0, || tab.status()["phase"] == "live"));
    assert_eq!(tab.op("inspect")["streams"][0]["toBlock"], 105);
}

#[test]
fn a_clock_that_is_set_back_and_a_slow_poll_change_nothing() {
    for options in [json!({}), json!({ "pollInterval": 600_000 })] {
        let (stage, tab) = synced(&App::default(), 5, options);
        let [watch, _] = watches(&tab);
        stage.runtime.move_wall_clock(-HOUR);
        stage.runtime.advance(2.0 * HOUR);
        assert_eq!(told(&tab, watch), [true]);
    }
}

#[test]
fn a_head_from_before_a_time_with_no_endpoint_does_not_count() {
    let app = App::default();
    let (stage, tab) = synced(&app, 5, json!({}));
    let _keeps_it_open = stage.connect(&app, json!({ "endpoints": [] }));
    drop(tab);
    stage.runtime.advance(HOUR);
    stage.mine_transfers(5);
    let tab = stage.connect(&app, json!({}));
    assert_eq!((phase(&tab), caught_up(&tab)), (json!(["syncing", null]), json!(false)));
}

#[test]
fn a_read_that_waits_out_a_stall_is_caught_up() {
    let (stage, tab) = synced(&App::default(), 5, json!({}));
    set_down(&stage, true);
    stage.runtime.advance(60_000.0);
    let read = tab.ask_list(json!({ "wait": "synced" }));
    set_down(&stage, false);
    assert_eq!(tab.wait(read).unwrap()["caughtUp"], true);
    assert_eq!(phase(&tab), json!(["live", null]));
}
