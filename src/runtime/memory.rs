//! The memory of a worker, which all of its indexers share. wasm has 4 GiB, and traps when that is used up.
//!
//! A worker is one thread, so what belongs to the worker is kept in thread-local variables.

use super::budget::WorkBudget;
use super::interface::Runtime;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

/// What all charges together may come to. The rest of the 4 GiB is for logs, drafts, answers and the reserve.
pub const WORKER_BYTES: usize = 2560 << 20;
/// The reserve above the limit is the limit divided by this.
const RESERVE_DIVISOR: usize = 10;

thread_local! {
    static LIMIT: Cell<usize> = const { Cell::new(WORKER_BYTES) };
    /// The sum of all charges.
    static CHARGED: Cell<usize> = const { Cell::new(0) };
    static RUNTIME: RefCell<Option<Weak<dyn Runtime>>> = const { RefCell::new(None) };
}

/// Counts memory that something holds for long against the worker's limit, until this is dropped.
#[derive(Default)]
pub struct Charge(Cell<usize>);

impl Charge {
    pub fn bytes(&self) -> usize {
        self.0.get()
    }

    pub fn set(&self, bytes: usize) {
        let old_bytes = self.0.replace(bytes);
        CHARGED.set(CHARGED.get() - old_bytes + bytes);
    }

    /// Whether it may become this large. It may always shrink.
    ///
    /// The reserve above the limit keeps small users of memory going when a large one has taken all the rest.
    pub fn has_room_for(&self, bytes: usize, may_use_reserve: bool) -> bool {
        let reserve = if may_use_reserve { limit() / RESERVE_DIVISOR } else { 0 };
        let free_bytes = (limit() + reserve).saturating_sub(CHARGED.get());
        let growth = bytes.saturating_sub(self.bytes());
        growth <= free_bytes
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// What all charges together may come to, without the reserve.
pub fn limit() -> usize {
    LIMIT.get()
}

/// Sets a limit in place of [`WORKER_BYTES`].
pub fn set_limit(bytes: usize) {
    LIMIT.set(bytes);
}

/// Sets the runtime on which [`free_in_turns`] runs. With none, everything is freed at once.
pub fn free_on(runtime: Weak<dyn Runtime>) {
    RUNTIME.set(Some(runtime));
}

/// Frees something too large for one task. Each call of `next` frees a part, and gives the work that this took.
pub fn free_in_turns(parts: Box<dyn Iterator<Item = usize>>) {
    let runtime: Option<Rc<dyn Runtime>> = RUNTIME.with_borrow(|runtime| runtime.as_ref()?.upgrade());
    let Some(runtime) = runtime else { return };
    let budget = WorkBudget::in_turns(&runtime);
    runtime.spawn(Box::pin(async move {
        for work in parts {
            budget.step(work).await;
        }
    }));
}
