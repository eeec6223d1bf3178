//! Layers that take long to make, kept for the next read until the state changes.

use super::schema::Entity;
use super::writes::{Layer, Writes};
use super::{Row, State};
use crate::runtime::Pace;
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

impl State {
    /// What undoes the journal from block `before` on.
    pub(super) async fn past(&self, id: usize, before: u64, pace: &Pace) -> Option<Rc<Layer>> {
        let before = self.journal(before).next()?.block;
        if let Some(past) =
            self.overlays.borrow().past.as_ref().filter(|past| (past.before, past.entity) == (before, id))
        {
            return Some(past.layer.clone());
        }
        let entity = &self.schema.entities()[id];
        let (mut layer, mut scratch) = (Layer::default(), Vec::new());
        for commit in self.journal(before).rev() {
            for change in commit.changes_to(id) {
                layer.set(entity, entity.key_bytes(change.row()), change.before.clone(), &mut scratch);
                pace.step(Row::SEEK_WORK).await;
            }
            pace.step(1).await;
        }
        let layer = Rc::new(layer);
        self.overlays.borrow_mut().past = Some(Past { before, entity: id, layer: layer.clone() });
        Some(layer)
    }
}

impl Overlays {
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
