//! The one door by which logs enter a stream.

use super::{Anchor, Asked, Batch, Lack, Origin, Stream, Verdict};
use crate::chain::{Block, block_at};
use crate::error::Result;
use crate::runtime::Guard;
use crate::source::{Child, Include, Scope};
use std::collections::HashSet;
use std::rc::Rc;

impl Stream {
    /// Fixes what "behind the head" means: once, unless all the stream's blocks go, and the chain is now shorter.
    pub async fn begin(self: &Rc<Self>, head: u64) -> Result<()> {
        let mut edit = self.edit(&self.writing.acquire().await);
        match edit.claim.origin {
            Some(origin) if head < origin && edit.claim.top().is_none() => edit.claim.revisions.note_change(0),
            Some(_) => return Ok(()),
            None => {}
        }
        edit.claim.origin = Some(head);
        edit.claim.next = self.source.start(head);
        edit.commit().await
    }

    pub fn revision(&self) -> u64 {
        self.claim.borrow().revisions.current
    }

    /// Where the next pushed batch must start.
    pub async fn expected_from(&self) -> u64 {
        let _writing = self.writing.acquire().await;
        self.push_start().await
    }

    /// An `Err` is a failure of storage. The batch is used up only if it is accepted.
    pub async fn offer(self: &Rc<Self>, batch: &mut Batch) -> Result<Verdict> {
        let writing = self.writing.acquire().await;
        if let Some(number) = batch.mixed_at() {
            return Ok(Verdict::Mixed(number));
        }
        if batch.origin == Origin::Pushed {
            return self.take_pushed(batch, &writing).await;
        }
        if batch.revision != self.revision() || self.is_searching() {
            return Ok(Verdict::Elsewhere);
        }
        if batch.from < self.next() {
            return self.review(batch, &writing).await;
        }
        // Unless the witness vouches for it, a batch must show both of its ends to be on the stream's chain.
        let vouched = self.claim.borrow().witness.is_some_and(|witness| batch.end <= witness.anchor.number + 1);
        if !vouched || !batch.hashes.is_empty() {
            let ends = self.top().map(|top| top.number).into_iter().chain(batch.end.checked_sub(1));
            if let Some(lack) = batch.lacks_hashes(ends.filter(|end| *end <= batch.tip.head)) {
                return Ok(lack);
            }
        }
        self.extend(batch, &writing).await
    }

    /// Only a parent hash ties a pushed batch to the stream, so it starts after a block whose hash is known.
    async fn push_start(&self) -> u64 {
        let lacking = self.damaged_range().map_or(self.next(), |damaged| damaged.start);
        let parent = self.known_at_or_below(lacking.saturating_sub(1)).await;
        let next = parent.map_or(0, |parent| parent.number + 1).max(self.start()).min(lacking);
        self.search_start().await.map_or(next, |start| start.min(next))
    }

    async fn take_pushed(self: &Rc<Self>, batch: &mut Batch, writing: &Guard) -> Result<Verdict> {
        if batch.from != self.push_start().await {
            self.look_for_fork(batch).await;
            return Ok(Verdict::Elsewhere);
        }
        if !self.agrees_at_start(batch).await {
            return Ok(Verdict::Elsewhere);
        }
        if self.is_searching() {
            // The batch's own blocks may show that more stays than its parent.
            let mut agreed = batch.hashes.iter().find(|anchor| anchor.number + 1 == batch.from).copied();
            for block in &batch.blocks {
                let anchor = Anchor::bare(block.number, block.hash);
                match self.compare(anchor).await {
                    Some(true) if self.damaged_range().is_none() => agreed = Some(anchor),
                    _ => break,
                }
            }
            self.cut(agreed, writing).await?;
        } else {
            self.rewind_holding(batch.from, writing).await?;
        }
        if !(batch.from..=batch.end).contains(&self.next()) {
            return Ok(Verdict::Elsewhere);
        }
        batch.from = self.next();
        batch.blocks.retain(|block| block.number >= batch.from);
        batch.hashes.retain(|anchor| anchor.number + 1 >= batch.from);
        self.extend(batch, writing).await
    }

    /// A chain that has not outgrown the stream has no batch for the expected start, so any batch may show a reorg.
    async fn look_for_fork(&self, batch: &Batch) {
        for anchor in &batch.hashes {
            if !self.is_searching() {
                self.compare(*anchor).await;
            }
        }
    }

