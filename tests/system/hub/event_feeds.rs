//! `events.subscribe`.

use super::{event_blocks, events, failure, field, follow, synced};
use crate::harness::{App, Stage, TOKENS, Tab, holder, transfer};
use fastrand::Rng;
use serde_json::{Value, json};

const FINALITY: u64 = 12;

struct Subscriber {
    id: u32,
    query: Value,
    /// The only recipient that it asks about.
    to: Option<u64>,
    depth: u64,
    /// The first block that is news to it.
    since: u64,
    /// It takes items in one round of so many.
    sloth: u32,
    /// Resumed from a cursor, it can tell only its last event, so a second rollback may concern none.
    has_resumed: bool,
    held: Vec<(u64, Value)>,
    rollbacks: usize,
}

impl Subscriber {
    fn join(rng: &mut Rng, stage: &Stage, tab: &Tab) -> Self {
        tab.synced().unwrap();
        let (confirmations, depth) = match rng.u64(..4) {
            0 => (json!("final"), FINALITY),
            1 => (json!(0), 0),
            _ => Some(rng.u64(1..20)).map(|depth| (json!(depth), depth)).unwrap(),
        };
        let (to, from_start) = (rng.bool().then(|| rng.u64(..6)), rng.bool());
        let mut query = json!({ "from": if from_start { "start" } else { "now" }, "confirmations": confirmations });
        to.inspect(|to| query["where"] = json!({ "to": holder(*to) }));
        let id = tab.subscribe(events(query.clone()));
        query["from"] = tab.wait(id).unwrap();
        let since = if from_start { 0 } else { (stage.node.head() + 1).saturating_sub(depth) };
        let sloth = rng.choice([1, 3, 150]).unwrap();
        Self { id, query, to, depth, since, sloth, has_resumed: false, held: Vec::new(), rollbacks: 0 }
    }

    fn resume(&mut self, tab: &Tab) {
        (self.id, self.has_resumed) = (tab.subscribe(events(self.query.clone())), true);
    }

    fn hear(&mut self, items: Vec<Value>, highest_head: u64) {
        for item in items {
            self.query["from"] = item["cursor"].clone();
            if let Some(fork) = item["forkPoint"].as_i64() {
                let before = self.held.len();
                self.held.retain(|(block, _)| *block as i64 <= fork);
                let may_be_idle = self.has_resumed && self.rollbacks > 0;
                assert!(self.held.len() < before || may_be_idle, "{item} took nothing back");
                self.rollbacks += 1;
            }
            for event in item["events"].as_array().into_iter().flatten() {
                let block = event["blockNumber"].as_u64().unwrap();
                assert!(block + self.depth <= highest_head, "block {block} was released early");
                self.held.push((block, json!([event["blockHash"], event["logIndex"]])));
            }
        }
    }

    fn assert_truth(&self, stage: &Stage) {
        // A reorg below its start makes the blocks from the fork on news too.
        let since = self.held.first().map_or(self.since, |(block, _)| self.since.min(*block));
        let mut truth = Vec::new();
        for block in stage.node.blocks(since, stage.node.head() - self.depth) {
            let logs = block.logs.iter().filter(|log| self.to.is_none_or(|to| log.topics[2] == holder(to).into_word()));
            truth.extend(logs.map(|log| (block.number, json!([block.hash, log.log_index]))));
        }
        assert_eq!(self.held, truth, "{}", self.query);
    }
}

#[test]
fn every_subscriber_rebuilds_the_truth_and_hears_only_of_its_own_rollbacks() {
    let mut rollbacks = 0;
    for seed in 0..12 {
        let (stage, mut rng) = (Stage::new(seed), Rng::with_seed(seed));
        stage.mine_transfers(30);
        let connect = || stage.connect(&App::default(), json!({ "finality": FINALITY, "pollInterval": 200 }));
        let (mut tab, mut subscribers) = (connect(), Vec::<Subscriber>::new());
        for _ in 0..200 {
            let mut blocks = 1;
            match rng.u8(..40) {
                0..=2 => subscribers.push(Subscriber::join(&mut rng, &stage, &tab)),
                3..=7 => {
                    blocks = rng.u64(1..FINALITY);
                    stage.node.reorg(blocks);
                }
                8 if seed % 2 == 0 => {
                    stage.crash();
                    tab = connect();
                    subscribers.iter_mut().for_each(|subscriber| subscriber.resume(&tab));
                }
                _ => {}
            }
            for _ in 0..blocks {
                let logs = (0..rng.usize(..3)).map(|_| transfer(TOKENS[0], rng.u64(..6), rng.u64(..6), 1));
                stage.node.mine(logs.collect());
            }
            stage.runtime.advance(rng.f64() * 500.0);
            for subscriber in subscribers.iter_mut().filter(|subscriber| rng.u32(..subscriber.sloth) == 0) {
                subscriber.hear(tab.take(subscriber.id), stage.node.head());
            }
        }
        tab.synced().unwrap();
        for subscriber in &mut subscribers {
            subscriber.hear(tab.drain(subscriber.id), stage.node.head());
            assert_eq!(failure(&tab, subscriber.id), None, "seed {seed}: {}", subscriber.query);
            subscriber.assert_truth(&stage);
            assert!(subscriber.depth < FINALITY || subscriber.rollbacks == 0, "seed {seed}: {}", subscriber.query);
            rollbacks += subscriber.rollbacks;
        }
    }
    assert!(rollbacks > 50, "only {rollbacks} rollbacks were heard");
}

