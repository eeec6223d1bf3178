//! One seed: a random world, random things done to it, and then calm.

use super::listener::Listener;
use super::miner::Miner;
use crate::harness::{App, Source, Stage, rows_of};
use crate::node::{Chain, Fault, Faults, Script, Wording};
use serde_json::{Value, json};
use std::rc::Rc;
use tabfold::runtime::Runtime;

pub struct Life {
    seed: u64,
    rng: fastrand::Rng,
    /// Dropped before the stage.
    tabs: Vec<Listener>,
    stage: Stage,
    miner: Rc<Miner>,
    /// Nodes may give well-formed answers that are not the truth. Reorgs then stay within what they call unsettled.
    nodes_lie: bool,
    promotion: &'static str,
    /// Every app that has been offered.
    apps: Vec<App>,
    trace: bool,
}

impl Life {
    pub fn new(seed: u64) -> Self {
        let (mut rng, stage) = (fastrand::Rng::with_seed(seed), Stage::new(seed));
        let nodes_lie = rng.bool();
        {
            let profile = &mut *stage.server.profile.borrow_mut();
            profile.latency_ms = *rng.choice(&[1.0, 20.0, 150.0]).unwrap();
            profile.max_blocks = *rng.choice(&[40, 500, u64::MAX, u64::MAX]).unwrap();
            profile.max_results = *rng.choice(&[40, 100, usize::MAX]).unwrap();
            profile.max_addresses = *rng.choice(&[2, usize::MAX, usize::MAX]).unwrap();
            profile.max_batch = *rng.choice(&[1, 10, 100]).unwrap();
            profile.wording =
                *rng.choice(&[Wording::Hinting, Wording::Numbered, Wording::Unnumbered, Wording::Obscure]).unwrap();
            profile.finalized_depth = *rng.choice(&[None, Some(0), Some(64)]).unwrap();
            (profile.refuses_beyond_head, profile.log_timestamps, profile.calls_by_hash) =
                (rng.bool(), rng.bool(), rng.bool());
            // Nothing in the answer to a call by number tells which branch it ran on.
            profile.calls_by_hash |= nodes_lie;
        }
        let rate = *rng.choice(&[0.0, 0.05, 0.2]).unwrap();
        stage.server.faults.replace(if nodes_lie {
            Faults::all(rate + 0.1)
        } else {
            Faults::only(rate, &Fault::EVIDENT)
        });
        stage.disk.latency.set(*rng.choice(&[0.1, 5.0, 60.0]).unwrap());
        stage.disk.flakiness.set(*rng.choice(&[0.0, 0.0, 0.05]).unwrap());
        stage.disk.forgetfulness.set(*rng.choice(&[0, 3]).unwrap());
        stage.loader.meter.cost.set(*rng.choice(&[0.0, 0.0, 2.0]).unwrap());

        let miner = Miner::new(stage.node.clone(), rng.fork(), if nodes_lie { 60 } else { 600 });
        miner.grow(*rng.choice(&[0, 20, 200, 900]).unwrap());
        let (meddler, chance) = (miner.clone(), *rng.choice(&[0.0, 0.02, 0.08]).unwrap());
        let (trace, node) = (std::env::var_os("TRACE").is_some(), stage.node.clone());
        stage.server.before(move |method, params| {
            meddler.meddle(chance);
            if trace {
                let (now, chain) = (node.world.runtime.now(), node.world.chain.borrow());
                println!("  {now:.0} branch {} head {}: {method} {params}", chain.branch, chain.head);
            }
            Script::Serve
        });
        let promotion = rng.choice(["on-catch-up", "on-catch-up", "immediate", "manual"]).unwrap();
        Self { seed, rng, tabs: Vec::new(), stage, miner, nodes_lie, promotion, apps: Vec::new(), trace }
    }

    pub fn live(mut self) {
        let app = self.new_app();
        self.open_tab(app, false, None);
        for _ in 0..self.rng.usize(5..30) {
            self.act();
            let wait = *self.rng.choice(&[0.0, 3.0, 30.0, 300.0, 2_000.0]).unwrap();
            self.stage.runtime.advance(wait * self.rng.f64());
            self.tend_tabs();
        }
        self.calm_down();
        self.check_end();
    }

