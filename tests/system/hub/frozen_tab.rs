//! A tab that takes no items, and so returns no credit.

use super::{event_blocks, events, field, follow, rebuild, rows, synced, watch};
use crate::harness::{App, rows_of};
use serde_json::json;
use tabfold::protocol::CREDIT_WINDOW;

#[test]
fn a_frozen_tab_is_sent_one_window_delays_nobody_and_misses_nothing() {
    let app = App::default();
    let (stage, frozen) = synced(&app, 0, json!({}));
    let topics = [
        watch(json!({})),
        rows(json!({ "seed": true })),
        events(json!({})),
        json!({ "kind": "watchEvents", "query": { "order": "desc", "limit": 1 } }),
        json!({ "kind": "moved" }),
        json!({ "kind": "head" }),
        json!({ "kind": "chainParams" }),
        json!({ "kind": "status" }),
    ];
    let ids = topics.map(|topic| frozen.subscribe(topic));
    let awake = stage.connect(&app, json!({}));
    let (own, sent_before) = (awake.subscribe(events(json!({}))), frozen.log().len());
    for block in 1..=400 {
        follow(&stage, &awake, 1);
        stage.runtime.advance(50.0);
        assert_eq!(event_blocks(&awake.take(own)), [block]);
    }
    assert!(frozen.log().len() - sent_before <= ids.len() * (CREDIT_WINDOW as usize + 1));

    let [live, of_rows, of_events, page, moves, head, params, status] = ids.map(|id| frozen.drain(id));
    assert_eq!(rows_of(&live.last().unwrap()["rows"]), stage.expected(&app));
    assert_eq!(rebuild(&of_rows), stage.expected(&app));
    assert_eq!(event_blocks(&of_events), (1..=400).collect::<Vec<_>>());
    assert_eq!(event_blocks(&page).last(), Some(&400));
    for (values, name) in [(head, "number"), (params, "blockNumber"), (status, "indexed")] {
        assert_eq!((values.len(), &values.last().unwrap()[name]), (CREDIT_WINDOW as usize + 1, &json!(400)));
    }
    assert!(moves.len() < 300, "signals that wait are joined");
    let covered =
        moves.iter().flat_map(|moved| moved["fromBlock"].as_u64().unwrap()..=moved["block"].as_u64().unwrap());
    assert!(covered.eq(1..=400));
}

#[test]
fn a_reorg_behind_a_long_backlog_of_signals_still_changes_the_token() {
    let (stage, tab) = synced(&App::default(), 0, json!({}));
    let (moved, before) = (tab.subscribe(json!({ "kind": "moved" })), tab.op("coherence"));
    follow(&stage, &tab, 300);
    stage.node.reorg(1);
    follow(&stage, &tab, 2);
    let last = field(&tab.drain(moved), "coherence").pop().unwrap();
    assert_ne!(last, before);
    assert_eq!(last, tab.op("coherence"));
}
