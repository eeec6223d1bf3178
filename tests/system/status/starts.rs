//! A subscription is in force from its call, whatever was known of the chain then.

use super::*;
use crate::harness::{Source, rows_of};
use crate::hub::{event_blocks, synced};

const BLOCK_TIME: f64 = 12_000.0;

/// Mines blocks of one transfer at the pace of a real chain, with half a block's time before and after each.
fn mine_slowly(stage: &Stage, blocks: u64) {
    for _ in 0..blocks {
        stage.runtime.advance(BLOCK_TIME / 2.0);
        stage.mine_transfers(1);
        stage.runtime.advance(BLOCK_TIME / 2.0);
    }
}

fn subscribe(tab: &Tab, query: Value) -> u32 {
    tab.subscribe(json!({ "kind": "events", "query": query }))
}

/// The blocks whose events are delivered once the node answers.
fn delivered(stage: &Stage, tab: &Tab, feed: u32) -> Vec<u64> {
    serve(stage);
    tab.synced().unwrap();
    tab.wait(feed).unwrap();
    event_blocks(&tab.drain(feed))
}

#[test]
fn a_transfer_mined_before_a_slow_node_first_answers_is_delivered() {
    let stage = Stage::new(1);
    mine_slowly(&stage, 30);
    stage.server.profile.borrow_mut().latency_ms = 1_000.0;
    let tab = stage.connect(&App::default(), json!({}));
    let feed = subscribe(&tab, json!({}));
    stage.mine_transfers(2);
    assert_eq!(delivered(&stage, &tab, feed), [31, 32]);
}

#[test]
fn a_first_visit_to_a_nearby_node_starts_exactly_whatever_the_timestamps_say() {
    let stage = Stage::new(1);
    stage.runtime.move_wall_clock(1e10);
    stage.mine_transfers(30);
    let tab = stage.connect(&App::default(), json!({}));
    let feed = subscribe(&tab, json!({}));
    stage.mine_transfers(2);
    assert_eq!(delivered(&stage, &tab, feed), [31, 32]);
}

#[test]
fn what_is_mined_after_a_call_during_an_outage_is_delivered_and_history_is_not() {
    for visit in ["first", "returning", "going on"] {
        for confirmations in [0, 2] {
            let (stage, connect) = (Stage::new(1), |stage: &Stage| stage.connect(&App::default(), json!({})));
            mine_slowly(&stage, 10);
            let earlier = (visit != "first").then(|| connect(&stage));
            earlier.as_ref().inspect(|tab| drop(tab.synced()));
            if visit == "returning" {
                stage.crash();
            }
            set_down(&stage, true);
            mine_slowly(&stage, 30);
            let tab = connect(&stage);
            let feed = subscribe(&tab, json!({ "confirmations": confirmations }));
            mine_slowly(&stage, 5);
            // Block 41 is the first after the call. The head's age is not known, so the block before it is in doubt.
            let expected: Vec<u64> = (40 - confirmations..=45 - confirmations).collect();
            assert_eq!(delivered(&stage, &tab, feed), expected, "{visit}");
        }
    }
}

#[test]
fn a_wrong_clock_loses_nothing_and_delivers_little_history() {
    for skew in [-86_400_000.0, -100_000.0, 100_000.0, 86_400_000.0] {
        let stage = Stage::new(1);
        stage.runtime.move_wall_clock(skew);
        mine_slowly(&stage, 400);
        set_down(&stage, true);
        let tab = stage.connect(&App::default(), json!({}));
        let feed = subscribe(&tab, json!({}));
        mine_slowly(&stage, 200);
        let blocks = delivered(&stage, &tab, feed);
        assert!((401 - 132..=401).contains(&blocks[0]), "{skew}: from {}", blocks[0]);
        assert_eq!(blocks, (blocks[0]..=600).collect::<Vec<_>>());
    }
}

#[test]
fn where_time_is_made_up_the_stored_head_marks_the_start() {
    let (stage, _gone) = synced(&App::default(), 30, json!({}));
    stage.crash();
    stage.runtime.move_wall_clock(1e10);
    set_down(&stage, true);
    let tab = stage.connect(&App::default(), json!({}));
    let feed = subscribe(&tab, json!({}));
    stage.mine_transfers(300);
    // As if the chain's time had been moved on by a day.
    stage.node.world.chain.borrow_mut().mine(200, Vec::new(), 86_400_000.0);
    assert_eq!(delivered(&stage, &tab, feed), (31..=330).collect::<Vec<_>>());
}

#[test]
fn many_subscriptions_share_their_requests() {
    let headers_read = |subscriptions: usize| {
        let (stage, tab) = synced(&App::default(), 5, json!({}));
        set_down(&stage, true);
        mine_slowly(&stage, 20);
        let feeds: Vec<u32> = (0..subscriptions).map(|_| subscribe(&tab, json!({}))).collect();
        mine_slowly(&stage, 20);
        set_down(&stage, false);
        feeds.iter().for_each(|feed| drop(tab.wait(*feed).unwrap()));
        stage.server.calls("eth_getBlockByNumber")
    };
    assert!(headers_read(100) <= headers_read(1) + 5);
}

#[test]
fn a_call_that_reaches_the_worker_late_counts_from_when_it_was_made() {
    let app = App::default();
    let (stage, tab) = synced(&app, 30, json!({}));
    mine_slowly(&stage, 2);
    let called = json!({ "age": 2.0 * BLOCK_TIME, "head": 30 });
    let [events, rows] = [json!({ "kind": "events" }), json!({ "kind": "rows", "entity": "account" })]
        .map(|topic| tab.send(json!({ "op": "subscribe", "topic": topic, "called": called })));
    assert_eq!(delivered(&stage, &tab, events), [31, 32]);
    assert_eq!(tab.drain(rows).iter().map(|item| item["block"].clone()).collect::<Vec<_>>(), [31, 32]);
}

#[test]
fn subscriptions_that_wait_for_a_promotion_are_given_what_was_mined_meanwhile() {
    let (stage, _old) = synced(&App::default(), 300, json!({}));
    stage.loader.meter.cost.set(10.0);
    let new = stage.connect(&reshaped(), json!({}));
    let rows = new.subscribe(json!({ "kind": "rows", "entity": "account" }));
    stage.runtime.advance(100.0);
    stage.mine_transfers(1);
    new.synced().unwrap();
    let items = new.drain(rows);
    assert_eq!((items.len(), &items[0]["block"]), (1, &json!(301)));
    let (puts, expected) = (rows_of(&items[0]["puts"]), stage.expected(&reshaped()));
    assert!(!puts.is_empty() && puts.iter().all(|(owner, row)| expected[owner] == *row));

    stage.server.profile.borrow_mut().latency_ms = 500.0;
    let moved = stage.connect(&App::on(Source::Moved), json!({}));
    let events = subscribe(&moved, json!({}));
    stage.node.mine(vec![crate::harness::transfer(crate::harness::TOKENS[1], 1, 2, 7)]);
    assert_eq!(delivered(&stage, &moved, events), [302]);
}

#[test]
fn rows_that_can_no_longer_be_given_from_the_call_fail_rather_than_skip() {
    let (stage, _old) = synced(&App::default(), 300, json!({}));
    stage.loader.meter.cost.set(10.0);
    let new = stage.connect(&reshaped(), json!({}));
    let rows = new.subscribe(json!({ "kind": "rows", "entity": "account" }));
    stage.runtime.advance(100.0);
    stage.mine_transfers(400);
    assert_eq!(new.wait(rows).unwrap_err()["code"], "SUBSCRIPTION_LOST");
}