    fn act(&mut self) {
        let (action, tab) = (self.rng.u8(..24), self.rng.usize(..self.tabs.len()));
        if self.trace {
            println!("action {action} at head {}: {}", self.stage.node.head(), self.tabs[tab].tab.status());
        }
        let disk = self.stage.disk.clone();
        match action {
            0..=3 if self.rng.u8(..5) > 0 => self.miner.grow(*self.rng.choice(&[1, 1, 2, 5]).unwrap()),
            0..=3 => self.leap(),
            4..=6 => self.miner.reorg(),
            7 if !self.nodes_lie && self.rng.u8(..3) == 0 => self.miner.reset(),
            8..=10 => {
                disk.commits_left.set(self.rng.u64(..6));
                self.stage.runtime.run_until(1_500.0, || disk.commits_left.get() == 0);
                self.crash(action == 10);
            }
            11 | 12 => {
                let app = self.new_app();
                self.open_tab(app, false, None);
            }
            13 => {
                let processor = self.new_app().processor();
                self.tabs[tab]
                    .tab
                    .send(json!({ "op": "addGeneration", "processor": processor, "own": action % 2 == 0 }));
            }
            14 | 15 => {
                let listed = self.ask(tab, json!({ "op": "generations" }));
                if let Some(target) = self.rng.choice(listed.as_array().map_or(&[][..], Vec::as_slice)) {
                    self.tabs[tab].tab.send(json!({ "op": "promote", "generation": target["id"] }));
                }
            }
            16 => drop(self.tabs[tab].tab.send(json!({ "op": "reclaim" }))),
            17 => drop(
                self.tabs[tab]
                    .tab
                    .send(json!({ "op": "resync", "fromBlock": self.rng.u64(..=self.stage.node.head()) })),
            ),
            18 => disk.quota.set(if disk.quota.get() == usize::MAX { disk.bytes() } else { usize::MAX }),
            19 if self.rng.u8(..4) == 0 => disk.clear(),
            20 if self.tabs.len() > 1 => drop(self.tabs.remove(tab)),
            _ => self.check_a_read(tab),
        }
    }

    /// A backend is promised to be caught out only while it is less than 128 blocks behind, so none is left further.
    fn leap(&self) {
        self.stage.node.forget_orphans();
        self.miner.grow(150);
    }

    fn crash(&mut self, with_damage: bool) {
        self.stage.crash();
        for _ in 0..if with_damage { self.rng.usize(1..4) } else { 0 } {
            self.rng.choice(self.stage.disk.keys("")).inspect(|key| self.stage.disk.damage(key));
        }
        for tab in std::mem::take(&mut self.tabs) {
            let reattach = self.rng.bool();
            self.open_tab(tab.app.clone(), reattach, Some(tab));
        }
    }

    fn new_app(&mut self) -> App {
        let source =
            self.rng.choice([Source::One, Source::One, Source::Two, Source::Factory, Source::From(50)]).unwrap();
        let app = App { source, edition: self.rng.i64(0..2), reads: self.rng.u8(..6) == 0, ..App::default() };
        self.apps.push(app.clone());
        app
    }

    fn open_tab(&mut self, app: App, reattach: bool, earlier: Option<Listener>) {
        let options = json!({ "promotion": self.promotion, "reattach": reattach, "pollInterval": 700 });
        // A cursor belongs to the confirmations that it was given under, so they stay the same for a life.
        let confirmations = [0, 0, 3, 40][self.seed as usize % 4];
        self.tabs.push(Listener::new(&self.stage, app, options, confirmations, earlier));
        if self.tabs.len() > 3 {
            self.tabs.remove(0);
        }
    }

    /// Some tabs are slow to take their items.
    fn tend_tabs(&mut self) {
        for mut tab in std::mem::take(&mut self.tabs) {
            if tab.is_gone() {
                self.open_tab(tab.app.clone(), false, Some(tab));
                continue;
            }
            if self.rng.u8(..4) > 0 {
                tab.listen();
            }
            self.tabs.push(tab);
        }
    }

    /// Null if it fails or is slow.
    fn ask(&self, tab: usize, request: Value) -> Value {
        let tab = &self.tabs[tab].tab;
        let id = tab.send(request);
        self.stage.runtime.run_until(200.0, || tab.answer(id).is_some());
        tab.answer(id).and_then(Result::ok).unwrap_or_default()
    }

