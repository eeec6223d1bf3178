//! Seeded lives with no node: batches of any size, wrong starts and late batches of orphaned branches, among reorgs,
//! crashes, deploys and reverts. Each ends equal to a plain fold of the final chain.

use super::*;
use crate::harness::{Source, rows_of};
use crate::simulator::{Miner, for_each_seed};
use std::rc::Rc;

struct PushedLife {
    rng: fastrand::Rng,
    tab: Tab,
    stage: Stage,
    miner: Rc<Miner>,
    /// The last is the tab's.
    apps: Vec<App>,
}

#[test]
fn every_push_fed_life_ends_exact() {
    for_each_seed(|seed| PushedLife::new(seed).live());
}

impl PushedLife {
    fn new(seed: u64) -> Self {
        let (mut rng, stage) = (fastrand::Rng::with_seed(seed), Stage::new(seed));
        stage.disk.latency.set(rng.choice([0.1, 5.0, 60.0]).unwrap());
        stage.disk.forgetfulness.set(rng.choice([0, 3]).unwrap());
        stage.loader.meter.cost.set(rng.choice([0.0, 2.0]).unwrap());
        let miner = Miner::new(stage.node.clone(), rng.fork(), 600, false);
        miner.grow(rng.choice([60, 200, 900]).unwrap());
        let app = new_app(&mut rng);
        Self { tab: connect(&stage, &app), rng, stage, miner, apps: vec![app] }
    }

    fn live(mut self) {
        for _ in 0..self.rng.usize(10..60) {
            self.act();
            self.stage.runtime.advance(self.rng.choice([0.0, 3.0, 100.0]).unwrap());
        }
        self.miner.outgrow();
        self.stage.runtime.advance(5_000.0);
        let app = new_app(&mut self.rng);
        let last_tab = connect(&self.stage, &app);
        last_tab.promote(&last_tab.add(&app).unwrap()["id"]).unwrap();
        // Damage comes to light only when the fold reads it, and then that part is wanted again.
        for _ in 0..4 {
            push_to_head(&self.stage, &last_tab, self.rng.u64(20..500));
            self.stage.runtime.advance(30_000.0);
        }
        self.stage.assert_exact(&last_tab, &app);
    }

    fn act(&mut self) {
        match self.rng.u8(..20) {
            0 | 1 => self.miner.grow(self.rng.choice([1, 2, 5, 150]).unwrap()),
            2..=4 => self.miner.reorg(),
            5 if self.rng.u8(..4) == 0 => self.miner.reset(),
            6 | 7 => self.crash(),
            8 => {
                self.apps.push(new_app(&mut self.rng));
                self.tab = connect(&self.stage, self.apps.last().unwrap());
            }
            9 => _ = self.tab.send(json!({ "op": "promote", "generation": self.tab.slot("predecessor") })),
            10 | 11 => _ = push_to_head(&self.stage, &self.tab, self.rng.u64(20..500)),
            12 | 13 => self.check_a_read(),
            _ => self.send_a_batch(),
        }
    }

    fn send_a_batch(&mut self) {
        let streams = self.tab.op("streams");
        let Some(stream_info) = self.rng.choice(streams.as_array().unwrap()) else { return };
        let (current, orphaned) = (self.stage.node.world.chain.borrow(), self.miner.orphaned.borrow());
        let chain = orphaned.last().filter(|_| self.rng.u8(..6) == 0).unwrap_or(&current);
        let expected = stream_info["expectedFromBlock"].as_u64().unwrap();
        let from = if self.rng.u8(..4) == 0 { self.rng.u64(..=chain.head) } else { expected.min(chain.head) };
        let to = chain.head.min(from + self.rng.choice([0, 3, 40, 1_000]).unwrap());
        self.tab.send(request(batch_of(chain, &stream_info["stream"], from, to)));
    }

    fn crash(&mut self) {
        self.send_a_batch();
        self.stage.disk.commits_left.set(self.rng.u64(..3));
        self.stage.runtime.advance(200.0);
        self.stage.crash();
        if self.rng.u8(..4) == 0
            && let Some(key) = self.rng.choice(self.stage.disk.keys(""))
        {
            self.stage.disk.damage(&key);
        }
        let options = json!({ "endpoints": [], "reattach": self.rng.bool() });
        self.tab = self.stage.connect(self.apps.last().unwrap(), options);
    }

    /// Every answer is a whole fold of one branch, by one app, up to the block that it names.
    fn check_a_read(&self) {
        let Some(Ok(page)) = self.tab.answer(self.tab.ask_list(json!({}))) else { return };
        let (rows, block) = (rows_of(&page["rows"]), page["block"].as_u64().unwrap_or(0));
        let folds_to_rows = |chain: &Chain| {
            let blocks: Vec<_> = chain.blocks(0, block).cloned().collect();
            self.apps.iter().any(|app| app.fold(&blocks) == rows)
        };
        let (current, orphaned) = (self.stage.node.world.chain.borrow(), self.miner.orphaned.borrow());
        assert!(folds_to_rows(&current) || orphaned.iter().rev().any(folds_to_rows), "a read gave {page}");
    }
}

fn new_app(rng: &mut fastrand::Rng) -> App {
    let source = rng.choice([Source::One, Source::One, Source::Two, Source::Factory, Source::From(50)]).unwrap();
    App { source, edition: rng.i64(0..2), ..App::default() }
}
