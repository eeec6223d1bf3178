//! One pass of publishing: what each kind of subscription is sent.

use super::answer::{AsOf, row_page_members};
use super::{Asked, Confirmations, Facts, Feed, LiveId, LiveQueries, Outlet, RowFeed, json};
use crate::error::{Code, Error, Result};
use crate::fold::Fold;
use crate::state::Query;
use crate::value::Options;
use serde_json::Value;
use std::collections::BTreeMap;
use std::rc::Rc;

pub struct Round<'a> {
    pub facts: &'a dyn Facts,
    pub canonical: Option<(Rc<Fold>, AsOf)>,
    pub halt: Option<Error>,
    pub live: &'a mut LiveQueries,
    pub pages: &'a mut BTreeMap<LiveId, Rc<str>>,
}

impl Round<'_> {
    pub fn feed(&mut self, session: u32, outlet: &Outlet, feed: &mut Feed) -> Result<()> {
        match feed {
            Feed::Latest { topic, sent } if outlet.has_credit() => {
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
                    let Some((fold, query)) = self.admit(session, asked, &["where", "orderBy", "limit", "after"])?
                    else {
                        return Ok(());
                    };
                    let entity = query.entity();
                    (*live, *stale) = (Some((self.live.acquire(&fold.state(), query)?, entity)), true);
                }
                let (Some((id, entity)), Some((fold, as_of))) = (*live, &self.canonical) else { return Ok(()) };
                if outlet.has_credit() && (*stale || sent.as_ref().is_none_or(|sent| sent.1 != as_of.caught_up)) {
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
            Feed::Rows { asked, open } => {
                if open.is_none() {
                    *open = self.open_rows(session, asked)?;
                    open.as_ref().inspect(|_| outlet.confirm("null"));
                }
                let (Some((feed, confirmations)), Some((fold, _))) = (open, &self.canonical) else { return Ok(()) };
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

    fn admit(&self, session: u32, asked: &Asked, keys: &[&str]) -> Result<Option<(Rc<Fold>, Query)>> {
        Options::of(asked.query.as_ref(), Code::InvalidQuery).only("This subscription", keys)?;
        let Some(fold) = self.facts.admit(session, &asked.entity)? else { return Ok(None) };
        let schema = &fold.definition.schema;
        let query = Query::parse(schema, schema.find(&asked.entity)?, asked.query.as_ref())?;
        Ok(Some((fold, query)))
    }

    fn open_rows(&self, session: u32, asked: &Asked) -> Result<Option<(Box<RowFeed>, Confirmations)>> {
        let options = Options::of(asked.query.as_ref(), Code::InvalidQuery);
        let (confirmations, seed) =
            (Confirmations::parse(options)?, options.read("seed", "true or false", Value::as_bool)?);
        let admitted = self.admit(session, asked, &["where", "seed", "confirmations"])?;
        // A fold that is about to take blocks back is waited for.
        let Some((fold, query)) = admitted.filter(|(fold, _)| fold.valid_next() == fold.next()) else {
            return Ok(None);
        };
        if let Some(halt) = &self.halt {
            return Err(halt.clone());
        }
        confirmations.check_for_rows(&fold, self.facts.finality())?;
        let promised_final = confirmations == Confirmations::Final;
        let feed =
            RowFeed::open(&fold.state(), query, seed.unwrap_or(false), confirmations.gate(&fold), promised_final)?;
        Ok(Some((Box::new(feed), confirmations)))
    }
}
