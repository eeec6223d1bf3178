//! Contracts that a factory announces.

use super::*;
use crate::harness::{FACTORY, Source, child, created, transfer};
use tabfold::chain::{Address, Log};

const CREATED: &str = "event Created(address indexed child)";

/// A factory that starts at block `start`, and its children.
fn factory_and_children(start: u64) -> Value {
    json!({
        "factory": { "abi": [CREATED], "address": FACTORY, "startBlock": start },
        "child": token(json!({ "address": { "factory": "factory.Created", "arg": "child" } })),
    })
}

/// A transfer by the child with this number.
fn emit(number: u64, value: u64) -> Log {
    transfer(child(number), 0, 1, value)
}

/// Runs `test` with its blocks at the head, and with them deep in history.
fn at_each_depth(test: impl Fn(&Stage, &dyn Fn())) {
    for depth in [0, 5_000] {
        let stage = Stage::new(depth);
        test(&stage, &|| _ = stage.node.mine_empty(depth));
    }
}

#[test]
fn a_child_counts_from_the_start_of_its_creation_block() {
    at_each_depth(|stage, mine_depth| {
        stage.node.mine(vec![emit(0, 1)]);
        stage.node.mine(vec![emit(0, 2), created(0), emit(1, 3), emit(0, 4)]);
        mine_depth();
        let tab = connect(stage, factory_and_children(0));
        assert_eq!(Vec::from_iter(events(&tab).iter().map(|event| event["logIndex"].clone())), [0, 1, 3]);
        stage.node.mine(vec![emit(1, 5), created(1), created(0), emit(0, 6)]);
        assert_eq!(values(&tab), [2, 4, 5, 6]);
    });
}

#[test]
fn a_log_that_matches_two_filters_of_a_child_is_delivered_once() {
    let stage = Stage::new(1);
    stage.node.mine(vec![created(0), emit(0, 1), transfer(child(0), 1, 0, 2)]);
    let mut contracts = factory_and_children(0);
    let [from, to] = [0, 1].map(crate::harness::holder);
    contracts["child"]["events"] = json!({ "Transfer": [{ "from": from }, { "to": to }] });
    assert_eq!(values(&connect(&stage, contracts)), [1]);
}

#[test]
fn a_reorg_takes_back_a_child_and_its_logs_for_good() {
    let stage = Stage::new(1);
    stage.node.mine(vec![created(0), emit(0, 1)]);
    stage.node.mine(vec![created(1), emit(1, 2)]);
    let tab = connect(&stage, factory_and_children(0));
    assert_eq!(values(&tab), [1, 2]);
    stage.node.reorg(1);
    stage.node.mine(vec![emit(1, 3), created(2)]);
    stage.node.mine(vec![emit(0, 4), emit(1, 5), emit(2, 6)]);
    assert_eq!(values(&tab), [1, 4, 6]);
    stage.crash();
    stage.node.mine(vec![emit(1, 7), emit(2, 8)]);
    assert_eq!(values(&connect(&stage, factory_and_children(0))), [1, 4, 6, 8]);
}

#[test]
fn lowering_the_start_of_a_factory_finds_earlier_children() {
    at_each_depth(|stage, mine_depth| {
        stage.node.mine(vec![created(0), emit(0, 1)]);
        stage.node.mine(vec![created(1), emit(0, 2), emit(1, 3)]);
        mine_depth();
        assert_eq!(values(&connect(stage, factory_and_children(2))), [3]);
        assert_eq!(values(&connect(stage, factory_and_children(1))), [1, 2, 3]);
    });
}

#[test]
fn children_outlive_the_end_of_their_factory() {
    at_each_depth(|stage, mine_depth| {
        stage.node.mine(vec![created(0)]);
        stage.node.mine(vec![created(1), emit(0, 1), emit(1, 2)]);
        mine_depth();
        stage.node.mine(vec![emit(0, 3), emit(1, 4)]);
        let mut contracts = factory_and_children(0);
        contracts["factory"]["endBlock"] = json!(1);
        assert_eq!(values(&connect(stage, contracts)), [1, 3]);
    });
}

#[test]
fn nested_children_are_found_in_any_order_and_fold_again_offline() {
    at_each_depth(|stage, mine_depth| {
        let by = |parent, number| Log { address: child(parent), ..created(number) };
        stage.node.mine(vec![emit(10, 1), by(0, 10), created(0), by(1, 11), emit(11, 2), emit(0, 3)]);
        stage.node.mine(vec![by(0, 12)]);
        stage.node.mine(vec![emit(12, 4), emit(10, 5)]);
        mine_depth();
        let nested = |leaf: &str| {
            let of = |factory| json!({ "factory": factory, "arg": "child" });
            json!({
                "root": { "abi": [CREATED], "address": FACTORY, "startBlock": 0 },
                "middle": { "abi": [CREATED], "address": of("root.Created"), "startBlock": 0 },
                leaf: token(json!({ "address": of("middle.Created") })),
            })
        };
        assert_eq!(values(&connect(stage, nested("leaf"))), [1, 4, 5]);
        stage.crash();
        let tab = connect_offline(stage, nested("renamed"));
        wait(stage, 1_000.0);
        let renamed = stored_events(&tab).into_iter().filter(|event| event["contract"] == "renamed");
        assert_eq!(Vec::from_iter(renamed.map(|event| event["args"]["value"].clone())), [1, 4, 5]);
    });
}

