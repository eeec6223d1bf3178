//! A view rebuilt from a row feed equals a fresh read.

use crate::state_support::ask::Ask;
use crate::state_support::*;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use tabfold::error::{Code, Result};
use tabfold::hub::RowQueue;
use tabfold::runtime::WorkBudget;
use tabfold::state::{Query, State};

fn open(state: &State, query: Query, seed: bool, confirmed_end: u64, promised_final: bool) -> Result<RowQueue> {
    WorkBudget::run_without_pause(async |budget| {
        RowQueue::open(state, query, seed, confirmed_end, promised_final, budget).await
    })
}

struct Subscriber {
    feed: RowQueue,
    ask: Ask,
    confirmations: u64,
    bounded: bool,
    /// By key.
    view: BTreeMap<String, Value>,
    /// The view is the state before this block.
    reached: u64,
    /// Each block below this has had its confirmations, though a revert may have taken some back.
    released: u64,
}

impl Subscriber {
    fn confirmed_end(&self, world: &World) -> u64 {
        world.next.saturating_sub(self.confirmations)
    }

    fn put(&mut self, world: &World, rows: &Value) {
        for row in rows.as_array().unwrap() {
            self.view.insert(world.key(self.ask.entity, row).to_string(), row.clone());
        }
    }

    /// False if no item is ready.
    fn take(&mut self, world: &World) -> tabfold::error::Result<bool> {
        let confirmed_end = self.confirmed_end(world);
        let Some(item) = self.feed.take(confirmed_end)? else {
            self.check(world, confirmed_end.max(self.reached));
            return Ok(false);
        };
        let item: Value = item.parse().unwrap();
        if item["kind"] == "seed" {
            assert!(item["at"] == "origin" && self.view.is_empty());
            self.put(world, &item["rows"]);
            return Ok(true);
        }
        self.put(world, &item["puts"]);
        for key in item["deletes"].as_array().unwrap() {
            assert!(self.view.remove(&key.to_string()).is_some(), "a delete of a row that was never given");
        }
        if item["kind"] == "changed" {
            let block = item["block"].as_u64().unwrap();
            assert!(block < self.released && block >= self.reached);
            self.reached = block + 1;
        } else {
            assert_eq!(item["kind"], "rolledBack");
            self.reached = (item["forkPoint"].as_i64().unwrap() + 1) as u64;
        }
        self.check(world, self.reached);
        Ok(true)
    }

    fn check(&self, world: &World, before: u64) {
        let rows = world.tagged(self.ask.entity, &self.ask.scan(world.model_before(before)));
        assert_eq!(
            self.view,
            rows.into_iter().map(|row| (world.key(self.ask.entity, &row).to_string(), row)).collect()
        );
    }
}

#[test]
fn a_rebuilt_view_equals_a_fresh_read_under_reverts_gates_and_slow_takers() {
    for_seeds(100, |seed| {
        let (mut world, mut subscribers) = (World::new(seed), Vec::<Subscriber>::new());
        for _ in 0..60 {
            if world.rng.u8(..6) == 0 {
                let (ask, confirmations) = (world.ask(), world.rng.choice([0, 0, 1, 4]).unwrap());
                let reached = world.next.saturating_sub(confirmations);
                let mut feed = open(&world.state, world.parse(&ask), true, reached, false).unwrap();
                let bounded = world.rng.bool();
                if bounded {
                    feed.set_backlog_limit(world.rng.usize(500..4000));
                }
                subscribers.push(Subscriber {
                    feed,
                    ask,
                    bounded,
                    confirmations,
                    view: BTreeMap::new(),
                    reached,
                    released: 0,
                });
            }
            if world.rng.u8(..6) == 0 {
                let (from, commits) = world.revert(7);
                for subscriber in &mut subscribers {
                    WorkBudget::run_without_pause(async |budget| {
                        subscriber.feed.reverted(from, &commits, budget).await
                    });
                    subscriber.reached = subscriber.reached.min(from);
                    subscriber.released = subscriber.released.min(from);
                }
            } else {
                let count = world.rng.usize(..5);
                let commit = world.apply(count, true);
                subscribers.iter_mut().for_each(|subscriber| {
                    WorkBudget::run_without_pause(async |budget| subscriber.feed.applied(&commit, budget).await)
                });
            }
            subscribers.retain_mut(|subscriber| {
                subscriber.released = subscriber.released.max(subscriber.confirmed_end(&world));
                subscriber.feed.confirm_below(subscriber.confirmed_end(&world));
                for _ in 0..world.rng.choice([0, 0, 0, 0, 0, 0, 0, 1, 2, 99]).unwrap() {
                    match subscriber.take(&world) {
                        Ok(true) => {}
                        Ok(false) => break,
                        Err(error) => {
                            assert!(subscriber.bounded && error.code == Code::SubscriptionLost);
                            return false;
                        }
                    }
                }
                true
            });
        }
    });
}

