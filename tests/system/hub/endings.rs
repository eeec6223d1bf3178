//! How subscriptions fail, and what they leave behind.

use super::{event_blocks, events, failure, follow, rebuild, rows, rows_at, synced, watch};
use crate::harness::{App, Source};
use serde_json::json;

#[test]
fn a_halted_fold_fails_subscriptions_after_their_last_item_and_refuses_new_ones_until_it_is_replaced() {
    let app = App { throws_at: Some(8), ..App::default() };
    let (stage, tab) = synced(&app, 5, json!({}));
    let topics = [rows(json!({ "seed": true })), events(json!({}))];
    let [of_rows, of_events] = topics.clone().map(|topic| tab.subscribe(topic));
    let live = tab.subscribe(watch(json!({})));
    stage.mine_transfers(5);
    tab.synced().unwrap_err();
    assert_eq!(rebuild(&tab.drain(of_rows)), rows_at(&stage, &app, 7));
    assert_eq!(event_blocks(&tab.drain(of_events)), [6, 7]);
    assert_eq!([of_rows, of_events].map(|feed| failure(&tab, feed).unwrap()), ["HANDLER_FAILED"; 2]);
    assert_eq!(failure(&tab, live), None);
    for topic in &topics {
        assert_eq!(tab.wait(tab.subscribe(topic.clone())).unwrap_err()["code"], "HANDLER_FAILED");
    }

    stage.connect(&App::default(), json!({})).synced().unwrap();
    topics.into_iter().for_each(|topic| assert!(tab.wait(tab.subscribe(topic)).is_ok()));
}

#[test]
fn a_node_that_is_down_fails_nothing() {
    let (stage, tab) = synced(&App::default(), 5, json!({}));
    let feed = tab.subscribe(events(json!({})));
    stage.server.profile.borrow_mut().is_down = true;
    stage.runtime.advance(120_000.0);
    assert_eq!(tab.status()["phase"], "stalled");
    stage.server.profile.borrow_mut().is_down = false;
    follow(&stage, &tab, 1);
    assert_eq!(event_blocks(&tab.drain(feed)), [6]);
}

#[test]
fn a_reorg_of_what_was_released_as_final_fails_the_subscription() {
    let (stage, tab) = synced(&App::default(), 20, json!({ "finality": 3 }));
    let of_rows = tab.subscribe(rows(json!({ "seed": true, "confirmations": "final" })));
    let of_events = tab.subscribe(events(json!({ "from": "start", "confirmations": "final" })));
    assert_eq!(event_blocks(&tab.drain(of_events)).last(), Some(&17));
    stage.node.reorg(4);
    stage.mine_transfers(5);
    tab.synced().unwrap();
    assert!(tab.drain(of_events).is_empty());
    assert_eq!([of_rows, of_events].map(|feed| failure(&tab, feed).unwrap()), ["FINALITY_VIOLATED"; 2]);
}

#[test]
fn final_rows_fail_even_if_the_hub_publishes_before_the_fold_has_undone_the_reorg() {
    let (stage, tab) = synced(&App::default(), 20, json!({ "finality": 3 }));
    let of_rows = tab.subscribe(rows(json!({ "seed": true, "confirmations": "final" })));
    tab.drain(of_rows);
    // The fold is in a long pause when the stream is cut.
    stage.runtime.set_pause(20_000.0);
    stage.mine_transfers(1);
    stage.runtime.advance(5_000.0);
    stage.node.reorg(6);
    stage.mine_transfers(7);
    stage.runtime.advance(200_000.0);
    assert_eq!(failure(&tab, of_rows).unwrap(), "FINALITY_VIOLATED");
}

#[test]
fn a_reorg_below_the_undo_window_fails_rows_and_rolls_events_back() {
    let (stage, tab) = synced(&App::default(), 400, json!({}));
    let (of_rows, of_events) = (tab.subscribe(rows(json!({}))), tab.subscribe(events(json!({ "from": "start" }))));
    tab.drain(of_events);
    stage.node.reorg(300);
    stage.mine_transfers(301);
    tab.synced().unwrap();
    assert_eq!(failure(&tab, of_rows).unwrap(), "SUBSCRIPTION_LOST");
    let items = tab.drain(of_events);
    let fork = items.iter().filter_map(|item| item["forkPoint"].as_i64()).min().unwrap();
    assert!(fork <= 100);
    assert_eq!(event_blocks(&items), (fork.max(0) as u64 + 1..=401).collect::<Vec<_>>());
}

#[test]
fn events_go_on_through_a_promotion_on_the_same_stream_only() {
    let (stage, tab) = synced(&App::default(), 5, json!({}));
    let feed = tab.subscribe(events(json!({})));
    stage.connect(&App::edition(1), json!({})).synced().unwrap();
    follow(&stage, &tab, 2);
    assert_eq!(event_blocks(&tab.drain(feed)), [6, 7]);
    stage.connect(&App::on(Source::From(3)), json!({})).synced().unwrap();
    tab.drain(feed);
    assert_eq!(failure(&tab, feed).unwrap(), "SUBSCRIPTION_LOST");
}

#[test]
fn a_subscription_that_failed_or_was_cancelled_holds_no_place() {
    let (stage, tab) = synced(&App::default(), 1, json!({}));
    // More of each than a connection may hold at once.
    for _ in 0..10_001 {
        let (refused, cancelled) = (tab.subscribe(events(json!({ "event": 7 }))), tab.subscribe(events(json!({}))));
        stage.runtime.advance(0.0);
        assert_eq!((failure(&tab, refused).unwrap().as_str(), failure(&tab, cancelled)), ("INVALID_QUERY", None));
        tab.send(json!({ "op": "cancel", "subscription": cancelled }));
    }
    let heard = tab.log().len();
    stage.mine_transfers(1);
    stage.runtime.advance(60_000.0);
    assert_eq!(tab.log().len(), heard);
}
