//! A state as it stood at one block, for work that takes many turns.
//!
//! A snapshot shares its tables with the state. A change to a shared table copies the leaves that it touches. That is
//! cheap for a few changes and far too slow for thousands, so a large change waits until the snapshots are gone.

use super::writes::Layer;
use super::{State, Writes};
use crate::runtime::{Pace, Signal};
use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;

/// This many leaves can be copied in one task. A change touches one in the key's tree, and two in each index.
const MOST_COPIED_LEAVES: usize = 1_000;
/// A leaf holds at least about this many rows.
const LEAF_ROWS: usize = 32;

pub struct Snapshot {
    state: State,
    _lease: Lease,
}

/// Who is using a state's tables, and who is waiting to change them.
#[derive(Default)]
pub struct Sharing {
    leases: Cell<usize>,
    is_change_waiting: Cell<bool>,
    changed: Signal,
}

/// While one is held, large changes wait.
pub struct Lease(Rc<Sharing>);

struct WaitingChange(Rc<Sharing>);

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.leases.update(|leases| leases - 1);
        self.0.changed.raise();
    }
}

impl Drop for WaitingChange {
    fn drop(&mut self) {
        self.0.is_change_waiting.set(false);
        self.0.changed.raise();
    }
}

impl Sharing {
    /// Ends when no lease is held. No new one is given meanwhile, so readers cannot hold a fold back for ever.
    pub async fn until_unshared(self: Rc<Self>) {
        self.is_change_waiting.set(true);
        let _waiting = WaitingChange(self.clone());
        self.changed.until(|| (self.leases.get() == 0).then_some(())).await;
    }

    pub fn is_shareable(&self) -> bool {
        !self.is_change_waiting.get()
    }

    /// Await this before taking a snapshot.
    pub async fn until_shareable(self: Rc<Self>) {
        self.changed.until(|| self.is_shareable().then_some(())).await;
    }
}

impl Deref for Snapshot {
    type Target = State;

    fn deref(&self) -> &State {
        &self.state
    }
}

impl State {
    pub fn sharing(&self) -> Rc<Sharing> {
        self.sharing.clone()
    }

    pub fn lease(&self) -> Lease {
        self.sharing.leases.update(|leases| leases + 1);
        Lease(self.sharing())
    }

    /// It can be read as it was before any block from `undoable_from` on that the state can undo.
    pub fn snapshot(&self, undoable_from: u64) -> Snapshot {
        let mut state = Self::of_tables(self.schema.clone(), self.tables.clone());
        state.journal = self.journal(undoable_from).cloned().collect();
        state.floor = self.floor;
        state.overlays = self.overlays.clone();
        Snapshot { state, _lease: self.lease() }
    }

    /// Whether applying these now would copy too much for one task.
    pub fn would_copy_much(&self, writes: &[(u64, Writes)]) -> bool {
        let leaves = |(id, layer): &(usize, Layer)| {
            let trees = 2 * self.schema.entities()[*id].orders.len() - 1;
            trees * layer.len().min(self.rows(*id) / LEAF_ROWS)
        };
        let layers = writes.iter().flat_map(|(_, writes)| &writes.layers);
        self.sharing.leases.get() > 0 && layers.map(leaves).sum::<usize>() > MOST_COPIED_LEAVES
    }

    pub fn lacks_an_index(&self) -> bool {
        self.schema.entities().iter().zip(&self.tables).any(|(entity, table)| table.lacks_an_index(entity))
    }

    /// On a snapshot, the state gets the indexes too, for each table that has not changed meanwhile.
    pub async fn build_indexes(&self, pace: &Pace) {
        for (entity, table) in self.schema.entities().iter().zip(&self.tables) {
            for order in 1..entity.orders.len() {
                table.tree(entity, order, pace).await;
            }
        }
    }
}
