//! Derives reorgs from block hashes. Every anchor, and every block with stored logs, is a hash that can be checked.

use super::claim::Witness;
use super::{Anchor, Stream};
use crate::chain::{Header, block_at};
use crate::error::Result;
use crate::runtime::Guard;
use crate::timeline::CatchUp;
use std::rc::Rc;

/// The coverage is known to leave the chain; this narrows down where.
#[derive(Clone, Copy)]
pub struct Search {
    /// Nothing from this block on stays.
    refuted: u64,
    /// The highest block found to stay.
    agreed: Option<Anchor>,
    /// How far to step back while nothing has agreed.
    stride: u64,
}

impl Stream {
    pub fn is_searching(&self) -> bool {
        self.search.get().is_some()
    }

    /// Compares a hash from the chain with the stream's own, if it has one. A difference starts a search for the fork.
    pub async fn check(&self, anchor: Anchor) -> Option<bool> {
        let _writing = self.writing.acquire().await;
        self.compare(anchor).await
    }

    /// Looks at a head that is no higher than the top of the stream: a lagging node, or a reorg to a shorter chain.
    /// Gives a block whose hash may tell which, where the head itself cannot.
    pub async fn check_low_head(&self, head: &Header) -> Option<u64> {
        let _writing = self.writing.acquire().await;
        if self.compare(head.into()).await.is_some() {
            return None;
        }
        // No block is younger than its descendants.
        let older = |anchor: &Anchor| anchor.number > head.number && (1..head.timestamp).contains(&anchor.timestamp);
        if self.top().iter().chain(&self.claim.borrow().anchors).any(older) {
            self.refute(head.number + 1);
            return None;
        }
        self.known_at_or_below(head.number).await.map(|known| known.number)
    }

    /// The chain ends at `head`, though it agrees with the stream up to there: a development node has gone back.
    pub async fn end_at(&self, head: u64) {
        let _writing = self.writing.acquire().await;
        self.refute(head + 1);
    }

    /// The block whose hash the search wants next. When it has found the fork it cuts the stream there, and gives `None`.
    pub async fn next_probe(self: &Rc<Self>) -> Result<Option<u64>> {
        let writing = self.writing.acquire().await;
        let Some(search) = self.search.get() else { return Ok(None) };
        match self.probe(search).await {
            Some(probe) => Ok(Some(probe.number)),
            None => self.cut(search.agreed, &writing).await.map(|()| None),
        }
    }

    /// From now on, history may come without headers. The stream's top must have been checked after `anchor` was read.
    /// `base` is an early block, by which a node that was reset to a much shorter chain is recognised.
    /// False if the stream has changed since `revision`.
    pub async fn set_witness(self: &Rc<Self>, anchor: Anchor, base: Option<Anchor>, revision: u64) -> Result<bool> {
        let mut edit = self.edit(&self.writing.acquire().await);
        if revision != self.revision() || self.is_searching() {
            return Ok(false);
        }
        base.into_iter().for_each(|base| edit.claim.add_anchor(base));
        edit.claim.witness = Some(Witness { from: edit.claim.next, anchor });
        edit.commit().await.map(|()| true)
    }

    /// Forgets the blocks from `from` on, so that they are fetched again.
    pub async fn rewind(self: &Rc<Self>, from: u64) -> Result<()> {
        self.rewind_holding(from, &self.writing.acquire().await).await?;
        if self.catch_up.get() != CatchUp::Unknown {
            self.set_caught_up(self.progress().is_caught_up_with_stored_head());
            self.changed.raise();
        }
        Ok(())
    }

    pub(super) async fn rewind_holding(self: &Rc<Self>, from: u64, writing: &Guard) -> Result<()> {
        if from >= self.next() {
            return Ok(());
        }
        let mut edit = self.edit(writing);
        edit.truncate(from, self.top()).await;
        edit.commit().await
    }