    /// While nodes tell the truth, every answer is a whole fold of some branch, by some app, up to the block it names.
    fn check_a_read(&mut self, tab: usize) {
        let page = self.ask(tab, json!({ "op": "read", "read": { "entity": "account", "kind": "list" } }));
        let (Some(block), false) = (page["block"].as_u64(), self.nodes_lie) else { return };
        let (rows, current, orphaned) =
            (rows_of(&page["rows"]), self.stage.node.world.chain.borrow(), self.miner.orphaned.borrow());
        let gives = |chain: &Chain, block| {
            let blocks: Vec<_> = chain.blocks(0, block).cloned().collect();
            self.apps.iter().any(|app| app.fold(&blocks) == rows)
        };
        // History is vouched for only at its end, so a reorg below finality can mix it for a while.
        let may_be_mixed = page["caughtUp"] == false && !orphaned.is_empty();
        // A head that is orphaned before its logs are asked for looks empty, until the next look at the head.
        let gave = |chain| gives(chain, block) || gives(chain, block.saturating_sub(1));
        assert!(may_be_mixed || gives(&current, block) || orphaned.iter().rev().any(gave), "a read gave {page}");
    }

    fn calm_down(&mut self) {
        let Stage { server, disk, runtime, .. } = &self.stage;
        server.faults.replace(Faults::none());
        server.before(|_, _| Script::Serve);
        disk.flakiness.set(0.0);
        disk.quota.set(usize::MAX);
        self.miner.outgrow();
        // Long enough for what is under way to end, hung requests too.
        runtime.advance(if self.rng.bool() { 100.0 } else { 5_000.0 });
        let app = self.new_app();
        self.open_tab(app, false, None);
        self.tend_tabs();
    }

    fn check_end(&mut self) {
        // Whatever was asked for earlier may still move the pointer, so the choice is made again until it holds.
        let app = self.tabs[self.tabs.len() - 1].app.clone();
        let options =
            json!({ "promotion": "manual", "pollInterval": 5_000, "caps": { "generations": 9, "streams": 9 } });
        let judge = (0..20).map(|_| self.stage.dial(&app, options.clone())).find(|tab| tab.wait(1).is_ok()).unwrap();
        // A tab that is still connecting would drop the judge's successor.
        self.stage.runtime.run_until(60_000.0, || self.tabs.iter().all(|listener| listener.tab.answer(1).is_some()));
        for _ in 0..2 {
            let generation = judge.add(&app).unwrap()["id"].clone();
            judge.promote(&generation).unwrap();
            judge.synced().unwrap_or_else(|error| self.outlast(&judge, error));
        }
        if self.nodes_lie {
            // Only reading again puts right what a node has left out.
            self.stage.node.mine_empty(300);
            self.stage.runtime.advance(100_000.0);
        }
        if self.trace {
            println!("{app:?}, nodes lie: {}", self.nodes_lie);
            let events = judge.call(json!({ "op": "events" })).unwrap();
            let places =
                events["events"].as_array().unwrap().iter().map(|event| (&event["blockNumber"], &event["blockHash"]));
            places.for_each(|(number, hash)| println!("stored {number} {hash}"));
            let blocks = self.stage.node.blocks(0, self.stage.node.head());
            app.transfers(&blocks).iter().for_each(|(block, _)| println!("mined {} \"{}\"", block.number, block.hash));
        }
        self.stage.assert_exact(&judge, &app);

        let earlier = self.tabs.remove(0);
        let listeners = [
            earlier,
            self.tabs.pop().unwrap_or_else(|| Listener::new(&self.stage, app.clone(), options.clone(), 0, None)),
        ];
        self.tabs.clear();
        for mut listener in listeners.into_iter().filter(|listener| !listener.is_gone()) {
            if listener.tab.status()["outdated"] == true || listener.app.source != app.source {
                continue;
            }
            // A damaged segment may have to be fetched again first.
            let mut quiet = 0;
            for _ in 0..1_000 {
                self.stage.runtime.advance(if quiet == 0 { 500.0 } else { 8_000.0 });
                quiet = if listener.listen() { 0 } else { quiet + 1 };
                if quiet == 3 {
                    break;
                }
            }
            listener.assert_views(&self.stage, &app);
        }

        // What is stored is the same state, with no network.
        judge.synced().unwrap();
        self.stage.disk.forgetfulness.set(0);
        self.stage.disk.damage("");
        self.stage.crash();
        let offline = self.stage.connect(&app, json!({ "endpoints": [], "promotion": "manual" }));
        assert_eq!(offline.rows(), self.stage.expected(&app), "the stored state");
    }

    /// A refusal that the faults made up halts the fetcher, but not for ever.
    fn outlast(&self, judge: &crate::harness::Tab, error: Value) -> Value {
        let recovered = (0..200).any(|_| {
            self.stage.runtime.advance(5_000.0);
            judge.synced().is_ok()
        });
        assert!(recovered, "{error}");
        Value::Null
    }
}
