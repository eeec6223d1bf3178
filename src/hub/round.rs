//! One pass of publishing: what each kind of subscription is sent.

use super::answer::{AsOf, row_page_members};
use super::{Asked, Confirmations, Facts, Feed, LiveId, LiveQueries, Outlet, RowFeed, json};
use crate::error::{Code, Error, Result};
use crate::fold::Fold;
use crate::state::Query;
use crate::value::Options;
use foldhash::HashMap;
use serde_json::Value;
use std::rc::Rc;

const ROW_KEYS: [&str; 3] = ["where", "seed", "confirmations"];

pub struct Round<'a> {
    pub facts: &'a dyn Facts,
    pub canonical: Option<(Rc<Fold>, AsOf)>,
    pub halt: Option<Error>,
    pub live: &'a mut LiveQueries,
    pub pages: &'a mut HashMap<LiveId, Rc<str>>,
}

pub struct OpenRows {
    pub feed: RowFeed,
    confirmations: Confirmations,
    /// The canonical fold, held so that its rows can be compared with those of the next.
    fold: Rc<Fold>,
}

impl Round<'_> {
    pub fn feed(&mut self, session: u32, outlet: &Outlet, feed: &mut Feed, may_send: bool) -> Result<()> {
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
            Feed::Watch { asked, live, sent, stale } => {
                if live.is_none() {
                    let Some((fold, query)) =
                        admit(self.facts, session, asked, &["where", "orderBy", "limit", "after"])?
                    else {
                        return Ok(());
                    };
                    let entity = query.entity();
                    (*live, *stale) = (Some((self.live.acquire(&fold.state(), query)?, entity)), true);
                }
                let (Some((id, entity)), Some((fold, as_of))) = (*live, &self.canonical) else { return Ok(()) };
                let as_of = AsOf { caught_up: as_of.caught_up && !self.facts.awaits_own(session), ..*as_of };
                if may_send && (*stale || sent.as_ref().is_none_or(|sent| sent.1 != as_of.caught_up)) {
                    if !self.pages.contains_key(&id) {
                        let members =
                            row_page_members(&fold.definition.schema.entities()[entity], self.live.result(id)?);
                        self.pages.insert(id, members.into());
                    }
                    let now = (self.pages[&id].clone(), as_of.caught_up);
                    if sent.as_ref() != Some(&now) {
                        outlet.send(&as_of.stamp(&now.0));
                    }
                    (*sent, *stale) = (Some(now), false);
                }
            }
            Feed::Rows { asked, from, open } => {
                if open.is_none() {
                    *open = self.open_rows(session, asked, *from)?;
                    open.as_ref().inspect(|_| outlet.confirm("null"));
                }
                let Some(OpenRows { feed, confirmations, fold }) = open.as_deref_mut() else { return Ok(()) };
                feed.release(confirmations.gate(fold));
                while outlet.has_credit() {
                    let Some(item) = feed.take(confirmations.gate(fold))? else {
                        return self.halt.clone().map_or(Ok(()), Err);
                    };
                    outlet.send(&item);
                }
            }
            Feed::Latest { .. } | Feed::Pumped(_) => {}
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
        let promised_final = confirmations == Confirmations::Final;
        if from.is_some_and(|from| from < fold.state().floor()) {
            return Err(Code::SubscriptionLost.error(
                "The subscription could not open until the changes since its call were no longer kept. \
                 Subscribe again, with a seed.",
            ));
        }
        let gate = confirmations.gate(&fold).min(from.unwrap_or(u64::MAX));
        let feed = RowFeed::open(&fold.state(), query, seed.unwrap_or(false), gate, promised_final)?;
        Ok(Some(Box::new(OpenRows { feed, confirmations, fold })))
    }
}

/// Moves a row subscription to the fold that has just become canonical, if that has the rows that the subscriber has.
pub fn carry_over(facts: &dyn Facts, session: u32, asked: &Asked, open: &mut OpenRows) -> Option<()> {
    let (fold, query) = admit(facts, session, asked, &ROW_KEYS).ok()??;
    open.confirmations.check_for_rows(&fold, facts.finality()).ok()?;
    let given_end = open.feed.first_owed().min(open.fold.next());
    (given_end <= fold.valid_next()).then_some(())?;
    open.feed = open.feed.moved(&open.fold.state(), &fold.state(), query, given_end)?;
    open.fold = fold;
    Some(())
}

fn admit(facts: &dyn Facts, session: u32, asked: &Asked, keys: &[&str]) -> Result<Option<(Rc<Fold>, Query)>> {
    Options::of(asked.query.as_ref(), Code::InvalidQuery).only("This subscription", keys)?;
    let Some(fold) = facts.admit(session, &asked.entity)? else { return Ok(None) };
    let schema = &fold.definition.schema;
    let query = Query::parse(schema, schema.find(&asked.entity)?, asked.query.as_ref())?;
    Ok(Some((fold, query)))
}
