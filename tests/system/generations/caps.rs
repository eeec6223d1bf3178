//! Caps, and reclaiming what no slot names.

use super::*;
use crate::harness::Source;

/// Deploys an app for each start block, so each has a stream of its own.
fn deploy_streams(stage: &Stage, starts: &[u64], options: &Value) {
    starts.iter().for_each(|start| drop(deploy(stage, &App::on(Source::From(*start)), options.clone())));
}

fn roomy() -> Value {
    json!({ "caps": { "generations": 9, "streams": 9 } })
}

#[test]
fn a_cap_refuses_leaves_nothing_behind_and_says_what_could_go() {
    for (caps, kind) in [(json!({ "generations": 3, "streams": 9 }), "3 generations"), (json!({}), "3 streams")] {
        let options = json!({ "caps": caps, "reclaim": "manual" });
        let (stage, tab) = synced(options.clone());
        deploy_streams(&stage, &[1, 2], &options);
        stage.runtime.advance(120_000.0);
        let oldest = tab.generation(&ids(&tab)[0]);
        let before = (stage.disk.keys(""), tab.op("slots"), fetched(&tab));

        let app = App::on(Source::From(3));
        for error in [tab.add(&app).unwrap_err(), stage.dial(&app, options.clone()).wait(1).unwrap_err()] {
            assert_eq!((&error["code"], &error["retryable"]), (&json!("CAP_REACHED"), &json!(false)));
            for words in [kind, oldest["id"].as_str().unwrap(), oldest["stream"].as_str().unwrap()] {
                assert_says(&error["message"], words);
            }
        }
        assert_eq!((stage.disk.keys(""), tab.op("slots"), fetched(&tab)), before);
        tab.op("reclaim");
        deploy(&stage, &app, options);
    }
}

#[test]
fn a_cap_never_takes_the_predecessor() {
    let options = json!({ "caps": { "generations": 2 } });
    let (stage, tab) = synced(options.clone());
    deploy(&stage, &App::edition(1), options);
    assert_says(&tab.add(&App::edition(2)).unwrap_err()["message"], "nothing can be deleted");
    tab.promote(&tab.slot("predecessor")).unwrap();
    stage.assert_exact(&tab, &App::default());
}

#[test]
fn a_refused_successor_does_not_drop_the_pending_one() {
    let (_stage, tab) = synced(json!({ "promotion": "manual", "caps": { "streams": 1 } }));
    let pending = tab.add(&App::edition(1)).unwrap()["id"].clone();
    assert_eq!(tab.add(&App::on(Source::Two)).unwrap_err()["code"], "CAP_REACHED");
    assert_eq!(tab.slot("successor"), pending);
}

#[test]
fn reclaim_drops_the_unslotted_newest_first_with_their_code_and_streams() {
    let (stage, tab) = synced(roomy());
    deploy_streams(&stage, &[1, 2], &roomy());
    let app = App { edition: 1, ..App::on(Source::From(1)) };
    deploy(&stage, &app, roomy());
    stage.runtime.advance(120_000.0);
    let all: Vec<Value> = ids(&tab).iter().map(|id| tab.generation(id)).collect();
    let (stored, reported) = (stage.disk.bytes(), tab.status()["storage"]["bytes"].as_u64().unwrap());

    let report = tab.op("reclaim");
    assert_eq!(report["generations"], json!([all[1]["id"], all[0]["id"]]));
    assert_eq!(report["streams"], json!([all[0]["stream"]]), "the second stream is the canonical generation's too");
    assert_eq!(report["declined"][0]["id"], all[2]["id"]);
    for gone in [&all[0]["id"], &all[1]["id"], &all[0]["stream"]] {
        assert_eq!(keys_of(&stage, gone), [""; 0]);
    }
    let (freed, said) = ((stored - stage.disk.bytes()) as u64, report["bytesFreed"].as_u64().unwrap());
    assert!(said.abs_diff(freed) < freed / 10, "{said} reported, {freed} freed");
    stage.runtime.advance(100.0);
    assert_eq!(tab.status()["storage"]["bytes"], reported - said);
    assert_eq!(tab.op("reclaim")["bytesFreed"], 0);
    stage.assert_exact(&tab, &app);
}

#[test]
fn a_failed_deletion_declines_only_that_one() {
    let mut partial = 0;
    for attempt in 0..40 {
        let (stage, tab) = synced(roomy());
        (1..5).for_each(|edition| drop(deploy(&stage, &App::edition(edition), roomy())));
        (0..attempt).for_each(|_| _ = tabfold::runtime::Runtime::random(&*stage.runtime));
        let unslotted = ids(&tab)[..3].to_vec();
        stage.disk.flakiness.set(0.2);
        let report = tab.op("reclaim");
        stage.disk.flakiness.set(0.0);
        let (gone, declined) = (report["generations"].as_array().unwrap(), report["declined"].as_array().unwrap());
        for id in &unslotted {
            let stays = declined.iter().any(|entry| entry["id"] == *id);
            assert_eq!([!gone.contains(id), ids(&tab).contains(id), !keys_of(&stage, id).is_empty()], [stays; 3]);
        }
        partial += usize::from(gone.contains(&unslotted[0]) && gone.len() < 3);
    }
    assert!(partial > 0, "no reclaim went on after a failure");
}

#[test]
fn deploys_in_a_row_never_meet_a_cap_and_storage_stays_bounded() {
    let (stage, tab) = synced(json!({}));
    let one = stage.disk.bytes();
    for turn in 1..=50 {
        let app = App { edition: turn as i64, ..App::on(Source::From(turn / 2)) };
        let page = stage.connect(&app, json!({}));
        // Some are superseded before they have caught up.
        if turn % 5 != 1 {
            stage.assert_exact(&page, &app);
        }
        assert!(ids(&tab).len() <= 4 && stage.disk.keys("claim/a").len() <= 3);
        assert!(stage.disk.bytes() < 4 * one, "{} bytes after {turn} deploys, {one} after one", stage.disk.bytes());
    }
}
