//! The memory of a worker, which all of its indexers share. wasm has 4 GiB, and traps when that is used up.
//!
//! A worker is one thread, so what belongs to the worker is kept by thread.

use super::{Pace, Runtime};
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

/// What all charges together may come to. The rest of the 4 GiB is for logs, drafts, answers and the reserve.
pub const WORKER_BYTES: usize = 2560 << 20;

thread_local! {
    static LIMIT: Cell<usize> = const { Cell::new(WORKER_BYTES) };
    static CHARGED: Cell<usize> = const { Cell::new(0) };
    static RUNTIME: RefCell<Option<Weak<dyn Runtime>>> = const { RefCell::new(None) };
}

/// Memory that something holds for long. It is given back when this is dropped.
#[derive(Default)]
pub struct Charge(Cell<usize>);

impl Charge {
    pub fn bytes(&self) -> usize {
        self.0.get()
    }

    pub fn set(&self, bytes: usize) {
        CHARGED.set(CHARGED.get() - self.0.replace(bytes) + bytes);
    }

    /// Whether it may become this large. It may always shrink.
    ///
    /// There is a reserve of a tenth above the limit. It keeps modest users going when a large one has taken the rest.
    pub fn has_room_for(&self, bytes: usize, may_use_reserve: bool) -> bool {
        let most = limit() + if may_use_reserve { limit() / 10 } else { 0 };
        bytes.saturating_sub(self.bytes()) <= most.saturating_sub(CHARGED.get())
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.set(0);
    }
}

pub fn limit() -> usize {
    LIMIT.get()
}

/// In place of [`WORKER_BYTES`].
pub fn set_limit(bytes: usize) {
    LIMIT.set(bytes);
}

/// Names the runtime in whose turns this worker frees large things.
pub fn free_on(runtime: Weak<dyn Runtime>) {
    RUNTIME.set(Some(runtime));
}

/// Frees something too large for one task. Each call of `next` frees a part, and gives the work that this took.
pub fn free_in_turns(parts: Box<dyn Iterator<Item = usize>>) {
    let runtime: Option<Rc<dyn Runtime>> = RUNTIME.with_borrow(|runtime| runtime.as_ref()?.upgrade());
    let Some(runtime) = runtime else { return };
    let pace = Pace::in_turns(&runtime);
    runtime.spawn(Box::pin(async move {
        for work in parts {
            pace.step(work).await;
        }
    }));
}
