//! Finds the generation whose handlers hang or kill the worker.
//!
//! After a worker has died, each step is announced in storage before its handlers run, and struck off when they return.
//! An announcement that outlives its worker is a strike. It is withdrawn while a `read` waits for the node.

use super::{Fold, prefix};
use crate::error::{Code, Error};
use crate::runtime::{Guard, Lock};
use crate::store::record::Format;
use crate::store::{Database, Write};
use serde::{Deserialize, Serialize};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub const ATTEMPT: Format = Format { kind: "attempt", migrations: &[] };

const MOST_STRIKES: u8 = 3;
/// Milliseconds that a worker must live before the last try. Whatever else is killing workers then takes no blame.
const QUIET: f64 = 3_000.0;
/// Milliseconds to wait for another fold's step, whose `read` may be waiting for a node.
const TURN_PATIENCE: f64 = 500.0;

thread_local! {
    /// The worker's folds take turns, so that one is not struck for a death that another caused.
    static TURN: Rc<Lock> = Rc::default();
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Attempt {
    block: u64,
    count: u8,
}

pub struct Strikes {
    careful: Cell<bool>,
    /// What earlier workers left.
    earlier: Cell<Option<Attempt>>,
}

fn key(generation: &str) -> String {
    format!("{}attempt", prefix(generation))
}

impl Strikes {
    pub async fn load(database: &Rc<Database>, generation: &str) -> Self {
        let earlier: Option<Attempt> = database.get(key(generation)).await.and_then(|stored| ATTEMPT.decode(&stored));
        Self { careful: Cell::new(earlier.is_some()), earlier: Cell::new(earlier) }
    }

    pub fn is_careful(&self) -> bool {
        self.careful.get() || self.earlier.get().is_some()
    }

    /// The fold has reached the head, so it was not the cause.
    pub fn relax(&self) {
        self.careful.set(false);
    }
}

impl Fold {
    /// The last worker died, and this fold may be why.
    pub fn be_careful(&self) {
        self.strikes.careful.set(true);
    }

    /// Allows one more try, for a page that loads with this code or for an explicit promotion. Whatever made a handler
    /// fail or hang may have passed.
    pub fn allow_retry(&self) {
        self.halt.take();
        let pardoned = |attempt: Attempt| Attempt { count: attempt.count.min(MOST_STRIKES - 1), ..attempt };
        self.strikes.earlier.update(|earlier| earlier.map(pardoned));
        self.may_resume.raise();
        self.changed.raise();
    }

    pub(super) fn struck_out(&self) -> Option<Error> {
        let attempt = self.strikes.earlier.get().filter(|attempt| attempt.count >= MOST_STRIKES)?;
        Some(Code::GenerationFrozen.error(format!(
            "The handlers hung or crashed the worker {} times at or just after block {}. Deploy a corrected processor.",
            attempt.count, attempt.block
        )))
    }

    pub(super) async fn mark_attempt(&self) -> Option<Announced<'_>> {
        if !self.strikes.is_careful() {
            return None;
        }
        // So that the next worker starts from this very block.
        self.changed.until(|| (self.is_checkpointed() || self.saving.trouble().is_some()).then_some(())).await;
        let (block, given_end) = (self.next(), self.given.borrow().end());
        let earlier = self.strikes.earlier.get().filter(|earlier| earlier.block >= given_end);
        let attempt = Attempt { block, count: earlier.map_or(0, |earlier| earlier.count) + 1 };
        if attempt.count >= MOST_STRIKES {
            self.database.runtime.sleep(QUIET).await;
        }
        let turn = self.database.runtime.within(TURN_PATIENCE, TURN.with(Rc::clone).acquire()).await;
        let announced = Announced { fold: self, turn };
        let mark = Write::Put(key(&self.id), ATTEMPT.encode(&attempt));
        // Storage that fails must not stop the fold.
        let _unmarked = self.database.commit(std::slice::from_ref(&mark)).await;
        self.mark.write.replace(Some(mark));
        Some(announced)
    }
}

/// Struck off when it is dropped, which the death of its worker forestalls.
pub struct Announced<'a> {
    fold: &'a Fold,
    turn: Option<Guard>,
}

impl Drop for Announced<'_> {
    fn drop(&mut self) {
        let (Fold { mark, strikes, database, id, .. }, turn) = (self.fold, self.turn.take());
        mark.write.take();
        strikes.earlier.set(None);
        let (database, struck_off) = (database.clone(), Write::Delete(key(id)));
        database.runtime.clone().spawn(Box::pin(async move { drop((database.commit(&[struck_off]).await, turn)) }));
    }
}

pub struct Mark {
    database: Rc<Database>,
    write: RefCell<Option<Write>>,
}

impl Mark {
    pub fn new(database: Rc<Database>) -> Rc<Self> {
        Rc::new(Self { database, write: RefCell::default() })
    }

    pub(super) fn withdraw(&self) {
        if let Some(Write::Put(key, _)) = &*self.write.borrow() {
            drop(self.database.commit(&[Write::Delete(key.clone())]));
        }
    }

    pub(super) async fn restore(&self) {
        let Some(mark) = self.write.borrow().clone() else { return };
        let _unmarked = self.database.commit(&[mark]).await;
    }
}