struct Scene {
    state: State,
    feed: RowQueue,
}

impl Scene {
    /// Block 0 sets row 1 to 10, and block 1 to 11. The feed follows positive amounts.
    fn new(seed: bool, confirmed_end: u64, promised_final: bool) -> Self {
        let mut state = amounts();
        for block in 0..2 {
            state.apply(block, puts(&state, [(1, 10 + block as i64)]), true).unwrap();
        }
        let positive = query(&state, json!({ "where": { "amount": { "gt": 0 } } }));
        Self { feed: open(&state, positive, seed, confirmed_end, promised_final).unwrap(), state }
    }

    fn apply(&mut self, block: u64, id: u64, amount: i64) {
        WorkBudget::run_without_pause(async |budget| {
            self.feed.applied(&self.state.apply(block, puts(&self.state, [(id, amount)]), true).unwrap(), budget).await
        });
    }

    fn revert(&mut self, from: u64) {
        WorkBudget::run_without_pause(async |budget| {
            self.feed.reverted(from, &self.state.revert(from).unwrap(), budget).await
        });
    }

    fn items(&mut self, confirmed_end: u64) -> Vec<Value> {
        std::iter::from_fn(|| self.feed.take(confirmed_end).unwrap()).map(|item| item.parse().unwrap()).collect()
    }
}

#[test]
fn a_gated_seed_is_the_state_at_the_gate_and_a_rollback_can_empty_it() {
    let mut scene = Scene::new(true, 1, false);
    assert_eq!(scene.items(1), [json!({ "kind": "seed", "at": "origin", "rows": [{ "id": 1, "amount": 10 }] })]);
    scene.revert(1);
    assert!(scene.items(1).is_empty());
    scene.revert(0);
    assert_eq!(scene.items(0), [json!({ "kind": "rolledBack", "forkPoint": -1, "puts": [], "deletes": [1] })]);
}

#[test]
fn only_a_feed_that_was_given_something_past_the_fork_hears_of_it() {
    let mut scene = Scene::new(false, 2, false);
    scene.apply(2, 1, 12);
    scene.revert(1);
    assert!(scene.items(9).is_empty());
    scene.apply(1, 1, -1);
    assert_eq!(scene.items(9), [json!({ "kind": "changed", "block": 1, "puts": [], "deletes": [1] })]);
    scene.apply(2, 2, -5);
    scene.revert(2);
    assert!(scene.items(9).is_empty());
    scene.revert(1);
    let rollback = json!({ "kind": "rolledBack", "forkPoint": 0, "puts": [{ "id": 1, "amount": 10 }], "deletes": [] });
    assert_eq!(scene.items(9), [rollback]);
}

#[test]
fn a_rollback_into_what_was_promised_final_fails_for_good() {
    let mut scene = Scene::new(true, 1, true);
    scene.revert(1);
    assert_eq!(scene.items(1).len(), 1);
    scene.revert(0);
    scene.apply(0, 1, 5);
    for _ in 0..2 {
        assert_eq!(scene.feed.take(1).unwrap_err().code, Code::FinalityViolated);
    }
}

#[test]
fn a_frozen_taker_gets_merged_blocks_less_those_that_were_reverted() {
    let mut scene = Scene::new(false, 2, false);
    scene.feed.set_backlog_limit(1000);
    for block in 2..500 {
        scene.feed.confirm_below(block + 1);
        scene.apply(block, 1, block as i64);
    }
    scene.revert(300);
    let merged = json!({ "kind": "changed", "block": 299, "puts": [{ "id": 1, "amount": 299 }], "deletes": [] });
    assert_eq!(scene.items(300), [merged]);
}

#[test]
fn a_backlog_that_cannot_be_merged_fails_and_never_skips() {
    let mut scene = Scene::new(false, u64::MAX, false);
    scene.feed.set_backlog_limit(1000);
    (2..100).for_each(|block| scene.apply(block, block, 1));
    assert_eq!(scene.feed.take(100).unwrap_err().code, Code::SubscriptionLost);
}

#[test]
fn what_cannot_be_served_is_refused_at_once() {
    let mut state = amounts();
    state.apply(9, puts(&state, [(1, 1)]), false).unwrap();
    let refusal =
        |asked, confirmed_end| open(&state, query(&state, asked), true, confirmed_end, false).err().map(|e| e.code);
    assert_eq!(refusal(json!({}), 10), None);
    assert_eq!(refusal(json!({}), 9), Some(Code::BlockUnavailable));
    assert_eq!(refusal(json!({ "limit": 5 }), 10), Some(Code::InvalidQuery));
}
