//! Every subscription of an indexer, and the fan-out to them.

use super::answer::AsOf;
use super::background::BackgroundRunner;
use super::moved::MovedQueue;
use super::open_rows::{Happening, OTHER_ROWS, OpenRows, lost};
use super::queue::ReadQueue;
use super::round::{Round, admit_watch, carry_over};
use super::{LiveId, LiveQueries, Outlet, TransactionWatch};
use crate::error::{Code, Error, Result};
use crate::fold::{Fold, FoldUpdate};
use crate::protocol::StateMoved;
use crate::runtime::{Background, Pace, Runtime, Signal, TURN_WORK, Task};
use crate::state::Commit;
use serde_json::Value;
use std::collections::BTreeMap;
use std::rc::Rc;

/// For each session.
pub const MOST_SUBSCRIPTIONS: usize = 10_000;

/// What all subscriptions together may do in the task that publishes.
const PUBLISH_WORK: u64 = 3 * TURN_WORK;

/// What the hub asks of the indexer while it publishes.
pub trait Facts {
    /// The fold that answers this session about this entity. `None`: not yet.
    fn admit(&self, session: u32, entity: &str) -> Result<Option<Rc<Fold>>>;
    fn canonical(&self) -> Option<(Rc<Fold>, AsOf)>;
    /// This session's own processor is still catching up, whatever the canonical fold has done.
    fn awaits_own(&self, session: u32) -> bool;
    /// Why the canonical fold no longer follows the chain.
    fn halt(&self) -> Option<Error>;
    fn finality(&self) -> Option<u64>;
    /// As JSON. `None` while there is no value.
    fn latest(&self, session: u32, topic: &Latest) -> Option<String>;
}

pub enum Latest {
    Status,
    Tabs,
    Head,
    ChainParams,
    /// With the task that asks the node, which ends with its last subscriber.
    Transaction(Rc<(Rc<TransactionWatch>, Task)>),
}

/// A query as the tab wrote it, kept so that it can be put to the next canonical fold too.
pub struct Asked {
    pub entity: String,
    pub query: Option<Value>,
}

pub enum Feed {
    Latest {
        topic: Latest,
        sent: Option<String>,
    },
    Moved(MovedQueue),
    Watch {
        asked: Asked,
        /// `None` while it waits to be admitted. One that is refused asks again with each round.
        live: Option<Result<LiveId>>,
        sent: Option<(Rc<str>, bool)>,
        stale: bool,
    },
    Rows {
        asked: Asked,
        /// The first block whose changes are owed, if the subscription was asked for before it could open.
        from: Option<u64>,
        open: Option<Box<OpenRows>>,
    },
    /// Fed by a task, since it reads the stream.
    Pumped(Task),
}

impl Feed {
    /// A tab's live queries and transactions go out together, so that `indexed` comes with the rows that show it.
    pub(super) fn moves_in_step(&self) -> bool {
        matches!(self, Self::Watch { .. } | Self::Latest { topic: Latest::Transaction(_), .. })
    }
}

pub struct Hub {
    /// By session and request.
    subscriptions: BTreeMap<(u32, u32), (Rc<Outlet>, Feed)>,
    live: LiveQueries,
    /// For each session that has one: the work on its live queries that are behind.
    jobs: Vec<(u32, Background<()>)>,
    runner: BackgroundRunner,
    pub reads: ReadQueue,
    /// Makes tokens differ between workers.
    salt: u64,
    tokens: u64,
}

impl Hub {
    pub fn new(runtime: Rc<dyn Runtime>) -> Self {
        Self {
            subscriptions: BTreeMap::new(),
            live: LiveQueries::default(),
            jobs: Vec::new(),
            reads: ReadQueue::default(),
            salt: runtime.random(),
            runner: BackgroundRunner { runtime, finished: Signal::default() },
            tokens: 0,
        }
    }

    /// Raised when long work on a subscription has ended, so that there may be more to publish.
    pub fn background_finished(&self) -> &Signal {
        &self.runner.finished
    }

    pub fn coherence(&self) -> String {
        format!("{:x}-{}", self.salt, self.tokens)
    }

