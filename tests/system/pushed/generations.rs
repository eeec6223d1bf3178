//! A batch goes to whichever writer its stream has now.

use super::*;
use crate::harness::Source;

fn refusal(stage: &Stage, tab: &Tab, stream: &Value) -> (Value, Value) {
    let error = push(tab, batch(stage, stream, 0, 1)).unwrap_err();
    (error["code"].clone(), error["retryable"].clone())
}

#[test]
fn one_stream_feeds_the_canonical_generation_and_its_successor() {
    let (stage, old, stream) = before_any_push(&App::default(), 50);
    push(&old, batch(&stage, &stream, 0, 30)).unwrap();
    let new = connect(&stage, &App::edition(1));
    assert_eq!(new.op("streams").as_array().unwrap().len(), 1);
    assert_eq!(push(&old, batch(&stage, &stream, 31, 50)), push_result(true, 51));
    stage.assert_exact(&new, &App::edition(1));
}

#[test]
fn a_successor_on_another_stream_takes_over_once_that_is_pushed() {
    let (stage, old, _) = before_any_push(&App::default(), 50);
    push_to_head(&stage, &old, 100);
    old.synced().unwrap();
    let app = App::on(Source::Two);
    let new = connect(&stage, &app);
    stage.runtime.advance(10_000.0);
    assert_eq!(new.status()["successor"]["phase"], "waiting");
    assert_eq!(old.rows(), stage.expected(&App::default()));
    push_to_head(&stage, &old, 100);
    stage.assert_exact(&new, &app);
}

#[test]
fn a_push_fed_predecessor_goes_on_folding_across_a_restart_so_a_revert_is_caught_up() {
    let (stage, old, _) = before_any_push(&App::default(), 50);
    push_to_head(&stage, &old, 100);
    let app = App::on(Source::Two);
    let mut tab = connect(&stage, &app);
    for restarts in [false, false, true] {
        if restarts {
            stage.crash();
            tab = connect(&stage, &app);
        }
        stage.node.reorg(2);
        stage.mine_transfers(5);
        push_to_head(&stage, &tab, 100);
        stage.assert_exact(&tab, &app);
        stage.runtime.advance(1_000.0);
        let predecessor = tab.generation(&tab.slot("predecessor"));
        assert_eq!((&predecessor["folding"], &predecessor["indexed"]), (&json!("held"), &json!(stage.node.head())));
    }
    tab.promote(&tab.slot("predecessor")).unwrap();
    assert_eq!(tab.rows(), stage.expected(&App::default()));
}

#[test]
fn with_no_live_writer_the_refusal_is_retryable_and_for_a_foreign_stream_it_is_not() {
    let (stage, tab, stream) = before_any_push(&App::default(), 20);
    let first = tab.slot("canonical");
    push_to_head(&stage, &tab, 100);
    for start in [1, 2] {
        let page = connect(&stage, &App::on(Source::From(start)));
        push_to_head(&stage, &page, 100);
        page.synced().unwrap();
    }
    assert_eq!(refusal(&stage, &tab, &stream), (json!("NO_WRITER"), json!(true)));
    assert_eq!(refusal(&stage, &tab, &json!("ab".repeat(16))), (json!("FOREIGN_STREAM"), json!(false)));

    tab.promote(&first).unwrap();
    stage.mine_transfers(1);
    assert_eq!(push(&tab, batch(&stage, &stream, 21, 21)), push_result(true, 22));
}

#[test]
fn an_indexer_with_no_generation_yet_has_no_writer() {
    let stage = Stage::new(1);
    stage.mine_transfers(1);
    let tab = stage.connect(&App::default(), json!({ "endpoints": [], "processor": null, "chainId": 1 }));
    assert_eq!(tab.op("streams"), json!([]));
    assert_eq!(refusal(&stage, &tab, &json!("ab".repeat(16))), (json!("NO_WRITER"), json!(true)));
}
