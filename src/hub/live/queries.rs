//! All live queries of an indexer, indexed so that a commit visits few of those that it leaves alone.

use super::leading_rows::row_moves;
use super::query::{LiveQuery, LiveResult, RefreshJob};
use crate::error::Result;
use crate::hub::page::AsOf;
use crate::runtime::{TURN_WORK, WorkBudget};
use crate::state::{Change, Commit, Entity, Query, Row, Schema, State};
use foldhash::HashMap;
use std::rc::Rc;

/// The work that noting commits may take between two refreshes. Beyond it, queries keep commits for their next refresh.
const NOTE_WORK: u64 = 2 * TURN_WORK;
/// Comparing this many rows with a query's bound counts as one unit of work.
const COMPARISONS_PER_WORK: usize = 16;

/// Names a live query. It is valid until it has been released as often as it was acquired.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LiveId(usize);

/// The distinct queries that tabs watch on the canonical state.
#[derive(Default)]
pub struct LiveQueries {
    schema: Rc<Schema>,
    table: LiveTable,
    /// The work that [`LiveQueries::note`] has done since the last refresh.
    noted_work: u64,
    by_query: HashMap<Rc<Query>, LiveId>,
    /// One for each entity of the schema.
    indexes: Vec<QueryIndex>,
}

/// The live queries by their ids.
#[derive(Default)]
struct LiveTable {
    /// A released query leaves a gap, which the next new one fills.
    entries: Vec<Option<LiveEntry>>,
    /// The queries that the next refresh must look at: those whose result may have changed, and those that are behind.
    dirty: Vec<LiveId>,
}

struct LiveEntry {
    live: LiveQuery,
    subscriptions: usize,
    /// Whether it is listed in `dirty`.
    is_dirty: bool,
}

/// The queries on one entity.
#[derive(Default)]
struct QueryIndex {
    /// The queries that need a field to have one of certain values. A changed row visits only those with its value.
    by_field: Vec<FieldQueries>,
    /// All others, in groups with the same order, so that a row's rank is computed once for a group. None is empty.
    by_order: Vec<Vec<LiveId>>,
}

struct FieldQueries {
    field: usize,
    by_value: HashMap<Vec<u8>, Vec<LiveId>>,
}

/// A query matches only rows in which `field` has one of `values`.
struct RequiredValues {
    field: usize,
    values: Vec<Vec<u8>>,
}

impl LiveQueries {
    /// Shares the live query that equals `query`, or makes one. A new one has no result until it is refreshed.
    pub fn acquire(&mut self, schema: &Rc<Schema>, query: Query) -> LiveId {
        if let Some(id) = self.by_query.get(&query) {
            self.table.entry_mut(*id).subscriptions += 1;
            return *id;
        }
        let query = Rc::new(query);
        let id = self.table.add(LiveQuery::new(query.clone()));
        self.table.mark_dirty(id);
        self.schema = schema.clone();
        self.indexes.resize_with(schema.entities().len(), QueryIndex::default);
        self.indexes[query.entity()].insert(id, &schema.entities()[query.entity()], &self.table);
        self.by_query.insert(query, id);
        id
    }

    pub fn release(&mut self, id: LiveId) {
        let Some(live) = self.table.release(id) else { return };
        let query = live.query();
        self.by_query.remove(query);
        self.indexes[query.entity()].remove(id, &self.schema.entities()[query.entity()], query);
    }

    /// Call this for each commit that is applied or reverted, in the order in which that happens.
    pub fn note(&mut self, commit: &Rc<Commit>, reverted: bool) {
        if self.by_query.is_empty() {
            return;
        }
        for entity in commit.entities() {
            let budget = WorkBudget::one_turn(NOTE_WORK.saturating_sub(self.noted_work));
            let ran_out_of_work = self.note_changes(entity, commit.changes_to(entity), reverted, &budget).is_none();
            self.noted_work += budget.work_done();
            if ran_out_of_work {
                let on_entity = self.by_query.iter().filter(|(query, _)| query.entity() == entity);
                on_entity.for_each(|(_, id)| self.table.mark_dirty(*id));
            }
            for id in &self.table.dirty {
                let live = &mut self.table.entries[id.0].as_mut().expect("a released query is not dirty").live;
                if live.query().entity() == entity && (ran_out_of_work || live.is_behind()) {
                    live.note_missed(commit, reverted);
                }
            }
        }
    }

    /// Refreshes results as far as `turn` allows, and returns the queries that have news. The rest stay behind.
    pub fn refresh(&mut self, state: &State, as_of: AsOf, now: &dyn Fn() -> f64, turn: &WorkBudget) -> Vec<LiveId> {
        self.noted_work = 0;
        let mut ids = std::mem::take(&mut self.table.dirty);
        ids.retain(|id| {
            let entry = self.table.entry_mut(*id);
            let has_news = entry.live.refresh(state, as_of, now, turn);
            entry.is_dirty = false;
            if entry.live.is_behind() {
                self.table.mark_dirty(*id);
            }
            has_news
        });
        ids
    }

    /// `None` until it has a first result. An error while it has more rows than a page may, or is too costly.
    pub fn result(&self, id: LiveId) -> Option<&Result<LiveResult>> {
        self.table.get(id).result()
    }

    /// Whether its result may be of an earlier block than the state.
    pub fn is_behind(&self, id: LiveId) -> bool {
        self.table.get(id).is_behind()
    }

    /// The work that a query needs, if it is behind and nobody has taken that yet.
    pub fn take_job(&mut self, id: LiveId) -> Option<RefreshJob> {
        self.table.get_mut(id).take_job()
    }

