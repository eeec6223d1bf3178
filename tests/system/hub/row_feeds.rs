//! `watch`, and `subscribe` on a table.

use super::{failure, field, follow, rebuild, rows, rows_at, synced, watch};
use crate::harness::{App, Stage, TOKENS, holder, rows_of, transfer};
use serde_json::json;

#[test]
fn a_live_query_answers_at_once_and_is_silent_while_its_rows_are_the_same() {
    let app = App::default();
    let (stage, tab) = synced(&app, 10, json!({}));
    let other = stage.connect(&app, json!({}));
    let [first, second] = [&tab, &other].map(|tab| tab.subscribe(watch(json!({ "where": { "owner": holder(9) } }))));
    assert_eq!(tab.take(first), [json!({ "rows": [], "block": 10, "caughtUp": true })]);
    follow(&stage, &tab, 3);
    assert!(tab.take(first).is_empty());

    tab.send(json!({ "op": "cancel", "subscription": first }));
    stage.node.mine(vec![transfer(TOKENS[0], 0, 9, 5)]);
    tab.synced().unwrap();
    assert!(tab.take(first).is_empty());
    let pages = other.take(second);
    assert_eq!((field(&pages, "block"), &pages[1]["rows"][0]["amount"]), (vec![json!(10), json!(14)], &json!(5)));
}

#[test]
fn a_live_query_says_when_it_has_caught_up_though_its_rows_stay() {
    let stage = Stage::new(1);
    stage.mine_transfers(10);
    let tab = stage.dial(&App::default(), json!({}));
    let live = tab.subscribe(watch(json!({ "where": { "owner": holder(9) } })));
    tab.synced().unwrap();
    assert_eq!(field(&tab.take(live), "caughtUp"), [false, true]);
}

#[test]
fn a_rollback_repairs_rows_that_came_in_the_seed() {
    let app = App::default();
    let (stage, tab) = synced(&app, 10, json!({}));
    stage.node.mine(vec![transfer(TOKENS[0], 0, 9, 5)]);
    tab.synced().unwrap();
    let feed = tab.subscribe(rows(json!({ "seed": true })));
    stage.node.reorg(2);
    stage.node.mine_empty(3);
    tab.synced().unwrap();
    let items = tab.drain(feed);
    assert_eq!(
        (&items[0]["kind"], &items[0]["at"], &items[1]["kind"]),
        (&json!("seed"), &json!("origin"), &json!("rolledBack"))
    );
    assert!(items[1]["deletes"].as_array().unwrap().contains(&json!(holder(9))));
    assert_eq!(rebuild(&items), stage.expected(&app));
}

#[test]
fn a_gated_seed_is_the_state_at_the_gate_and_a_shallower_reorg_goes_unheard() {
    let app = App::default();
    for (confirmations, depth) in [(json!(4), 4), (json!("final"), 6)] {
        let (stage, tab) = synced(&app, 20, json!({ "finality": 6 }));
        let feed = tab.subscribe(rows(json!({ "seed": true, "confirmations": confirmations })));
        let mut items = tab.drain(feed);
        assert_eq!((items.len(), rebuild(&items)), (1, rows_at(&stage, &app, 20 - depth)));
        assert_eq!(tab.latest(json!({ "kind": "head" }))["settled"], 14);

        stage.node.reorg(depth);
        stage.mine_transfers(depth + 2);
        tab.synced().unwrap();
        items.extend(tab.drain(feed));
        assert_eq!(field(&items, "kind"), ["seed", "changed", "changed"]);
        assert_eq!(rebuild(&items), rows_at(&stage, &app, 22 - depth));
    }
}

#[test]
fn more_confirmations_than_are_kept_are_refused_with_the_cure() {
    let topic = rows(json!({ "seed": true, "confirmations": 200 }));
    let (_stage, tab) = synced(&App::default(), 300, json!({}));
    let error = tab.wait(tab.subscribe(topic.clone())).unwrap_err();
    assert_eq!(error["code"], "BLOCK_UNAVAILABLE");
    assert!(error["message"].as_str().unwrap().contains("`history`"));

    let app = App { history: 200, ..App::default() };
    let (stage, tab) = synced(&app, 300, json!({}));
    assert_eq!(rebuild(&tab.drain(tab.subscribe(topic))), rows_at(&stage, &app, 100));
}

#[test]
fn a_promotion_that_keeps_the_rows_keeps_their_subscriptions() {
    let app = App::default();
    let (stage, tab) = synced(&app, 20, json!({}));
    let feeds = [0, 3].map(|depth| (depth, tab.subscribe(rows(json!({ "seed": true, "confirmations": depth })))));
    follow(&stage, &tab, 2);
    let next = stage.connect(&App { history: 5, ..App::default() }, json!({}));
    next.synced().unwrap();
    assert!(tab.op("slots")["predecessor"].is_string());

    stage.node.reorg(5);
    stage.mine_transfers(7);
    next.synced().unwrap();
    for (depth, feed) in feeds {
        assert_eq!(rebuild(&tab.drain(feed)), rows_at(&stage, &app, 24 - depth));
        assert_eq!(failure(&tab, feed), None);
    }
}

#[test]
fn a_promotion_fails_only_the_subscriptions_whose_rows_it_changes() {
    let (stage, tab) = synced(&App::default(), 20, json!({}));
    let changed = tab.subscribe(rows(json!({ "seed": true })));
    let untouched = tab.subscribe(rows(json!({ "where": { "owner": holder(9) } })));
    let live = tab.subscribe(watch(json!({})));
    let next = App::edition(1);
    stage.connect(&next, json!({})).synced().unwrap();
    assert_eq!(failure(&tab, changed).unwrap(), "SUBSCRIPTION_LOST");
    assert_eq!(rows_of(&tab.drain(live).pop().unwrap()["rows"]), stage.expected(&next));

    stage.node.mine(vec![transfer(TOKENS[0], 0, 9, 5)]);
    tab.synced().unwrap();
    assert_eq!(tab.drain(untouched)[0]["puts"][0]["amount"], 10);
}
