//! Learns how much of some work fits in one task. Reads wait for the task under way, so it must be short.

use std::cell::Cell;

const MIN_ITEMS: usize = 8;
const MAX_ITEMS: usize = 65_536;
/// Browsers round their clocks, so work can seem to take no time at all.
const CLOCK_RESOLUTION_MS: f64 = 0.1;

/// A number of items that takes about a given time, going by how long they have taken so far.
pub struct TaskSize {
    items: Cell<usize>,
    target_ms: f64,
}

impl TaskSize {
    pub fn new(first_guess: usize, target_ms: f64) -> Self {
        Self { items: Cell::new(first_guess), target_ms }
    }

    pub fn get(&self) -> usize {
        self.items.get()
    }

    /// A task has done `done` items in `took_ms`.
    pub fn measure(&self, done: usize, took_ms: f64) {
        let items = self.items.get();
        // A task that was neither full nor late says little about how much would fit.
        if done < items && took_ms <= self.target_ms {
            return;
        }
        let fitting = (done as f64 * self.target_ms / took_ms.max(CLOCK_RESOLUTION_MS)) as usize;
        // One odd task, such as one that met a garbage collection, at most halves or doubles the size.
        self.items.set(fitting.clamp(items / 2, items * 2).clamp(MIN_ITEMS, MAX_ITEMS));
    }
}
