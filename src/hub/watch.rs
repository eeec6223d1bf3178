//! Live queries, each computed once for all who ask the same.

mod live;
mod window;

use super::AsOf;
use crate::error::Result;
use crate::runtime::{Pace, TURN_WORK};
use crate::state::{Change, Commit, Entity, Query, Row, Schema, State};
use foldhash::HashMap;
use live::{Answer, Job, Live};
use std::rc::Rc;

/// What taking in commits may cost between two refreshes. Later commits are kept for the queries to take in then.
const NOTE_WORK: u64 = 2 * TURN_WORK;

/// Valid until it has been released as often as it was acquired.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LiveId(usize);

#[derive(Default)]
pub struct LiveQueries {
    schema: Rc<Schema>,
    lives: Lives,
    /// The work that `note` has done since the last refresh.
    noted: u64,
    by_query: HashMap<Rc<Query>, LiveId>,
    /// By entity.
    audiences: Vec<Audience>,
}

#[derive(Default)]
struct Lives {
    slots: Vec<Option<Live>>,
    /// Those whose result may have changed since the last refresh, and those that are behind.
    touched: Vec<LiveId>,
}

type ByValue = HashMap<Vec<u8>, Vec<LiveId>>;

/// The queries on one entity, arranged so that a change meets few of those that it leaves alone.
#[derive(Default)]
struct Audience {
    /// Those that need a field to have certain values: by that field, then by value.
    by_value: Vec<(usize, ByValue)>,
    /// All others, in groups with the same order. No group is empty.
    by_order: Vec<Vec<LiveId>>,
}

impl LiveQueries {
    /// A new query has no answer until it is refreshed.
    pub fn acquire(&mut self, schema: &Rc<Schema>, query: Query) -> LiveId {
        if let Some(id) = self.by_query.get(&query) {
            self.lives.get_mut(*id).users += 1;
            return *id;
        }
        let query = Rc::new(query);
        let id = self.lives.add(Live::new(query.clone()));
        self.lives.touch(id);

        self.schema = schema.clone();
        self.audiences.resize_with(self.schema.entities().len(), Audience::default);
        let audience = &mut self.audiences[query.entity()];
        match selective_values(&self.schema.entities()[query.entity()], &query) {
            Some((field, cells)) => {
                let values = audience.values_mut(field);
                cells.into_iter().for_each(|cell| values.entry(cell).or_default().push(id));
            }
            None => {
                let alike = |group: &&mut Vec<LiveId>| self.lives.get(group[0]).query.ranks_as(&query);
                match audience.by_order.iter_mut().find(alike) {
                    Some(group) => group.push(id),
                    None => audience.by_order.push(vec![id]),
                }
            }
        }
        self.by_query.insert(query, id);
        id
    }

    pub fn release(&mut self, id: LiveId) {
        self.lives.get_mut(id).users -= 1;
        let Some(live) = self.lives.slots[id.0].take_if(|live| live.users == 0) else { return };
        let query = &live.query;
        self.by_query.remove(query);
        self.lives.touched.retain(|other| *other != id);

        let remains = |ids: &mut Vec<LiveId>| {
            ids.retain(|other| *other != id);
            !ids.is_empty()
        };
        let audience = &mut self.audiences[query.entity()];
        let Some((field, cells)) = selective_values(&self.schema.entities()[query.entity()], query) else {
            return audience.by_order.retain_mut(remains);
        };
        let values = audience.values_mut(field);
        for cell in cells {
            if !values.get_mut(&cell).is_some_and(remains) {
                values.remove(&cell);
            }
        }
        audience.by_value.retain(|(_, values)| !values.is_empty());
    }

    /// Call this for each commit that is applied or reverted, in that order.
    pub fn note(&mut self, commit: &Rc<Commit>, reverted: bool) {
        if self.by_query.is_empty() {
            return;
        }
        for entity in commit.entities() {
            let pace = Pace::one_turn(NOTE_WORK.saturating_sub(self.noted));
            let is_noted = self.note_now(entity, commit.changes_to(entity), reverted, &pace).is_some();
            self.noted += pace.done();
            if !is_noted {
                let all = self.by_query.iter().filter(|(query, _)| query.entity() == entity);
                all.for_each(|(_, id)| self.lives.touch(*id));
            }
            for id in &self.lives.touched {
                let live = self.lives.slots[id.0].as_mut().expect("a released query is not touched");
                if live.query.entity() == entity && (!is_noted || live.is_behind()) {
                    live.miss(commit, reverted);
                }
            }
        }
    }

