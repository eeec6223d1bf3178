//! Contract reads against nodes as they really are.

mod failures;
mod latest_state;
mod provisional;

use crate::harness::{App, Stage, Tab};
use crate::node::{Evm, Profile};
use serde_json::{Value, json};
use std::cell::Cell;
use std::rc::Rc;
use tabfold::chain::CallOutcome;

fn reader(edition: i64) -> App {
    App { reads: true, ..App::edition(edition) }
}

/// Counts from now on how often a node runs the contract. Tests of an endpoint do not run it.
pub fn count_reads(stage: &Stage) -> Rc<Cell<u64>> {
    let reads = Rc::new(Cell::new(0));
    let counter = reads.clone();
    stage.node.on_call(move |_, _, header| {
        counter.update(|reads| reads + 1);
        CallOutcome::Returned(header.hash[..1].into())
    });
    reads
}

fn with_evm(evm: Evm) -> Profile {
    Profile { evm, ..Profile::default() }
}

fn error_code(tab: &Tab) -> Value {
    tab.status()["error"]["code"].clone()
}

/// Mines transfers a second apart, and buries them.
fn mine_history(stage: &Stage, transfers: u64) {
    for _ in 0..transfers {
        stage.mine_transfers(1);
        stage.runtime.advance(1_000.0);
    }
    stage.node.mine_empty(1_000);
}

fn endpoints(urls: &[&str]) -> Value {
    json!({ "endpoints": urls.iter().map(|url| json!({ "kind": "url", "url": url, "headers": [] })).collect::<Value>() })
}
