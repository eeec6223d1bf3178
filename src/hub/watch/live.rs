//! One live query: its answer, and what it takes to bring that up to date.
//!
//! That is done while publishing if it is quick. Otherwise the query is *behind* until a [`Job`] has done it in turns.

use super::window::Window;
use crate::error::Result;
use crate::hub::answer::{AsOf, row_page_members, within_limit};
use crate::runtime::Pace;
use crate::state::{Commit, Page, Query, State};
use futures::FutureExt;
use futures::channel::oneshot;
use std::collections::VecDeque;
use std::rc::Rc;

/// Milliseconds before a query that was too costly is tried again, unless its table has shrunk by an eighth.
const REST: f64 = 60_000.0;

#[derive(Clone)]
pub struct Answer {
    pub page: Rc<Page>,
    /// The page as members of a JSON object, rendered once for all tabs.
    pub members: Rc<str>,
    /// Where the state stood when the page was last known to be right.
    pub as_of: AsOf,
}

pub struct Live {
    pub query: Rc<Query>,
    pub window: Window,
    /// The window's reach, which changes only when it is refreshed.
    pub reach: u64,
    /// Commits that the window has yet to take in, and whether each was reverted.
    pub missed: Missed,
    /// `None` until there is a first one.
    pub answer: Option<Result<Answer>>,
    pub users: usize,
    pub is_touched: bool,
    stage: Stage,
}

type Missed = VecDeque<(Rc<Commit>, bool)>;

enum Stage {
    /// It is refreshed while publishing.
    Quick,
    AwaitsJob,
    Lent(oneshot::Receiver<Outcome>),
    /// It was refused at this time, over this many rows.
    Resting {
        since: f64,
        rows: usize,
    },
}

pub struct Job {
    window: Window,
    missed: Missed,
    earlier: Option<Result<Answer>>,
    outcome: oneshot::Sender<Outcome>,
}

struct Outcome {
    window: Window,
    answer: Result<Answer>,
    was_too_costly: bool,
}

impl Live {
    pub fn new(query: Rc<Query>) -> Self {
        let window = Window::new(query.clone());
        let (missed, stage) = (Missed::new(), Stage::Quick);
        Self { query, window, reach: u64::MAX, missed, answer: None, users: 1, is_touched: false, stage }
    }

    /// Whether its answer may be of an earlier block than the state.
    pub fn is_behind(&self) -> bool {
        !matches!(self.stage, Stage::Quick) || !self.missed.is_empty()
    }

    pub fn miss(&mut self, commit: &Rc<Commit>, reverted: bool) {
        // A resting query reads afresh, so it only needs to know that something has changed.
        if matches!(self.stage, Stage::Resting { .. }) {
            self.missed.clear();
        }
        self.missed.push_back((commit.clone(), reverted));
    }

    /// Does what fits in `turn`. True if there is a new answer, or a job has vouched for the old one.
    pub fn refresh(&mut self, state: &State, as_of: AsOf, now: &dyn Fn() -> f64, turn: &Pace) -> bool {
        let (rows, mut is_news) = (state.rows(self.query.entity()), false);
        match &mut self.stage {
            Stage::Quick => {}
            Stage::AwaitsJob => return false,
            Stage::Resting { since, rows: before } => {
                if self.missed.is_empty() || (rows >= *before - *before / 8 && now() < *since + REST) {
                    return false;
                }
            }
            Stage::Lent(outcome) => match outcome.try_recv() {
                Ok(None) => return false,
                // The tab that ran the job has gone. The window that stands in for the lent one reads afresh.
                Err(oneshot::Canceled) => {}
                Ok(Some(Outcome { window, answer, was_too_costly })) => {
                    (self.window, self.answer, is_news) = (window, Some(answer), true);
                    self.reach = self.window.reach();
                    self.stage = if was_too_costly { Stage::Resting { since: now(), rows } } else { Stage::Quick };
                    if was_too_costly || self.missed.is_empty() {
                        return true;
                    }
                }
            },
        }
        let pace = Pace::one_turn(turn.share());
        let answer = evaluate(&mut self.window, &mut self.missed, &self.answer, state, as_of, &pace).now_or_never();
        turn.count(pace.done() as usize);
        self.stage = if answer.is_some() { Stage::Quick } else { Stage::AwaitsJob };
        let Some(answer) = answer else { return is_news };
        self.reach = self.window.reach();
        let is_same = match (&answer, &self.answer) {
            (Ok(answer), Some(Ok(earlier))) => Rc::ptr_eq(&answer.page, &earlier.page),
            (Err(error), Some(Err(earlier))) => error == earlier,
            _ => false,
        };
        self.answer = Some(answer);
        is_news || !is_same
    }

    /// Run it on the state as it is now.
    pub fn take_job(&mut self) -> Option<Job> {
        matches!(self.stage, Stage::AwaitsJob).then(|| {
            let (outcome, awaited) = oneshot::channel();
            self.stage = Stage::Lent(awaited);
            let window = std::mem::replace(&mut self.window, Window::new(self.query.clone()));
            Job { window, missed: std::mem::take(&mut self.missed), earlier: self.answer.clone(), outcome }
        })
    }
}

impl Job {
    pub async fn run(self, state: &State, as_of: AsOf, pace: &Pace) {
        let Self { mut window, mut missed, earlier, mut outcome } = self;
        let work = Box::pin(within_limit(pace, evaluate(&mut window, &mut missed, &earlier, state, as_of, pace)));
        let Some(answer) = crate::runtime::unless(outcome.cancellation(), work).await else { return };
        let was_too_costly = answer.is_err();
        if was_too_costly {
            window.forget();
        }
        let _released = outcome.send(Outcome { window, answer: answer.and_then(|answer| answer), was_too_costly });
    }
}

/// It may be dropped at any pause and run again, since taking in a commit twice does a window no harm.
async fn evaluate(
    window: &mut Window,
    missed: &mut Missed,
    earlier: &Option<Result<Answer>>,
    state: &State,
    as_of: AsOf,
    pace: &Pace,
) -> Result<Answer> {
    while let Some((commit, reverted)) = missed.front() {
        window.take_in(commit, *reverted, pace).await;
        missed.pop_front();
    }
    let rows = window.first(state, pace).await;
    let page = window.query.page(rows)?;
    if let Some(Ok(earlier)) = earlier
        && *earlier.page == page
    {
        return Ok(Answer { as_of, ..earlier.clone() });
    }
    let members = row_page_members(&state.schema().entities()[window.query.entity()], &page, pace).await?;
    Ok(Answer { page: Rc::new(page), members: members.into(), as_of })
}
