//! A call that is refused changes nothing.

use super::*;
use crate::harness::Source;
use crate::hub::synced;
use crate::node::Profile;

#[test]
fn resync_without_a_block_number_is_refused_and_drops_nothing() {
    let (stage, tab) = synced(&App::default(), 20, json!({}));
    let before = (tab.op("coherence"), tab.op("inspect")["streams"].clone());
    set_down(&stage, true);
    for from_block in [json!(null), json!({ "$undefined": true }), json!(-1), json!(1.5), json!("latest"), json!([3])] {
        let refusal = tab.call(json!({ "op": "resync", "fromBlock": from_block })).unwrap_err();
        assert_eq!(refusal["code"], "INVALID_OPTIONS");
    }
    assert_eq!((tab.op("coherence"), tab.op("inspect")["streams"].clone()), before);
}

#[test]
fn a_refused_connect_leaves_none_of_its_options_in_force() {
    let (stage, tab) = synced(&App::default(), 100, json!({ "pollInterval": 1_000, "finality": 10 }));
    let other = stage.node.serve("https://other.test", Profile::default());
    let options = json!({
        "caps": { "streams": 1 }, "promotion": "manual", "pollInterval": 3_600_000, "finality": 50,
        "seed": ["https://seed.test/manifest.json"],
        "endpoints": [{ "kind": "url", "url": "https://other.test", "headers": [] }],
    });
    let refused = stage.dial(&App::on(Source::Two), options);
    assert_eq!(refused.wait(1).unwrap_err()["code"], "CAP_REACHED");

    stage.runtime.advance(10_000.0);
    stage.mine_transfers(1);
    stage.runtime.advance(2_000.0);
    let head = tab.latest(json!({ "kind": "head" }));
    assert_eq!((&head["indexed"], &head["settled"]), (&json!(101), &json!(91)));
    assert_eq!(other.calls("eth_chainId"), 0);

    // A new stream would try the seed, meet the cap, or wait for a manual promotion.
    let added = tab.add(&App::on(Source::From(3))).unwrap();
    stage.runtime.advance(60_000.0);
    assert_eq!((tab.slot("canonical"), phase(&tab)), (added["id"].clone(), json!(["live", null])));
}

#[test]
fn a_refused_first_connect_neither_promotes_nor_keeps_the_next_from_setting_options() {
    let manual = json!({ "promotion": "manual" });
    let (stage, tab) = synced(&App::default(), 20, manual.clone());
    tab.add(&App::edition(1)).unwrap();
    stage.runtime.advance(60_000.0);
    let slots = tab.op("slots");
    stage.crash();
    let refused = stage.dial(&App::on(Source::Two), json!({ "caps": { "streams": 1 } }));
    assert_eq!(refused.wait(1).unwrap_err()["code"], "CAP_REACHED");
    stage.runtime.advance(5_000.0);
    let back = stage.connect(&App::default(), json!({ "promotion": "manual", "reattach": true }));
    stage.runtime.advance(60_000.0);
    assert_eq!(back.op("slots"), slots);
}