    pub fn subscribe(&mut self, session: u32, id: u32, outlet: Rc<Outlet>, feed: Feed) -> Result<()> {
        if self.subscriptions.len() >= MOST_SUBSCRIPTIONS && self.of_session(session).count() >= MOST_SUBSCRIPTIONS {
            let message =
                format!("A connection has at most {MOST_SUBSCRIPTIONS} subscriptions. Stop those that are not in use.");
            return Err(Code::LimitExceeded.error(message));
        }
        if matches!(feed, Feed::Latest { .. } | Feed::Moved(_) | Feed::Watch { .. }) {
            outlet.confirm("null");
        }
        self.cancel(session, id);
        self.subscriptions.insert((session, id), (outlet, feed));
        Ok(())
    }

    pub fn credit(&self, session: u32, id: u32, items: u32) {
        self.subscriptions.get(&(session, id)).inspect(|(outlet, _)| outlet.add_credit(items));
    }

    pub fn cancel(&mut self, session: u32, id: u32) {
        if let Some((_, Feed::Watch { live: Some(Ok(live)), .. })) = self.subscriptions.remove(&(session, id)) {
            self.live.release(live);
        }
    }

    pub fn cancel_session(&mut self, session: u32) {
        self.of_session(session).collect::<Vec<_>>().into_iter().for_each(|id| self.cancel(session, id));
        self.jobs.retain(|(owner, _)| *owner != session);
        self.reads.forget(session);
    }

    pub fn transactions(&self) -> impl Iterator<Item = &Rc<(Rc<TransactionWatch>, Task)>> {
        self.subscriptions.values().filter_map(|(_, feed)| match feed {
            Feed::Latest { topic: Latest::Transaction(watch), .. } => Some(watch),
            _ => None,
        })
    }

    /// Something has happened to the canonical fold.
    pub fn note(&mut self, fold: &Fold, effect: FoldUpdate) {
        let generation = || fold.id().to_string();
        match effect {
            FoldUpdate::Applied { blocks, commits, ranges } => {
                self.note_commits(commits, None);
                self.transactions().for_each(|watch| watch.0.look_in(blocks));
                for moved in ranges {
                    let entities = fold.definition().schema.entities();
                    self.signal(StateMoved::Applied {
                        from_block: moved.from_block,
                        block: moved.block,
                        hash: const_hex::encode_prefixed(moved.hash),
                        entities: moved.entities.iter().map(|entity| entities[*entity].name.clone()).collect(),
                        generation: generation(),
                        coherence: self.coherence(),
                    });
                }
            }
            FoldUpdate::Retracted { from, commits } => {
                match commits {
                    Some(commits) => self.note_commits(commits, Some(from)),
                    None => {
                        let cause = "The chain changed below the undo window, so the state is being folded again.";
                        self.start_over(cause, &|_, _, _| None);
                    }
                }
                self.transactions().for_each(|watch| watch.0.take_back(from));
                self.tokens += 1;
                let (fork_point, coherence) = (from as i64 - 1, self.coherence());
                self.signal(StateMoved::Retracted { fork_point, generation: generation(), coherence });
            }
        }
    }

    pub fn repoint(&mut self, generation: String, facts: &dyn Facts) {
        let turn = Pace::one_turn(PUBLISH_WORK);
        self.start_over(OTHER_ROWS, &|session, asked, open| carry_over(facts, session, asked, open, &turn));
        let canonical = facts.canonical().map(|(fold, _)| fold);
        self.transactions().for_each(|watch| watch.0.doubt(canonical.as_deref()));
        self.tokens += 1;
        self.signal(StateMoved::Repointed { generation, coherence: self.coherence() });
    }

    /// Gives every subscription what it is owed and has credit for. The caller flushes the ports.
    pub fn publish(&mut self, facts: &dyn Facts) {
        let (canonical, turn) = (facts.canonical(), Pace::one_turn(PUBLISH_WORK));
        self.admit_watches(facts);
        if let Some((fold, as_of)) = &canonical {
            self.refresh_watches(fold, *as_of, &turn);
        }
        let round = Round { facts, canonical, halt: facts.halt(), live: &self.live, turn: &turn, runner: &self.runner };
        let (mut failed, mut behind) = (Vec::new(), Vec::new());
        for ((session, _), (outlet, feed)) in &self.subscriptions {
            // It is waited for only until it has news, since on a busy fold it may always be behind.
            let awaits_job = matches!(feed, Feed::Watch { live: Some(Ok(live)), sent: Some(_), stale: false, .. }
                if self.live.is_behind(*live));
            if (awaits_job || !outlet.has_credit() && feed.moves_in_step()) && behind.last() != Some(session) {
                behind.push(*session);
            }
        }
        for ((session, id), (outlet, feed)) in &mut self.subscriptions {
            let may_send = outlet.has_credit() && !(feed.moves_in_step() && behind.contains(session));
            match (round.feed(*session, outlet, feed, may_send), feed) {
                (Ok(()), _) => {}
                // The next answer is sent whatever it holds, since it tells the tab that the error is over.
                (Err(error), Feed::Watch { sent, .. }) => {
                    outlet.suspend(&error);
                    *sent = None;
                }
                (Err(error), _) => {
                    outlet.fail(&error);
                    failed.push((*session, *id));
                }
            }
        }
        failed.into_iter().for_each(|(session, id)| self.cancel(session, id));
    }

