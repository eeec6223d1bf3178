//! A row subscription on the canonical fold. Whatever has to test rows is done in turns, while later changes wait.

use super::answer::within_limit;
use super::background::BackgroundRunner;
use super::{Confirmations, Outlet, RowFeed};
use crate::error::{Code, Error, Result};
use crate::fold::Fold;
use crate::runtime::{Background, Pace, Pending};
use crate::state::{Commit, Query};
use std::rc::Rc;

/// The changes that may wait while earlier ones are being tested.
const MOST_WAITING_CHANGES: usize = 1_000_000;

pub struct OpenRows {
    feed: Background<Result<RowFeed>>,
    /// What has happened since the work on `feed` began.
    waiting: Vec<Happening>,
    /// Where the gate stood when that work began.
    gate: u64,
    is_confirmed: bool,
    pub confirmations: Confirmations,
    /// The canonical fold, held so that its rows can be compared with those of the next.
    fold: Rc<Fold>,
    runner: BackgroundRunner,
}

#[derive(Clone)]
pub struct Happening {
    pub commits: Rc<[Rc<Commit>]>,
    /// `None` if the commits were applied.
    pub reverted_from: Option<u64>,
}

pub fn lost(cause: &str) -> Error {
    Code::SubscriptionLost.error(format!("{cause} Subscribe again, with a seed."))
}

pub const OTHER_ROWS: &str = "A generation with other rows has become canonical.";

impl OpenRows {
    pub fn open(
        fold: Rc<Fold>,
        query: Query,
        seed: bool,
        confirmations: Confirmations,
        gate: u64,
        runner: &BackgroundRunner,
        turn: &Pace,
    ) -> Self {
        let (state, promised_final) = (fold.state().snapshot(gate), confirmations == Confirmations::Final);
        let feed = runner.start(turn, |pace| {
            Box::pin(async move {
                within_limit(&pace, RowFeed::open(&state, query, seed, gate, promised_final, &pace)).await?
            })
        });
        Self {
            feed,
            waiting: Vec::new(),
            gate: confirmations.gate(&fold),
            is_confirmed: false,
            confirmations,
            fold,
            runner: runner.clone(),
        }
    }

    pub fn note(&mut self, happening: &Happening) {
        self.waiting.push(happening.clone());
    }

    /// Sends what is ready. True if the subscriber has been given all that there is.
    pub fn send(&mut self, outlet: &Outlet, turn: &Pace) -> Result<bool> {
        if matches!(self.feed, Background::Running(..)) {
            if self.feed.done().is_none() {
                let commits = self.waiting.iter().flat_map(|happening| happening.commits.iter());
                let is_too_slow = commits.map(|commit| commit.changes.len()).sum::<usize>() > MOST_WAITING_CHANGES;
                return if is_too_slow {
                    Err(lost("Rows change faster than `where` can be tested."))
                } else {
                    Ok(false)
                };
            }
            // On a busy fold more work is always waiting, so this is the only time to send.
            self.send_ready(outlet)?;
        }
        // A reorg lowers the gate before the fold has undone its blocks. The feed must hear of the undo under the old
        // gate, or it could not tell that blocks which it has released as final are gone.
        if self.fold.valid_next() == self.fold.next() {
            self.gate = self.confirmations.gate(&self.fold);
        }
        if !self.waiting.is_empty() {
            let caught_up = self.catch_up();
            self.feed = self.runner.start(turn, caught_up);
        }
        self.send_ready(outlet)
    }

    /// Moves to the fold that has just become canonical. It fails unless that has the rows that the subscriber has.
    pub fn carry_over(&mut self, fold: Rc<Fold>, query: Query, turn: &Pace) {
        let (caught_up, old_next, new_next) = (self.catch_up(), self.fold.next(), fold.valid_next());
        let (old, new) = (self.fold.state().snapshot(0), fold.state().snapshot(0));
        self.feed = self.runner.start(turn, |pace| {
            Box::pin(async move {
                let feed = caught_up(pace.clone()).await?;
                let given_end = Some(feed.first_owed().min(old_next)).filter(|end| *end <= new_next);
                let moving = feed.moved(&old, &new, query, given_end.ok_or_else(|| lost(OTHER_ROWS))?, &pace);
                within_limit(&pace, moving).await.ok().flatten().ok_or_else(|| lost(OTHER_ROWS))
            })
        });
        (self.gate, self.fold) = (self.confirmations.gate(&fold), fold);
    }

    /// Work that gives the feed once it has taken in all that is waiting. The caller must put a feed back.
    fn catch_up(&mut self) -> impl FnOnce(Rc<Pace>) -> Pending<Result<RowFeed>> + use<> {
        let feed = std::mem::replace(&mut self.feed, Background::Done(Err(Code::SubscriptionLost.error(""))));
        let waiting = std::mem::take(&mut self.waiting);
        |pace| {
            Box::pin(async move {
                let mut feed = feed.result().await?;
                for Happening { commits, reverted_from } in waiting {
                    match reverted_from {
                        Some(from) => feed.reverted(from, &commits, &pace).await,
                        None => {
                            for commit in commits.iter() {
                                feed.applied(commit, &pace).await;
                            }
                        }
                    }
                }
                Ok(feed)
            })
        }
    }

    fn send_ready(&mut self, outlet: &Outlet) -> Result<bool> {
        let Background::Done(feed) = &mut self.feed else { return Ok(false) };
        let feed = feed.as_mut().map_err(|error| error.clone())?;
        if !std::mem::replace(&mut self.is_confirmed, true) {
            outlet.confirm("null");
        }
        feed.release(self.gate);
        while outlet.has_credit() {
            let Some(item) = feed.take(self.gate)? else { return Ok(true) };
            outlet.send(&item);
        }
        Ok(false)
    }
}
