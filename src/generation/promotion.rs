//! Moves the canonical pointer.

use super::{Generations, Promotion};
use crate::error::Result;
use crate::fetch::Fetcher;
use crate::fold::Fold;
use std::rc::Rc;

/// Milliseconds to wait for a node to say what a dormant stream has missed. With no answer, the move is made anyway.
const ALIGN_PATIENCE: f64 = 3_000.0;

impl Generations {
    /// Forwards or back, under every policy.
    pub async fn promote(&self, id: &str) -> Result<()> {
        let _changing = self.changing.acquire().await;
        let next = self.registry.borrow().promote(id)?;
        let held = self.fold(id);
        let fold = match self.ready(id, held.clone()).await {
            Ok(fold) => fold,
            Err(error) => {
                self.note_fault(id, Some(error.clone()));
                // Closes the stream that may have been opened for it.
                let unchanged = self.registry.borrow().clone();
                self.install(unchanged, Vec::new());
                return Err(error.at(&format!("Generation {id} was not promoted")));
            }
        };
        let dormant = !self.live_streams().iter().any(|live| Rc::ptr_eq(live, &fold.stream));
        if dormant && !self.around.pool.is_empty() {
            let fetcher = Fetcher::new(self.around.clone(), fold.stream.clone());
            self.database.runtime.within(ALIGN_PATIENCE, fetcher.align()).await;
        }
        fold.pardon();
        fold.take_back();
        self.change(next, Vec::new(), held.is_none().then_some(fold).into_iter().collect()).await
    }

    pub fn promotion_is_due(&self) -> bool {
        let Some(successor) = self.successor() else { return false };
        match self.policy.get().promotion {
            Promotion::Manual => false,
            Promotion::Immediate => true,
            Promotion::OnCatchUp => has_caught_up(&successor, self.canonical().as_deref()),
        }
    }

    /// Moves the pointer at most once, and only to the successor.
    pub async fn settle(&self) -> Result<()> {
        let _changing = self.changing.acquire().await;
        let Some(successor) = self.successor().filter(|_| self.promotion_is_due()) else { return Ok(()) };
        let next = self.registry.borrow().promote(&successor.id)?;
        self.change(next, Vec::new(), Vec::new()).await
    }

    async fn ready(&self, id: &str, held: Option<Rc<Fold>>) -> Result<Rc<Fold>> {
        let fold = match held {
            Some(fold) => fold,
            None => {
                let registry = self.registry.borrow().clone();
                self.open(&registry, id, None).await?
            }
        };
        if fold.lacks_handlers() {
            self.equip(&fold, Some(&self.builder.rebuild(&self.database, id).await?));
        }
        Ok(fold)
    }
}

/// It has folded all of its stream, and that reaches the head, or at least as far as the incumbent has come.
fn has_caught_up(successor: &Fold, incumbent: Option<&Fold>) -> bool {
    let stream = &successor.stream;
    let next = successor.valid_next().max(stream.start());
    if successor.stopped().is_some() || successor.lacks_handlers() || next < stream.next() {
        return false;
    }
    let at_head = stream.is_current() == Some(true) && stream.head().is_some_and(|head| next >= stream.goal(head));
    let Some(incumbent) = incumbent else { return true };
    let shares_stream = Rc::ptr_eq(stream, &incumbent.stream);
    at_head
        || shares_stream
        || (successor.indexed().is_some() && next >= incumbent.next())
        || incumbent.indexed().is_none()
}