    fn admit_watches(&mut self, facts: &dyn Facts) {
        for ((session, _), (_, feed)) in &mut self.subscriptions {
            if let Feed::Watch { asked, live: live @ (None | Some(Err(_))), stale, .. } = feed {
                let admitted = admit_watch(facts, *session, asked).transpose();
                *live = admitted
                    .map(|admitted| admitted.map(|(fold, query)| self.live.acquire(&fold.definition().schema, query)));
                *stale = true;
            }
        }
    }

    /// Brings the quick live queries up to date, and starts jobs for the others.
    fn refresh_watches(&mut self, fold: &Fold, as_of: AsOf, turn: &Pace) {
        let state = fold.state();
        let news = self.live.refresh(&state, as_of, &|| self.runner.runtime.now(), turn);
        let news = std::collections::BinaryHeap::from(news).into_sorted_vec();
        self.jobs.retain_mut(|(_, job)| job.done().is_none());
        let (is_shareable, mut batches) = (state.sharing().is_shareable(), Vec::<(u32, Vec<_>)>::new());
        for ((session, _), (_, feed)) in &mut self.subscriptions {
            let Feed::Watch { live: Some(Ok(live)), stale, .. } = feed else { continue };
            *stale |= news.binary_search(live).is_ok();
            if is_shareable
                && self.jobs.iter().all(|(owner, _)| owner != session)
                && let Some(job) = self.live.take_job(*live)
            {
                match batches.last_mut().filter(|(owner, _)| owner == session) {
                    Some((_, batch)) => batch.push(job),
                    None => batches.push((*session, vec![job])),
                }
            }
        }
        // A tab's jobs share a snapshot, so that its live queries stay in step.
        for (session, batch) in batches {
            let snapshot = state.snapshot(u64::MAX);
            let running = self.runner.start(turn, |pace| {
                Box::pin(async move {
                    // Each was tried in this task already, and an end that comes later brings about the next round.
                    pace.pause().await;
                    for job in batch {
                        job.run(&snapshot, as_of, &pace).await;
                    }
                })
            });
            self.jobs.push((session, running));
        }
    }

    fn note_commits(&mut self, commits: &[Rc<Commit>], reverted_from: Option<u64>) {
        commits.iter().for_each(|commit| self.live.note(commit, reverted_from.is_some()));
        let happening = Happening { commits: commits.into(), reverted_from };
        for (_, feed) in self.subscriptions.values_mut() {
            if let Feed::Rows { open: Some(open), .. } = feed {
                open.note(&happening);
            }
        }
    }

    /// The state is another one: live queries are put to it afresh, and row subscriptions fail unless `carry` saves them.
    fn start_over(&mut self, cause: &str, carry: &dyn Fn(u32, &Asked, &mut OpenRows) -> Option<()>) {
        (self.live, self.jobs) = Default::default();
        self.subscriptions.retain(|(session, _), (outlet, feed)| match feed {
            Feed::Watch { live, .. } => {
                *live = None;
                true
            }
            Feed::Rows { asked, open: Some(open), .. } => {
                let goes_on = carry(*session, asked, open).is_some();
                if !goes_on {
                    outlet.fail(&lost(cause));
                }
                goes_on
            }
            _ => true,
        });
    }

    fn signal(&mut self, signal: StateMoved) {
        for (_, feed) in self.subscriptions.values_mut() {
            if let Feed::Moved(queue) = feed {
                queue.push(signal.clone());
            }
        }
    }

    fn of_session(&self, session: u32) -> impl Iterator<Item = u32> {
        self.subscriptions.range((session, 0)..=(session, u32::MAX)).map(|((_, id), _)| *id)
    }
}