    async fn agrees_at_start(&self, batch: &Batch) -> bool {
        let Some(parent) = batch.hashes.iter().find(|anchor| anchor.number + 1 == batch.from) else { return true };
        // Whatever lies below the source's start is none of the stream's business.
        self.compare(*parent).await != Some(false) || (batch.from <= self.start() && self.is_searching())
    }

    async fn extend(self: &Rc<Self>, batch: &mut Batch, writing: &Guard) -> Result<Verdict> {
        if batch.from != self.next() || self.claim.borrow().origin.is_none() || !self.agrees_with(batch).await {
            return Ok(Verdict::Elsewhere);
        }
        let born = self.with_scope(|scope| self.source.discover(&batch.blocks, scope));
        let unasked = self.unasked_children(&batch.asked, &born);
        if !unasked.is_empty() {
            return Ok(Verdict::Lacks(Lack::Children(unasked)));
        }
        if let Some(lack) = self.keep_wanted(&mut batch.blocks, &born) {
            return Ok(Verdict::Lacks(lack));
        }

        let mut edit = self.edit(writing);
        edit.append(std::mem::take(&mut batch.blocks), born).await;
        let claim = &mut edit.claim;
        claim.next = batch.end;
        claim.tip = Some(batch.tip);
        claim.pushed = batch.origin == Origin::Pushed;
        if !batch.hashes.is_empty() {
            claim.witness = None;
            batch.hashes.iter().filter(|anchor| anchor.number < batch.end).for_each(|anchor| claim.add_anchor(*anchor));
            claim.thin_anchors();
        }
        let provisional_from = match batch.origin {
            Origin::Fetched { provisional_from, .. } => provisional_from,
            Origin::Pushed => batch.tip.undo_window_start(),
        };
        let now = self.database.runtime.now();
        claim.provisional.add_near_head(batch.from.max(provisional_from)..batch.end, now);
        for silence in batch.origin.silences() {
            claim.provisional.add_silence(silence.start..silence.end.min(batch.end), now);
        }
        edit.commit().await?;
        if batch.origin == Origin::Pushed {
            self.seen.take();
            self.note_head(batch.tip.head);
            self.changed.raise();
        }
        Ok(Verdict::Accepted)
    }

    /// If not, a search for the fork has begun.
    pub(super) async fn agrees_with(&self, batch: &Batch) -> bool {
        for anchor in &batch.hashes {
            self.compare(*anchor).await;
        }
        let witness = self.claim.borrow().witness;
        if let Some(block) = witness.and_then(|witness| block_at(&batch.blocks, witness.anchor.number)) {
            self.compare(Anchor::bare(block.number, block.hash)).await;
        }
        !self.is_searching()
    }

    pub(super) fn unasked_children(&self, asked: &Asked, born: &[Child]) -> Vec<Child> {
        let children = self.children();
        let Some(newer) = children.list().get(asked.known..) else { return Vec::new() };
        let extra: HashSet<_> = asked.extra.iter().map(|child| (child.rule, child.address)).collect();
        newer.iter().chain(born).filter(|child| !extra.contains(&(child.rule, child.address))).copied().collect()
    }

    /// Drops all that the source does not want, so that what is stored does not depend on the node.
    /// Says what the rest still lacks.
    #[inline(never)]
    pub(super) fn keep_wanted(&self, blocks: &mut Vec<Block>, born: &[Child]) -> Option<Lack> {
        let (mut timestamps, mut transactions) = (Vec::new(), Vec::new());
        let known = self.children().list().len();
        self.add_children(born);
        self.with_scope(|scope: Scope| {
            blocks.retain_mut(|block| {
                let mut timed = false;
                block.logs.retain_mut(|log| {
                    let Some(Include { timestamp, transaction }) = self.source.select(block.number, log, scope) else {
                        return false;
                    };
                    timed |= timestamp;
                    if !transaction {
                        log.transaction = None;
                    } else if log.transaction.is_none() && transactions.last() != Some(&log.transaction_hash) {
                        transactions.push(log.transaction_hash);
                    }
                    true
                });
                block.timestamp = block.timestamp.filter(|_| timed);
                if timed && block.timestamp.is_none() {
                    timestamps.push(block.number);
                }
                !block.logs.is_empty()
            });
        });
        self.children.borrow_mut().truncate(known);
        (!timestamps.is_empty() || !transactions.is_empty()).then_some(Lack::Details { timestamps, transactions })
    }
}