    /// Gives one entity's changes to its queries that are not behind. `None` if `budget` ran out before that was done.
    fn note_changes(&mut self, entity: usize, changes: &[Change], reverted: bool, budget: &WorkBudget) -> Option<()> {
        let (index, entity) = (&self.indexes[entity], &self.schema.entities()[entity]);
        for FieldQueries { field, by_value } in &index.by_field {
            for row_move in row_moves(changes, reverted) {
                for id in by_value.get(entity.cell(row_move.row, *field)).into_iter().flatten() {
                    let live = self.table.get_mut(*id);
                    if !live.is_behind() && live.note_move(row_move, budget) {
                        self.table.mark_dirty(*id);
                    }
                    budget.fits(1)?;
                }
                budget.fits(Row::VISIT_WORK)?;
            }
        }
        index.by_order.iter().try_for_each(|group| self.table.note_changes(group, changes, reverted, budget))
    }
}

impl LiveTable {
    fn add(&mut self, live: LiveQuery) -> LiveId {
        let free = self.entries.iter().position(Option::is_none).unwrap_or(self.entries.len());
        if free == self.entries.len() {
            self.entries.push(None);
        }
        self.entries[free] = Some(LiveEntry { live, subscriptions: 1, is_dirty: false });
        LiveId(free)
    }

    /// Removes and returns the query if this was its last subscription.
    fn release(&mut self, id: LiveId) -> Option<LiveQuery> {
        self.entry_mut(id).subscriptions -= 1;
        let entry = self.entries[id.0].take_if(|entry| entry.subscriptions == 0)?;
        self.dirty.retain(|other| *other != id);
        Some(entry.live)
    }

    fn get(&self, id: LiveId) -> &LiveQuery {
        &self.entries[id.0].as_ref().expect("a live query is used only while it is held").live
    }

    fn get_mut(&mut self, id: LiveId) -> &mut LiveQuery {
        &mut self.entry_mut(id).live
    }

    fn entry_mut(&mut self, id: LiveId) -> &mut LiveEntry {
        self.entries[id.0].as_mut().expect("a live query is used only while it is held")
    }

    fn mark_dirty(&mut self, id: LiveId) {
        let entry = self.entry_mut(id);
        if !entry.is_dirty {
            entry.is_dirty = true;
            self.dirty.push(id);
        }
    }

    /// Gives changes to a group of queries with the same order. A query is skipped if every row ranks beyond its bound.
    /// `None` if `budget` ran out.
    fn note_changes(
        &mut self,
        group: &[LiveId],
        changes: &[Change],
        reverted: bool,
        budget: &WorkBudget,
    ) -> Option<()> {
        budget.fits(changes.len() * Row::VISIT_WORK)?;
        let order = self.get(group[0]).query();
        let ranked: Vec<_> =
            row_moves(changes, reverted).map(|row_move| (order.sort_prefix(row_move.row), row_move)).collect();
        let best_rank = ranked.iter().map(|(rank, _)| *rank).min().unwrap_or(u64::MAX);
        for id in group {
            let live = self.get_mut(*id);
            let bound = live.bound();
            if best_rank > bound || live.is_behind() {
                continue;
            }
            let mut is_dirty = live.prefers_read_to(changes.len());
            if !is_dirty {
                for (_, row_move) in ranked.iter().filter(|(rank, _)| *rank <= bound) {
                    is_dirty |= live.note_move(*row_move, budget);
                    budget.fits(1)?;
                }
                budget.fits(ranked.len() / COMPARISONS_PER_WORK)?;
            }
            if is_dirty {
                self.mark_dirty(*id);
            }
        }
        Some(())
    }
}

impl QueryIndex {
    fn insert(&mut self, id: LiveId, entity: &Entity, table: &LiveTable) {
        let query = table.get(id).query();
        if let Some(RequiredValues { field, values }) = most_selective_values(entity, query) {
            let by_value = self.queries_on(field);
            values.into_iter().for_each(|value| by_value.entry(value).or_default().push(id));
        } else if let Some(group) = self.by_order.iter_mut().find(|group| table.get(group[0]).query().ranks_as(query)) {
            group.push(id);
        } else {
            self.by_order.push(vec![id]);
        }
    }

    fn remove(&mut self, id: LiveId, entity: &Entity, query: &Query) {
        // Takes `id` out of a list, and returns whether others are left in it.
        let remove_from = |ids: &mut Vec<LiveId>| {
            ids.retain(|other| *other != id);
            !ids.is_empty()
        };
        let Some(RequiredValues { field, values }) = most_selective_values(entity, query) else {
            return self.by_order.retain_mut(remove_from);
        };
        let by_value = self.queries_on(field);
        for value in values {
            let has_others = by_value.get_mut(&value).is_some_and(remove_from);
            if !has_others {
                by_value.remove(&value);
            }
        }
        self.by_field.retain(|queries| !queries.by_value.is_empty());
    }

    fn queries_on(&mut self, field: usize) -> &mut HashMap<Vec<u8>, Vec<LiveId>> {
        let at = self.by_field.iter().position(|queries| queries.field == field).unwrap_or_else(|| {
            self.by_field.push(FieldQueries { field, by_value: HashMap::default() });
            self.by_field.len() - 1
        });
        &mut self.by_field[at].by_value
    }
}

/// Of the fields for which `query` requires certain values, the one that is likely to match the fewest rows. That is
/// taken to be the one with the longest values, such as addresses.
fn most_selective_values(entity: &Entity, query: &Query) -> Option<RequiredValues> {
    (0..entity.fields.len())
        .filter_map(|field| Some(RequiredValues { field, values: query.required(field)? }))
        .max_by_key(|required| required.values.iter().map(Vec::len).min().unwrap_or(usize::MAX))
}
