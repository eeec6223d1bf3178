//! `synced`, and reads that wait for it.

use super::fetchers::ChainCheck;
use super::{Indexer, Session};
use crate::error::{Error, Result};
use crate::fetch::{Fetcher, Ticket};
use crate::fold::Fold;
use crate::generation::{Promotion, Slot};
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
        let (mut head, mut check) = (FreshHead::default(), None);
        let mut look = || -> Result<Option<()>> {
            let Some(fold) = self.own_fold(session)? else { return Ok(None) };
            let timeline = fold.timeline().progress();
            let goal = match block {
                Some(block) => Some(timeline.goal(block)).filter(|_| timeline.heights.is_some()),
                None => head.goal(&fold, self.fetcher(&fold)),
            };
            if goal.is_none_or(|goal| fold.valid_next().max(timeline.start) < goal) {
                return self.lasting_halt(&fold, &mut check).map_or(Ok(None), Err);
            }
            let durable =
                fold.is_checkpointed() || fold.next() < timeline.next || !timeline.is_caught_up_with_stored_head();
            let answers = self.generations.slot_of(fold.id()) == Some(Slot::Canonical)
                || self.generations.policy().promotion == Promotion::Manual;
            if !answers && fold.halt_error().is_some() {
                return self.lasting_halt(&fold, &mut check).map_or(Ok(None), Err);
            }
            Ok((durable && answers).then_some(()))
        };
        self.signals.status.until(|| look().transpose()).await
    }

    /// A halt at a block counts only once a node, asked after the call, has not orphaned that block.
    fn lasting_halt(&self, fold: &Fold, check: &mut Option<ChainCheck>) -> Option<Error> {
        let may_pass = fold.halt_error().is_some_and(|stop| self.reorg_may_cure(&stop));
        if let Some(fetcher) = self.fetcher(fold).filter(|_| may_pass) {
            check.take_if(|check| !check.is_by(&fetcher));
            if !check.get_or_insert_with(|| ChainCheck::begin(&fetcher, fold.timeline().clone())).is_over() {
                return None;
            }
            // The fold's own task may not have run since the stream changed.
            fold.undo_changed_blocks();
        }
        self.halt_of(fold)
    }
}

impl FreshHead {
    fn goal(&mut self, fold: &Fold, fetcher: Option<Rc<Fetcher>>) -> Option<u64> {
        let timeline = fold.timeline().progress();
        // With nothing to ask, the last head that was stored or pushed is the freshest there is.
        let Some(fetcher) = fetcher else { return timeline.is_caught_up_with_stored_head().then_some(timeline.next) };
        if self.asked.take_if(|(asked, _)| !Rc::ptr_eq(asked, &fetcher)).is_some() {
            self.end = None;
        }
        let (_, ticket) = self.asked.get_or_insert_with(|| (fetcher.clone(), fetcher.ask_for_head()));
        if !fetcher.has_reached(*ticket) || !timeline.is_caught_up() {
            return None;
        }
        // A reorg since then may have made the chain shorter.
        let end = *self.end.get_or_insert(timeline.next);
        Some(timeline.head.map_or(end, |head| end.min(timeline.goal(head).max(timeline.next))))
    }
}
