//! One atomic change to a stream. Memory shows it only once it is stored.

use super::claim::{Claim, SegmentRef, Witness};
use super::{Anchor, CLAIM, SEGMENT, SUMMARY, Stream, Summary, claim_key, segment};
use crate::chain::Block;
use crate::error::{Code, Result};
use crate::runtime::Guard;
use crate::source::Child;
use crate::store::{Database, Write, record};
use crate::timeline::CatchUp;
use std::ops::Range;
use std::rc::Rc;

/// Small segments at the end are joined, like the digits of a counter, up to this size.
const JOINED_LOGS: usize = 4096;
const JOINED_BYTES: usize = 1 << 20;
/// Below this size a segment is joined with whatever follows, and is not worth a summary.
const SMALL_LOGS: usize = 48;

pub struct Edit {
    stream: Rc<Stream>,
    pub claim: Claim,
    pub writes: Vec<Write>,
    removed: Vec<SegmentRef>,
    written: Vec<(SegmentRef, Vec<Block>, Option<Summary>)>,
    added_children: Vec<Child>,
    /// Held until the commit has ended, even if its caller has not waited.
    _writing: Guard,
}

impl Stream {
    /// Drops the segments below `block`, and goes on claiming them: only for a stream whose logs are being written out.
    pub async fn discard_below(self: &Rc<Self>, block: u64) -> Result<()> {
        let mut edit = self.edit(&self.writing.acquire().await);
        match edit.claim.segment_from(block) {
            0 => return Ok(()),
            below => edit.replace(0..below, Vec::new()),
        }
        edit.claim.provisional.release(block);
        edit.commit().await
    }

    pub(super) fn edit(self: &Rc<Self>, writing: &Guard) -> Edit {
        Edit {
            stream: self.clone(),
            claim: self.claim.borrow().clone(),
            writes: if self.unwritten.get() { vec![Write::delete_prefix(&self.prefix)] } else { Vec::new() },
            removed: Vec::new(),
            written: Vec::new(),
            added_children: Vec::new(),
            _writing: writing.clone(),
        }
    }
}

impl Edit {
    pub async fn append(&mut self, blocks: Vec<Block>, children: Vec<Child>) {
        self.added_children = children;
        if blocks.is_empty() {
            return;
        }
        let (mut logs, mut bytes) = (segment::count_logs(&blocks), 0);
        let (mut first, mut parts) = (self.claim.segments.len(), vec![blocks]);
        while let Some(earlier) = first.checked_sub(1).map(|index| self.claim.segments[index]) {
            let earlier_logs = earlier.logs as usize;
            (logs, bytes) = (logs + earlier_logs, bytes + earlier.bytes as usize);
            if earlier_logs > (logs - earlier_logs).max(SMALL_LOGS) || logs > JOINED_LOGS || bytes > JOINED_BYTES {
                break;
            }
            let Some(blocks) = self.stream.load_or_note_damage(earlier).await else { break };
            parts.push(blocks.to_vec());
            first -= 1;
        }
        let blocks = parts.into_iter().rev().flatten().collect();
        self.replace(first..self.claim.segments.len(), blocks);
    }

    /// Puts `blocks` in the place of these segments.
    pub fn replace(&mut self, segments: Range<usize>, blocks: Vec<Block>) {
        let mut after = self.claim.segments.split_off(segments.end);
        let removed = self.claim.segments.split_off(segments.start);
        if let (Some(first), Some(last)) = (removed.first(), removed.last()) {
            let (stream, end) = (&self.stream, last.first + 1);
            self.writes.push(Write::DeleteRange(stream.logs_key(first.first), stream.logs_key(end)));
            if removed.iter().any(|segment| segment.logs as usize >= SMALL_LOGS) {
                self.writes.push(Write::DeleteRange(stream.summary_key(first.first), stream.summary_key(end)));
            }
        }
        self.removed.extend(removed);
        let mut blocks = blocks.into_iter();
        while blocks.len() > 0 {
            let count = segment::capacity(blocks.as_slice());
            self.write_segment(blocks.by_ref().take(count).collect());
        }
        self.claim.segments.append(&mut after);
    }