#[test]
fn history_that_is_still_being_fetched_is_not_news() {
    let stage = Stage::new(1);
    stage.server.profile.borrow_mut().max_blocks = 20;
    stage.mine_transfers(300);
    let tab = stage.dial(&App::default(), json!({}));
    let [now, start] = ["now", "start"].map(|from| tab.subscribe(events(json!({ "from": from }))));
    tab.wait(now).unwrap();
    assert_eq!(tab.status()["phase"], "syncing");
    follow(&stage, &tab, 2);
    assert_eq!(event_blocks(&tab.drain(now)), [301, 302]);
    assert_eq!(event_blocks(&tab.drain(start)), (1..=302).collect::<Vec<_>>());
}

#[test]
fn a_cursor_resumes_after_a_restart_or_is_rolled_back_if_its_block_was_orphaned() {
    let app = App::default();
    let (stage, tab) = synced(&app, 5, json!({}));
    let feed = tab.subscribe(events(json!({ "from": "start" })));
    let early = tab.drain(feed).pop().unwrap()["cursor"].clone();
    follow(&stage, &tab, 3);
    let late = tab.drain(feed).pop().unwrap()["cursor"].clone();
    stage.crash();
    stage.node.reorg(2);
    stage.mine_transfers(3);
    let tab = stage.connect(&app, json!({}));
    tab.synced().unwrap();

    let items = tab.drain(tab.subscribe(events(json!({ "from": early }))));
    assert_eq!((field(&items, "kind"), event_blocks(&items)), (vec![json!("events")], vec![6, 7, 8, 9]));
    let items = tab.drain(tab.subscribe(events(json!({ "from": late }))));
    assert_eq!(items[0]["kind"], "rolledBack");
    let fork = items[0]["forkPoint"].as_u64().unwrap();
    assert!((5..=6).contains(&fork), "{fork}");
    assert_eq!(event_blocks(&items), (fork + 1..=9).collect::<Vec<_>>());
}

#[test]
fn a_live_page_of_events_is_silent_until_it_changes() {
    let (stage, tab) = synced(&App::default(), 5, json!({}));
    let query = json!({ "where": { "to": holder(9) }, "order": "desc", "limit": 1 });
    let live = tab.subscribe(json!({ "kind": "watchEvents", "query": query }));
    assert_eq!(field(&tab.drain(live), "events"), [json!([])]);
    follow(&stage, &tab, 2);
    assert!(tab.drain(live).is_empty());
    stage.node.mine(vec![transfer(TOKENS[0], 0, 9, 1)]);
    tab.synced().unwrap();
    assert_eq!(event_blocks(&tab.drain(live)), [8]);
    stage.node.reorg(1);
    follow(&stage, &tab, 1);
    assert_eq!(field(&tab.drain(live), "events"), [json!([])]);
}

#[test]
fn a_cursor_that_saw_lost_commits_is_rolled_back_whatever_the_clock_says() {
    for clock_moves in [0.0, -3_600_000.0] {
        let (stage, app) = (Stage::new(1), App::default());
        stage.runtime.advance(86_400_000.0);
        stage.mine_transfers(10);
        let restart = |records| {
            stage.crash();
            stage.disk.edit(|stored| *stored = records);
            stage.connect(&app, json!({}))
        };
        stage.connect(&app, json!({})).synced().unwrap();
        let before = stage.disk.edit(|records| records.clone());

        let tab = restart(before.clone());
        stage.mine_transfers(2);
        tab.synced().unwrap();
        let feed = tab.subscribe(json!({ "kind": "events", "query": { "from": "start" } }));
        let cursor = tab.drain(feed).pop().unwrap()["cursor"].clone();

        stage.node.reorg(2);
        stage.mine_transfers(3);
        stage.runtime.move_wall_clock(clock_moves);
        restart(before).synced().unwrap();
        let tab = restart(stage.disk.edit(|records| records.clone()));
        let feed = tab.subscribe(json!({ "kind": "events", "query": { "from": cursor } }));
        assert_eq!(tab.drain(feed)[0]["forkPoint"], 10);
    }
}