#[test]
fn ranges_in_flight_before_a_child_was_known_do_not_cover_it() {
    let (stage, app) = (Stage::new(1), App::on(Source::Factory));
    stage.server.profile.borrow_mut().max_blocks = 10;
    for block in 0..600 {
        stage.node.mine(vec![emit(block / 14, block), created(block / 7), emit(block / 7, 1)]);
    }
    stage.assert_exact(&stage.connect(&app, json!({})), &app);
}

#[test]
fn a_busy_child_of_a_quiet_factory_is_stored_as_it_comes_and_not_held_whole() {
    let (stage, app) = (Stage::new(1), App::on(Source::Factory));
    stage.server.profile.borrow_mut().max_results = 2_000;
    stage.node.mine(vec![created(0)]);
    for block in 0..400 {
        stage.node.mine((0..100).map(|_| emit(0, block)).collect());
    }
    stage.node.mine_empty(5_000);
    let (disk, unstored) = (stage.disk.clone(), Rc::new(std::cell::Cell::new(0)));
    let furthest = unstored.clone();
    stage.server.before(move |method, params| {
        if method == "eth_getLogs" && params[0]["address"] == json!([child(0)]) && disk.keys("/logs/").is_empty() {
            furthest.update(|block| block_of(&params[0]["fromBlock"]).max(block));
        }
        Script::Serve
    });
    stage.assert_exact(&stage.connect(&app, json!({})), &app);
    assert!((1..200).contains(&unstored.get()), "{} blocks were asked for before any was stored", unstored.get());
}

#[test]
fn a_creation_log_that_arrives_late_rewinds_coverage() {
    for restarts in [false, true] {
        let stage = Stage::new(1);
        let mine = |late: Option<Log>| {
            stage.node.mine([emit(1, 1), emit(0, 2)].into_iter().chain(late).collect());
            (3..6).for_each(|value| _ = stage.node.mine(vec![emit(value % 2, value)]));
        };
        stage.node.mine(vec![created(0)]);
        mine(None);
        let mut tab = connect(&stage, factory_and_children(0));
        assert_eq!(values(&tab), [2, 4]);

        // The same blocks under the same hashes, with one log more.
        let head = stage.node.header(5).unwrap().hash;
        stage.node.reorg(4);
        stage.node.world.chain.borrow_mut().branch -= 1;
        mine(Some(created(1)));
        assert_eq!(stage.node.header(5).unwrap().hash, head);
        if restarts {
            stage.crash();
            tab = connect(&stage, factory_and_children(0));
        }
        wait(&stage, 60_000.0);
        assert_eq!(values(&tab), [1, 2, 3, 4, 5]);
    }
}

/// Syncs 20,000 children from a node that takes 1,000 addresses and 10,000 results, with `noise` logs of other contracts in each
/// of 200 later blocks. Gives the filters of the sync, and those of one block at the head.
fn sync_many_children(noise: u64) -> [Vec<Value>; 2] {
    const CHILDREN: u64 = 20_000;
    let stage = Stage::new(1);
    stage.server.profile.replace_with(|old| crate::node::Profile {
        max_addresses: 1_000,
        max_results: 10_000,
        ..old.clone()
    });
    for first in (0..CHILDREN).step_by(500) {
        stage.node.mine((first..first + 500).map(created).collect());
    }
    let mine = |value| {
        let unrelated = (0..noise).map(|_| transfer(Address::repeat_byte(9), 0, 1, 0));
        stage.node.mine(unrelated.chain([emit(value * 97 % CHILDREN, value)]).collect());
    };
    for value in 0..200 {
        mine(value);
        stage.node.mine_empty(500);
    }
    let filters = record_filters(&stage);
    let tab = connect(&stage, factory_and_children(0));
    let transfers = || {
        tab.synced().unwrap();
        let page = tab.call(json!({ "op": "events", "query": { "event": "child.Transfer" } })).unwrap();
        Vec::from_iter(page["events"].as_array().unwrap().iter().map(|event| event["args"]["value"].as_u64().unwrap()))
    };
    assert_eq!(transfers(), Vec::from_iter(0..200));
    let history = filters.take();
    wait(&stage, 600_000.0);
    filters.take();
    mine(200);
    assert_eq!(transfers(), Vec::from_iter(0..=200));
    [history, filters.take()]
}

fn lists_children(filter: &Value) -> bool {
    filter["address"].as_array().is_some_and(|addresses| addresses.len() > 1)
}

/// Of the ranges after the creations: how many requests listed children, and how many named no address.
fn by_list_and_topic(filters: &[Value]) -> (usize, usize) {
    let later = || filters.iter().filter(|filter| block_of(&filter["fromBlock"]) > 40);
    (
        later().filter(|filter| lists_children(filter)).count(),
        later().filter(|filter| filter["address"].is_null()).count(),
    )
}

#[test]
fn many_children_on_a_quiet_chain_are_fetched_by_topic() {
    let [history, at_head] = sync_many_children(0);
    // Up to ten more are checks on answers.
    assert!(history.len() <= 70 + 10, "{} requests", history.len());
    assert_eq!((by_list_and_topic(&history).0, by_list_and_topic(&at_head)), (0, (0, 1)));
}

#[test]
fn many_children_on_a_noisy_chain_are_listed_where_a_range_is_wide() {
    let [history, at_head] = sync_many_children(500);
    assert!(history.len() <= 180, "{} requests", history.len());
    let by_topic = history.iter().filter(|filter| filter["address"].is_null());
    let blocks: u64 = by_topic.map(|filter| block_of(&filter["toBlock"]) + 1 - block_of(&filter["fromBlock"])).sum();
    assert!(blocks < 10_000, "the noise of {blocks} blocks in 100,000 was fetched");
    assert_eq!(by_list_and_topic(&at_head), (0, 1), "one block's noise costs less than twenty lists");
}