    pub(super) async fn compare(&self, anchor: Anchor) -> Option<bool> {
        let agrees = self.hash_of(anchor.number).await? == anchor.hash;
        match self.search.get() {
            _ if !agrees => self.refute(anchor.number),
            Some(search)
                if anchor.number < search.refuted && search.agreed.is_none_or(|a| a.number < anchor.number) =>
            {
                self.search.set(Some(Search { agreed: Some(anchor), ..search }));
            }
            _ => {}
        }
        Some(agrees)
    }

    /// Where a batch must start for its parent hash to further the search.
    pub(super) async fn search_start(&self) -> Option<u64> {
        let search = self.search.get()?;
        let probe = self.probe(search).await.or(search.agreed);
        Some(probe.map_or(0, |probe| probe.number + 1).max(self.start()))
    }

    /// Ends the search: everything above `agreed` goes.
    pub(super) async fn cut(self: &Rc<Self>, agreed: Option<Anchor>, writing: &Guard) -> Result<()> {
        let mut edit = self.edit(writing);
        edit.truncate(agreed.map_or(0, |agreed| agreed.number + 1), agreed).await;
        // What is known of the old chain must not release anything on the new one.
        if let Some(tip) = &mut edit.claim.tip {
            tip.unsettled = tip.unsettled.min(edit.claim.next);
        }
        edit.commit().await?;
        self.search.set(None);
        Ok(())
    }

    fn refute(&self, number: u64) {
        // Logs that came without headers may be of both chains, so their hashes prove nothing about each other.
        let number = self.claim.borrow().witness.map_or(number, |witness| witness.from.min(number));
        let earlier = self.search.get();
        let refuted = earlier.map_or(number, |search| search.refuted.min(number));
        self.search.set(Some(Search {
            refuted,
            agreed: earlier.and_then(|search| search.agreed).filter(|agreed| agreed.number < refuted),
            stride: earlier.map_or(1, |search| search.stride.saturating_mul(2)),
        }));
    }

    async fn probe(&self, search: Search) -> Option<Anchor> {
        let lowest = search.agreed.map_or(0, |agreed| agreed.number + 1);
        let aim = match search.agreed {
            Some(agreed) => agreed.number.midpoint(search.refuted),
            None => search.refuted.saturating_sub(search.stride),
        };
        let highest = search.refuted.checked_sub(1)?;
        let mut at_most = aim.min(highest);
        loop {
            let known = self.known_at_or_below(at_most).await.filter(|known| known.number >= lowest);
            if known.is_some() || at_most == highest {
                return known;
            }
            // By halves, or a fork near the stream's start would be approached one block at a time.
            at_most += (highest - at_most).div_ceil(2);
        }
    }

    async fn hash_of(&self, number: u64) -> Option<crate::chain::B256> {
        let (anchor, segment) = {
            let claim = self.claim.borrow();
            let anchor = claim.top().into_iter().chain(claim.anchors.iter().copied()).find(|a| a.number == number);
            (anchor, claim.segments.get(claim.segment_from(number)).copied().filter(|segment| segment.first <= number))
        };
        match anchor {
            Some(anchor) => Some(anchor.hash),
            None => block_at(&self.load_or_note_damage(segment?).await?, number).map(|block| block.hash),
        }
    }

    pub(super) async fn known_at_or_below(&self, number: u64) -> Option<Anchor> {
        let (anchor, segment) = {
            let claim = self.claim.borrow();
            let anchor = claim.anchors.iter().rfind(|anchor| anchor.number <= number).copied();
            (anchor, claim.segments.iter().rfind(|segment| segment.first <= number).copied())
        };
        let Some(segment) = segment.filter(|segment| anchor.is_none_or(|anchor| anchor.number < segment.last)) else {
            return anchor;
        };
        let blocks = self.load_or_note_damage(segment).await.unwrap_or_default();
        let logged = blocks[..blocks.partition_point(|block| block.number <= number)].last();
        let logged = logged.map(|block| Anchor::bare(block.number, block.hash));
        [logged, anchor].into_iter().flatten().max_by_key(|known| known.number)
    }
}