    /// Gives up the blocks from `next` on. `voucher` is a block whose chain the rest is on.
    pub async fn truncate(&mut self, next: u64, voucher: Option<Anchor>) {
        let start = self.stream.start();
        let mut next = next.clamp(start, self.claim.next.max(start));
        let first = self.claim.segment_from(next);
        let mut kept = Vec::new();
        if let Some(cut) = self.claim.segments.get(first).copied().filter(|segment| segment.first < next) {
            match self.stream.load_or_note_damage(cut).await {
                Some(blocks) => kept.extend(blocks.iter().take_while(|block| block.number < next).cloned()),
                None => next = cut.first,
            }
        }
        self.replace(first..self.claim.segments.len(), kept);

        let claim = &mut self.claim;
        claim.next = next;
        claim.revisions.note_change(next);
        claim.provisional.truncate(next);
        claim.children = self.stream.children().list().partition_point(|child| child.block < next);
        claim.anchors.retain(|anchor| anchor.number < next && next > start);
        let unvouched = claim.witness.take().map_or(next, |witness| witness.from.min(next));
        match voucher.filter(|_| next > start) {
            Some(anchor) if anchor.number + 1 == next && unvouched == next => claim.add_anchor(anchor),
            Some(anchor) => claim.witness = Some(Witness { from: unvouched, anchor }),
            None => {}
        }
    }

    pub async fn commit(mut self) -> Result<()> {
        let (stream, kept_children) = (self.stream.clone(), self.claim.children);
        if stream.is_closed.get() {
            return Err(Code::NoWriter.error("No generation folds this stream any more. Ask `ingest.streams()` again."));
        }
        if !self.added_children.is_empty() || kept_children < stream.children().list().len() {
            self.writes.extend(stream.children_writes(kept_children, &self.added_children));
            self.claim.children += self.added_children.len();
        }
        self.writes.extend(Database::put_mirrored(&claim_key(&stream.prefix), &CLAIM, &self.claim));
        let (runtime, stored) =
            (stream.database.runtime.clone(), stream.database.commit(&std::mem::take(&mut self.writes)));
        let work = async move {
            stored.await?;
            stream.unwritten.set(false);
            stream.children.borrow_mut().truncate(kept_children);
            stream.add_children(&self.added_children);
            self.removed.into_iter().for_each(|segment| stream.reader.removed(segment));
            for (segment, blocks, summary) in self.written {
                stream.reader.written(segment, blocks, summary);
            }
            stream.claim.replace(self.claim);
            if let Some(head) = stream.head().filter(|_| stream.catch_up.get() != CatchUp::Unknown) {
                stream.note_head(head);
            }
            stream.changed.raise();
            drop(self._writing);
            Ok(())
        };
        runtime.run_to_end(Box::pin(work)).await
    }

    fn write_segment(&mut self, blocks: Vec<Block>) {
        let (packed, summary) = segment::pack(&blocks, self.claim.identity);
        let stored = SEGMENT.seal(packed);
        let (first, last, logs) = (blocks[0].number, blocks[blocks.len() - 1].number, segment::count_logs(&blocks));
        let (checksum, mut bytes) = (record::checksum(&stored), stored.len());
        self.writes.push(Write::Put(self.stream.logs_key(first), stored));
        let summary = (logs >= SMALL_LOGS).then_some(summary);
        if let Some(summary) = &summary {
            let stored = SUMMARY.encode(&(checksum, summary));
            bytes += stored.len();
            self.writes.push(Write::Put(self.stream.summary_key(first), stored));
        }
        let segment = SegmentRef { first, last, logs: logs as u32, bytes: bytes as u32, checksum };
        self.claim.segments.push(segment);
        self.written.push((segment, blocks, summary));
    }
}
