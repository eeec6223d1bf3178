//! Every subscription of an indexer, and the fan-out to them.

use super::answer::AsOf;
use super::moved::MovedQueue;
use super::round::{OpenRows, Round, carry_over};
use super::{LiveId, LiveQueries, Outlet, RowFeed, TransactionWatch};
use crate::error::{Code, Error, Result};
use crate::fold::{Effect, Fold};
use crate::protocol::StateMoved;
use crate::runtime::Task;
use foldhash::HashMap;
use serde_json::Value;
use std::collections::BTreeMap;
use std::rc::Rc;

/// For each session.
pub const MOST_SUBSCRIPTIONS: usize = 10_000;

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
        live: Option<(LiveId, usize)>,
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
    /// Rendered once for all tabs, until the result changes.
    pages: HashMap<LiveId, Rc<str>>,
    /// Makes tokens differ between workers.
    salt: u64,
    tokens: u64,
}

impl Hub {
    pub fn new(salt: u64) -> Self {
        Self {
            subscriptions: BTreeMap::new(),
            live: LiveQueries::default(),
            pages: HashMap::default(),
            salt,
            tokens: 0,
        }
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
        if let Some((_, Feed::Watch { live: Some((live, _)), .. })) = self.subscriptions.remove(&(session, id)) {
            self.live.release(live);
            self.pages.remove(&live);
        }
    }

    pub fn cancel_session(&mut self, session: u32) {
        self.of_session(session).collect::<Vec<_>>().into_iter().for_each(|id| self.cancel(session, id));
    }

    pub fn transactions(&self) -> impl Iterator<Item = &Rc<(Rc<TransactionWatch>, Task)>> {
        self.subscriptions.values().filter_map(|(_, feed)| match feed {
            Feed::Latest { topic: Latest::Transaction(watch), .. } => Some(watch),
            _ => None,
        })
    }

    /// Something has happened to the canonical fold.
    pub fn note(&mut self, fold: &Fold, effect: Effect) {
        let generation = || fold.id.clone();
        match effect {
            Effect::Applied { trail, commits, moves } => {
                commits.iter().for_each(|commit| self.live.note(commit, false));
                self.row_feeds().for_each(|feed| commits.iter().for_each(|commit| feed.applied(commit)));
                self.transactions().for_each(|watch| watch.0.look_in(trail));
                for moved in moves {
                    let entities = fold.definition.schema.entities();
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
            Effect::Retracted { from, commits } => {
                match commits {
                    Some(commits) => {
                        commits.iter().for_each(|commit| self.live.note(commit, true));
                        self.row_feeds().for_each(|feed| feed.reverted(from, commits));
                    }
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
        let cause = "A generation with other rows has become canonical.";
        self.start_over(cause, &|session, asked, open| carry_over(facts, session, asked, open));
        let canonical = facts.canonical().map(|(fold, _)| fold);
        self.transactions().for_each(|watch| watch.0.doubt(canonical.as_deref()));
        self.tokens += 1;
        self.signal(StateMoved::Repointed { generation, coherence: self.coherence() });
    }

    /// Gives every subscription what it is owed and has credit for. The caller flushes the ports.
    pub fn publish(&mut self, facts: &dyn Facts) {
        let canonical = facts.canonical();
        let changed = canonical.as_ref().map(|(fold, _)| self.live.refresh(&fold.state())).unwrap_or_default();
        let changed = std::collections::BinaryHeap::from(changed).into_sorted_vec();
        for live in &changed {
            self.pages.remove(live);
        }
        let mut round = Round { facts, canonical, halt: facts.halt(), live: &mut self.live, pages: &mut self.pages };
        let (mut failed, mut behind) = (Vec::new(), Vec::new());
        for ((session, _), (outlet, feed)) in &self.subscriptions {
            if !outlet.has_credit() && feed.moves_in_step() && behind.last() != Some(session) {
                behind.push(*session);
            }
        }
        for ((session, id), (outlet, feed)) in &mut self.subscriptions {
            if let Feed::Watch { live: Some((live, _)), stale, .. } = feed {
                *stale |= changed.binary_search(live).is_ok();
            }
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

    /// The state is another one: live queries are put to it afresh, and row subscriptions fail unless `carry` saves them.
    fn start_over(&mut self, cause: &str, carry: &dyn Fn(u32, &Asked, &mut OpenRows) -> Option<()>) {
        (self.live, self.pages) = Default::default();
        self.subscriptions.retain(|(session, _), (outlet, feed)| match feed {
            Feed::Watch { live, .. } => {
                *live = None;
                true
            }
            Feed::Rows { asked, open: Some(open), .. } => {
                let goes_on = carry(*session, asked, open).is_some();
                if !goes_on {
                    outlet.fail(&Code::SubscriptionLost.error(format!("{cause} Subscribe again, with a seed.")));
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

    fn row_feeds(&mut self) -> impl Iterator<Item = &mut RowFeed> {
        self.subscriptions.values_mut().filter_map(|(_, feed)| match feed {
            Feed::Rows { open: Some(open), .. } => Some(&mut open.feed),
            _ => None,
        })
    }

    fn of_session(&self, session: u32) -> impl Iterator<Item = u32> {
        self.subscriptions.range((session, 0)..=(session, u32::MAX)).map(|((_, id), _)| *id)
    }
}
