//! One pass of publishing: what each kind of subscription is sent.

use super::answer::AsOf;
use super::background::BackgroundRunner;
use super::open_rows::OpenRows;
use super::{Asked, Confirmations, Facts, Feed, LiveQueries, Outlet};
use crate::error::{Code, Error, Result};
use crate::fold::Fold;
use crate::runtime::Pace;
use crate::state::Query;
use crate::value::{Options, json};
use serde_json::Value;
use std::rc::Rc;

const ROW_KEYS: [&str; 3] = ["where", "seed", "confirmations"];

pub struct Round<'a> {
    pub facts: &'a dyn Facts,
    pub canonical: Option<(Rc<Fold>, AsOf)>,
    pub halt: Option<Error>,
    pub live: &'a LiveQueries,
    /// The work that is done while publishing. The rest goes on in the background.
    pub turn: &'a Pace,
    pub runner: &'a BackgroundRunner,
}

impl Round<'_> {
    pub fn feed(&self, session: u32, outlet: &Outlet, feed: &mut Feed, may_send: bool) -> Result<()> {
        match feed {
            Feed::Latest { topic, sent } if may_send => {
                if let Some(value) = self.facts.latest(session, topic).filter(|value| sent.as_ref() != Some(value)) {
                    outlet.send(sent.insert(value));
                }
            }
            Feed::Moved(queue) => {
                while let Some(signal) = outlet.has_credit().then(|| queue.take()).flatten() {
                    outlet.send(&json(&signal));
                }
            }
            Feed::Watch { live: Some(Err(refusal)), .. } => return Err(refusal.clone()),
            Feed::Watch { live: Some(Ok(id)), sent, stale, .. } => {
                let (Some(answer), Some((_, now))) = (self.live.answer(*id), &self.canonical) else { return Ok(()) };
                let caught_up = now.caught_up && !self.facts.awaits_own(session);
                let is_due = *stale || sent.as_ref().is_none_or(|sent| sent.1 != caught_up);
                if may_send && is_due {
                    let answer = answer.as_ref().map_err(Clone::clone)?;
                    let as_of = if self.live.is_behind(*id) { answer.as_of } else { *now };
                    let as_of = AsOf { caught_up: caught_up && as_of.caught_up, ..as_of };
                    let latest = (answer.members.clone(), as_of.caught_up);
                    if sent.as_ref() != Some(&latest) {
                        outlet.send(&as_of.stamp(&answer.members));
                    }
                    (*sent, *stale) = (Some(latest), false);
                }
            }
            Feed::Rows { asked, from, open } => {
                if open.is_none() {
                    *open = self.open_rows(session, asked, *from)?;
                }
                if let Some(open) = open
                    && open.send(outlet, self.turn)?
                {
                    return self.halt.clone().map_or(Ok(()), Err);
                }
            }
            Feed::Latest { .. } | Feed::Watch { live: None, .. } | Feed::Pumped(_) => {}
        }
        Ok(())
    }

    fn open_rows(&self, session: u32, asked: &Asked, from: Option<u64>) -> Result<Option<Box<OpenRows>>> {
        let options = Options::of(asked.query.as_ref(), Code::InvalidQuery);
        let (confirmations, seed) =
            (Confirmations::parse(options)?, options.read("seed", "true or false", Value::as_bool)?);
        let admitted = admit(self.facts, session, asked, &ROW_KEYS)?;
        // A fold that is about to take blocks back is waited for.
        let Some((fold, query)) = admitted.filter(|(fold, _)| fold.valid_next() == fold.next()) else {
            return Ok(None);
        };
        if let Some(halt) = &self.halt {
            return Err(halt.clone());
        }
        confirmations.check_for_rows(&fold, self.facts.finality())?;
        let seed = seed.unwrap_or(false);
        if seed && !fold.state().sharing().is_shareable() {
            return Ok(None);
        }
        if from.is_some_and(|from| from < fold.state().floor()) {
            return Err(Code::SubscriptionLost.error(
                "The subscription could not open until the changes since its call were no longer kept. \
                 Subscribe again, with a seed.",
            ));
        }
        let gate = confirmations.gate(&fold).min(from.unwrap_or(u64::MAX));
        Ok(Some(Box::new(OpenRows::open(fold, query, seed, confirmations, gate, self.runner, self.turn))))
    }
}

/// Moves a row subscription to the fold that has just become canonical. `None` if that cannot serve it.
pub fn carry_over(facts: &dyn Facts, session: u32, asked: &Asked, open: &mut OpenRows, turn: &Pace) -> Option<()> {
    let (fold, query) = admit(facts, session, asked, &ROW_KEYS).ok()??;
    open.confirmations.check_for_rows(&fold, facts.finality()).ok()?;
    open.carry_over(fold, query, turn);
    Some(())
}

/// `None`: not yet.
pub fn admit_watch(facts: &dyn Facts, session: u32, asked: &Asked) -> Result<Option<(Rc<Fold>, Query)>> {
    admit(facts, session, asked, &["where", "orderBy", "limit", "after"])
}

fn admit(facts: &dyn Facts, session: u32, asked: &Asked, keys: &[&str]) -> Result<Option<(Rc<Fold>, Query)>> {
    Options::of(asked.query.as_ref(), Code::InvalidQuery).only("This subscription", keys)?;
    let Some(fold) = facts.admit(session, &asked.entity)? else { return Ok(None) };
    let schema = &fold.definition().schema;
    let query = Query::parse(schema, schema.find(&asked.entity)?, asked.query.as_ref())?;
    Ok(Some((fold, query)))
}
