//! Layers that take long to make, kept for the next read until the state changes.

use super::State;
use super::schema::Entity;
use super::writes::{Layer, Writes};
use std::rc::Rc;

#[derive(Default)]
pub struct Overlays {
    past: Option<Past>,
    /// By entity.
    merged: Vec<Merged>,
}

struct Past {
    before: u64,
    entity: usize,
    layer: Rc<Layer>,
}

#[derive(Default)]
struct Merged {
    /// Those of the writes in `layer`, in order.
    versions: Vec<Rc<()>>,
    layer: Rc<Layer>,
}

impl Overlays {
    /// What undoes the journal from block `before` on.
    pub fn past(&mut self, state: &State, id: usize, before: u64) -> Option<Rc<Layer>> {
        let before = state.journal(before).next()?.block;
        if self.past.as_ref().is_none_or(|past| (past.before, past.entity) != (before, id)) {
            let entity = &state.schema.entities()[id];
            let (mut layer, mut scratch) = (Layer::default(), Vec::new());
            for change in state.journal(before).rev().flat_map(|commit| commit.changes_to(id)) {
                layer.set(entity, entity.key_bytes(change.row()), change.before.clone(), &mut scratch);
            }
            self.past = Some(Past { before, entity: id, layer: Rc::new(layer) });
        }
        self.past.as_ref().map(|past| past.layer.clone())
    }

    /// All of `pending` as one layer. A run of handlers adds to that list block by block, and only the new part costs.
    pub fn merged(&mut self, entity: &Entity, id: usize, pending: &[&Writes]) -> Option<Rc<Layer>> {
        pending.first()?;
        self.merged.resize_with(self.merged.len().max(id + 1), Merged::default);
        let merged = &mut self.merged[id];
        let known =
            merged.versions.iter().zip(pending).take_while(|(known, writes)| Rc::ptr_eq(known, &writes.version));
        if known.count() < merged.versions.len() {
            *merged = Merged::default();
        }
        let layer = Rc::get_mut(&mut merged.layer).expect("a read lets go of its layers before the next begins");
        let mut scratch = Vec::new();
        for writes in &pending[merged.versions.len()..] {
            merged.versions.push(writes.version.clone());
            for (key, row) in writes.layer(id).into_iter().flat_map(|layer| layer.writes(entity)) {
                layer.set(entity, key, row.cloned(), &mut scratch);
            }
        }
        Some(merged.layer.clone())
    }
}
