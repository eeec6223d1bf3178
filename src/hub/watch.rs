//! Live queries, each computed once for all who ask the same.

mod window;

use crate::error::Result;
use crate::state::{Change, Commit, Entity, Page, Query, Row, Schema, State};
use foldhash::HashMap;
use std::rc::Rc;
use window::Window;

/// Valid until it has been released as often as it was acquired.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LiveId(usize);

#[derive(Default)]
pub struct LiveQueries {
    schema: Rc<Schema>,
    lives: Lives,
    by_query: HashMap<Query, LiveId>,
    /// By entity.
    audiences: Vec<Audience>,
}

#[derive(Default)]
struct Lives {
    slots: Vec<Option<Live>>,
    /// Those whose result may have changed since the last refresh.
    touched: Vec<LiveId>,
}

struct Live {
    window: Window,
    /// The window's reach, which changes only when it is touched.
    reach: u64,
    result: Result<Page>,
    users: usize,
    touched: bool,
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
    pub fn acquire(&mut self, state: &State, query: Query) -> Result<LiveId> {
        if let Some(id) = self.by_query.get(&query) {
            let live = self.lives.get_mut(*id);
            live.result.as_ref().map_err(Clone::clone)?;
            live.users += 1;
            return Ok(*id);
        }
        let mut window = Window::new(query.clone());
        let result = Ok(query.page(window.first(state))?);
        let id = self.lives.add(Live { reach: window.reach(), window, result, users: 1, touched: false });

        self.schema = state.schema().clone();
        self.audiences.resize_with(self.schema.entities().len(), Audience::default);
        let audience = &mut self.audiences[query.entity()];
        match selective_values(&self.schema.entities()[query.entity()], &query) {
            Some((field, cells)) => {
                let values = audience.values_mut(field);
                cells.into_iter().for_each(|cell| values.entry(cell).or_default().push(id));
            }
            None => {
                let alike = |group: &&mut Vec<LiveId>| self.lives.get(group[0]).window.query.ranks_as(&query);
                match audience.by_order.iter_mut().find(alike) {
                    Some(group) => group.push(id),
                    None => audience.by_order.push(vec![id]),
                }
            }
        }
        self.by_query.insert(query, id);
        Ok(id)
    }

    pub fn release(&mut self, id: LiveId) {
        self.lives.get_mut(id).users -= 1;
        let Some(live) = self.lives.slots[id.0].take_if(|live| live.users == 0) else { return };
        let query = &live.window.query;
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
    pub fn note(&mut self, commit: &Commit, reverted: bool) {
        for id in commit.entities() {
            let Some(audience) = self.audiences.get(id) else { continue };
            let (entity, changes) = (&self.schema.entities()[id], commit.changes_to(id));
            for (field, values) in &audience.by_value {
                for (row, comes) in moves(changes, reverted) {
                    for id in values.get(entity.cell(row, *field)).into_iter().flatten() {
                        if self.lives.get_mut(*id).window.note(row, comes) {
                            self.lives.touch(*id);
                        }
                    }
                }
            }
            audience.by_order.iter().for_each(|group| self.lives.note_group(group, changes, reverted));
        }
    }

    /// Brings every result up to date, and gives those that changed.
    pub fn refresh(&mut self, state: &State) -> Vec<LiveId> {
        let mut touched = std::mem::take(&mut self.lives.touched);
        touched.retain(|id| {
            let live = self.lives.get_mut(*id);
            let rows = live.window.first(state);
            (live.touched, live.reach) = (false, live.window.reach());
            std::mem::replace(&mut live.result, live.window.query.page(rows)) != live.result
        });
        touched
    }

    /// As of the last refresh. An error while a query with no limit has more rows than a page may.
    pub fn result(&self, id: LiveId) -> Result<&Page> {
        self.lives.get(id).result.as_ref().map_err(Clone::clone)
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
        if !std::mem::replace(&mut self.get_mut(id).touched, true) {
            self.touched.push(id);
        }
    }

    /// A window's reach only shrinks between refreshes, so the one from the last refresh is safe to go by.
    fn note_group(&mut self, group: &[LiveId], changes: &[Change], reverted: bool) {
        let query = &self.get(group[0]).window.query;
        let moves: Vec<_> = moves(changes, reverted).map(|(row, comes)| (query.head(row), row, comes)).collect();
        let nearest = moves.iter().map(|(head, ..)| *head).min().unwrap_or(u64::MAX);
        for id in group {
            let Live { window, reach, .. } = self.get_mut(*id);
            if nearest > *reach {
                continue;
            }
            let near = moves.iter().filter(|(head, ..)| head <= reach);
            if window.gives_up_on(changes.len())
                || near.fold(false, |touched, (_, row, comes)| window.note(row, *comes) | touched)
            {
                self.touch(*id);
            }
        }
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
