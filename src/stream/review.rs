//! Batches for blocks that are covered already: provisional ones read again, and damaged segments fetched again.

use super::{Batch, Due, Lack, Stream, Verdict};
use crate::chain::{block_at, lacking, merge_blocks};
use crate::error::Result;
use crate::runtime::Guard;
use crate::timeline::ChainHeights;
use std::ops::Range;
use std::rc::Rc;
use std::slice::from_ref;

impl Stream {
    /// Up to `most` provisional blocks that are due to be read again.
    pub fn due(&self, tip: ChainHeights, most: u64) -> Option<Due> {
        self.claim.borrow().provisional.due(self.database.runtime.now(), tip, most)
    }

    /// Blocks that are known to rest on answers that cannot be believed.
    pub fn discredited(&self) -> Option<Due> {
        self.claim.borrow().provisional.discredited()
    }

    pub async fn discredit(self: &Rc<Self>, blocks: Range<u64>) -> Result<()> {
        let mut edit = self.edit(&self.writing.acquire().await);
        let covered = blocks.start.max(self.start())..blocks.end.min(self.next());
        edit.claim.provisional.add_discredited(covered, self.database.runtime.now());
        edit.commit().await
    }

    /// The first block of history that is about to be read again.
    pub fn first_in_doubt(&self) -> Option<u64> {
        self.claim.borrow().provisional.first_in_doubt()
    }

    /// The block after the last one with logs.
    pub fn silent_from(&self) -> u64 {
        self.claim.borrow().segments.last().map_or(self.start(), |segment| segment.last + 1)
    }

    /// Milliseconds until some are.
    pub fn until_due(&self) -> Option<f64> {
        let claim = self.claim.borrow();
        claim.provisional.wait(self.database.runtime.now(), claim.tip?.unconfirmed())
    }

    pub(super) async fn review(self: &Rc<Self>, batch: &mut Batch, writing: &Guard) -> Result<Verdict> {
        let refill = self.damaged_range() == Some(batch.from..batch.end);
        if batch.end > self.next() || !self.agrees_with(batch).await {
            return Ok(Verdict::Elsewhere);
        }
        let unasked = self.unasked_children(&batch.asked, &[]);
        if !unasked.is_empty() {
            return Ok(Verdict::Lacks(Lack::Children(unasked)));
        }
        if refill { self.refill(batch, writing).await } else { self.repair(batch, writing).await }
    }

    /// The same bytes go back in place, and no fold notices. Anything else is fetched again from there on.
    async fn refill(self: &Rc<Self>, batch: &mut Batch, writing: &Guard) -> Result<Verdict> {
        if let Some(lack) = self.keep_wanted(&mut batch.blocks, &[]) {
            return Ok(Verdict::Lacks(lack));
        }
        let mut edit = self.edit(writing);
        let index = edit.claim.segment_from(batch.from);
        edit.replace(index..index + 1, std::mem::take(&mut batch.blocks));
        if edit.claim.segments == self.claim.borrow().segments {
            edit.commit().await?;
        } else {
            self.rewind_holding(batch.from, writing).await?;
        }
        Ok(Verdict::Accepted)
    }

    /// More logs under the same hash are added. Fewer remove nothing: only a header can prove a reorg.
    async fn repair(self: &Rc<Self>, batch: &mut Batch, writing: &Guard) -> Result<Verdict> {
        let mut edit = self.edit(writing);
        let touched = edit.claim.segment_from(batch.from)..edit.claim.segments.partition_point(|s| s.first < batch.end);
        let mut segments = Vec::new();
        for segment in &edit.claim.segments[touched.clone()] {
            let Some(blocks) = self.load_or_note_damage(*segment).await else { return Ok(Verdict::Elsewhere) };
            segments.push(blocks);
        }
        let stored = || segments.iter().flat_map(|blocks| blocks.iter());
        let stored_at = |number| segments.iter().find_map(|blocks| block_at(blocks, number));

        let born = self.with_scope(|scope| self.source.discover(&batch.blocks, scope));
        let mut late = Vec::new();
        for block in &batch.blocks {
            late.extend(lacking(stored_at(block.number).map_or(&[], from_ref), from_ref(block)));
        }
        self.keep_wanted(&mut late, &born);
        // Each block with a late log, with all that either reading gave of it.
        for block in &mut late {
            *block = block_at(&batch.blocks, block.number).expect("late logs are the batch's").clone();
            stored_at(block.number)
                .filter(|stored| stored.hash == block.hash)
                .into_iter()
                .for_each(|stored| block.absorb(stored.clone()));
        }
        let lack = self.keep_wanted(&mut late, &born);
        // The stored blocks are of one chain, so the highest that was not given again stands for the others.
        let unconfirmed = stored().rfind(|block| {
            (batch.from..batch.end).contains(&block.number)
                && block_at(&batch.blocks, block.number).is_none_or(|again| again.hash != block.hash)
        });
        // The top shows that late logs belong to this chain, and not to one that has replaced it since.
        let top = self.top().filter(|_| !late.is_empty()).map(|top| top.number);
        if let Some(lack) =
            batch.lacks_hashes(unconfirmed.into_iter().chain(late.last()).map(|block| block.number).chain(top))
        {
            return Ok(lack);
        }
        if let Some(child) = born.first() {
            // Nothing since its creation was asked for its logs.
            self.rewind_holding(child.block, writing).await?;
            return Ok(Verdict::Elsewhere);
        }
        if let Some(lack @ Lack::Details { .. }) = lack {
            return Ok(Verdict::Lacks(lack));
        }
        if let Some(first) = late.first().map(|block| block.number) {
            match merge_blocks(stored().cloned().collect(), late) {
                Ok(blocks) => edit.replace(touched, blocks),
                Err(number) => return Ok(Verdict::Mixed(number)),
            }
            edit.claim.revisions.note_change(first);
        }
        edit.claim.provisional.note_read(batch.from, batch.end, batch.origin.silences(), self.database.runtime.now());
        edit.commit().await?;
        Ok(Verdict::Accepted)
    }
}
