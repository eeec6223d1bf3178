//! `synced`, and reads that wait for it.

use super::{Indexer, Session};
use crate::error::Result;
use crate::fetch::{Fetcher, Ticket};
use crate::fold::Fold;
use crate::generation::Promotion;
use crate::protocol::{Phase, Slot};
use std::rc::Rc;

/// Finds out how far "a head read after the call" is.
#[derive(Default)]
struct FreshHead {
    asked: Option<(Rc<Fetcher>, Ticket)>,
    /// Where the stream ended when the answer came.
    end: Option<u64>,
}

impl Indexer {
    pub(super) async fn synced(&self, session: &Session, block: Option<u64>) -> Result<()> {
        let mut head = FreshHead::default();
        let mut look = || -> Result<Option<()>> {
            let Some(fold) = self.own_fold(session)? else { return Ok(None) };
            let stream = &fold.stream;
            let goal = match block {
                Some(block) => Some(stream.goal(block)).filter(|_| stream.tip().is_some()),
                None => head.goal(&fold, self.fetcher(&fold)),
            };
            if goal.is_none_or(|goal| fold.valid_next().max(stream.start()) < goal) {
                return match self.phase(&fold) {
                    (Phase::Halted, Some(error)) => Err(error),
                    _ => Ok(None),
                };
            }
            let durable = fold.is_saved() || fold.next() < stream.next() || !stream.is_whole();
            let answers = self.generations.slot_of(&fold.id) == Some(Slot::Canonical)
                || self.generations.policy.get().promotion == Promotion::Manual;
            match fold.stopped() {
                Some(error) if !answers => Err(error),
                _ => Ok((durable && answers).then_some(())),
            }
        };
        self.vault.changed.until(|| look().transpose()).await
    }
}

impl FreshHead {
    fn goal(&mut self, fold: &Fold, fetcher: Option<Rc<Fetcher>>) -> Option<u64> {
        let stream = &fold.stream;
        // With nothing to ask, the last head that was stored or pushed is the freshest there is.
        let Some(fetcher) = fetcher else { return stream.is_whole().then(|| stream.next()) };
        if self.asked.take_if(|(asked, _)| !Rc::ptr_eq(asked, &fetcher)).is_some() {
            self.end = None;
        }
        let (_, ticket) = self.asked.get_or_insert_with(|| (fetcher.clone(), fetcher.ask_for_head()));
        if !fetcher.has_reached(*ticket) || stream.is_current() != Some(true) {
            return None;
        }
        // A reorg since then may have made the chain shorter.
        let end = *self.end.get_or_insert(stream.next());
        Some(stream.head().map_or(end, |head| end.min(stream.goal(head).max(stream.next()))))
    }
}