    /// Gives the changes to the queries that are not behind. `None` if that does not fit in the pace's turn.
    fn note_now(&mut self, id: usize, changes: &[Change], reverted: bool, pace: &Pace) -> Option<()> {
        let (entity, audience) = (&self.schema.entities()[id], &self.audiences[id]);
        for (field, values) in &audience.by_value {
            for (row, comes) in moves(changes, reverted) {
                for id in values.get(entity.cell(row, *field)).into_iter().flatten() {
                    let live = self.lives.get_mut(*id);
                    if !live.is_behind() && live.window.note(row, comes, pace) {
                        self.lives.touch(*id);
                    }
                    pace.fits(1)?;
                }
                pace.fits(Row::VISIT_WORK)?;
            }
        }
        audience.by_order.iter().try_for_each(|group| self.lives.note_group(group, changes, reverted, pace))
    }

    /// Brings answers up to date as far as `turn` allows, and gives the queries that have news. The rest are behind.
    pub fn refresh(&mut self, state: &State, as_of: AsOf, now: &dyn Fn() -> f64, turn: &Pace) -> Vec<LiveId> {
        self.noted = 0;
        let mut touched = std::mem::take(&mut self.lives.touched);
        touched.retain(|id| {
            let live = self.lives.get_mut(*id);
            let is_news = live.refresh(state, as_of, now, turn);
            live.is_touched = false;
            if live.is_behind() {
                self.lives.touch(*id);
            }
            is_news
        });
        touched
    }

    /// `None` until it has a first answer. An error while it has more rows than a page may, or is too costly.
    pub fn answer(&self, id: LiveId) -> Option<&Result<Answer>> {
        self.lives.get(id).answer.as_ref()
    }

    pub fn is_behind(&self, id: LiveId) -> bool {
        self.lives.get(id).is_behind()
    }

    /// The work that a query needs, if it is behind and nobody has taken that yet.
    pub fn take_job(&mut self, id: LiveId) -> Option<Job> {
        self.lives.get_mut(id).take_job()
    }
}

impl Lives {
    fn add(&mut self, live: Live) -> LiveId {
        let free = self.slots.iter().position(Option::is_none).unwrap_or(self.slots.len());
        self.slots.resize_with(self.slots.len().max(free + 1), || None);
        self.slots[free] = Some(live);
        LiveId(free)
    }

    fn get(&self, id: LiveId) -> &Live {
        self.slots[id.0].as_ref().expect("a live query is used only while it is held")
    }

    fn get_mut(&mut self, id: LiveId) -> &mut Live {
        self.slots[id.0].as_mut().expect("a live query is used only while it is held")
    }

    fn touch(&mut self, id: LiveId) {
        if !std::mem::replace(&mut self.get_mut(id).is_touched, true) {
            self.touched.push(id);
        }
    }

    /// A window's reach only shrinks between refreshes, so the one from the last refresh is safe to go by.
    fn note_group(&mut self, group: &[LiveId], changes: &[Change], reverted: bool, pace: &Pace) -> Option<()> {
        pace.fits(changes.len() * Row::VISIT_WORK)?;
        let query = &self.get(group[0]).query;
        let moves: Vec<_> = moves(changes, reverted).map(|(row, comes)| (query.head(row), row, comes)).collect();
        let nearest = moves.iter().map(|(head, ..)| *head).min().unwrap_or(u64::MAX);
        for id in group {
            let live = self.get_mut(*id);
            if nearest > live.reach || live.is_behind() {
                continue;
            }
            let mut is_touched = live.window.gives_up_on(changes.len());
            if !is_touched {
                for (_, row, comes) in moves.iter().filter(|(head, ..)| *head <= live.reach) {
                    is_touched |= live.window.note(row, *comes, pace);
                    pace.fits(1)?;
                }
                pace.fits(moves.len() / 16)?;
            }
            if is_touched {
                self.touch(*id);
            }
        }
        Some(())
    }
}

impl Audience {
    fn values_mut(&mut self, field: usize) -> &mut ByValue {
        let at = self.by_value.iter().position(|(other, _)| *other == field).unwrap_or_else(|| {
            self.by_value.push((field, HashMap::default()));
            self.by_value.len() - 1
        });
        &mut self.by_value[at].1
    }
}

/// Each row that goes from the state, and each that comes into it.
fn moves(changes: &[Change], reverted: bool) -> impl Iterator<Item = (&Row, bool)> {
    changes.iter().flat_map(move |change| {
        let (goes, comes) = change.sides(reverted);
        goes.map(|row| (row, false)).into_iter().chain(comes.map(|row| (row, true)))
    })
}

/// A field that must have one of some values. Long values, such as addresses, are taken to match the fewest rows.
fn selective_values(entity: &Entity, query: &Query) -> Option<(usize, Vec<Vec<u8>>)> {
    let required = (0..entity.fields.len()).filter_map(|field| Some((field, query.required(field)?)));
    required.max_by_key(|(_, cells)| cells.iter().map(Vec::len).min().unwrap_or(usize::MAX))
}
