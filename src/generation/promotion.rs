//! Moves the canonical pointer.

use super::{Generations, Promotion};
use crate::error::Result;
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
        if let Some(stream) = self.stream_of(&fold)
            && !self.streams_in_use().iter().any(|used| Rc::ptr_eq(used, &stream))
        {
            self.database.runtime.within(ALIGN_PATIENCE, (self.hooks.check_for_reorg)(stream)).await;
        }
        fold.allow_retry();
        fold.undo_changed_blocks();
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
    pub async fn promote_if_due(&self) -> Result<()> {
        let _changing = self.changing.acquire().await;
        let Some(successor) = self.successor().filter(|_| self.promotion_is_due()) else { return Ok(()) };
        let next = self.registry.borrow().promote(successor.id())?;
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
    let stream = successor.timeline().progress();
    let next = successor.valid_next().max(stream.start);
    if successor.halt_error().is_some() || successor.lacks_handlers() || next < stream.next {
        return false;
    }
    let at_head = stream.is_caught_up() && stream.head.is_some_and(|head| next >= stream.goal(head));
    let Some(incumbent) = incumbent else { return true };
    let shares_stream = successor.definition().digest() == incumbent.definition().digest();
    at_head
        || shares_stream
        || (successor.indexed().is_some() && next >= incumbent.next())
        || incumbent.indexed().is_none()
}
