//! Reads covered blocks again: the provisional ones that are due, and those of damaged segments.

use super::Fetcher;
use super::delivery::{Parcel, Proof};
use super::round::Progress;
use crate::error::Result;
use crate::stream::Due;
use crate::timeline::{ChainHeights, MAX_UNDO_WINDOW, MIN_UNDO_WINDOW};
use futures::StreamExt;
use std::ops::Range;

/// A review goes in slices of about so many milliseconds, since the head waits for the slice under way.
const SLICE_TIME: f64 = 500.0;
pub const FIRST_CALLS: u64 = 16;
const LEAST_CALLS: u64 = 4;

impl Fetcher {
    /// Goes on until nothing is due, or, after at least one slice, until the head is.
    pub(super) async fn review(&self, tip: ChainHeights, head_is_due: &mut dyn FnMut() -> bool) -> Result<Progress> {
        let (runtime, revision) = (&self.around.runtime, self.stream.revision());
        let mut has_begun = false;
        loop {
            self.note_discredited().await?;
            let (hole, due) = (self.stream.damaged_range(), self.next_slice(tip));
            if self.stream.revision() != revision {
                return Ok(Progress::Redirected);
            }
            let (started, blocks) = (runtime.now(), due.as_ref().map_or(0, |due| due.blocks.end - due.blocks.start));
            let is_accepted = match (hole, due) {
                (None, None) => return Ok(Progress::Done),
                _ if has_begun && head_is_due() => return Ok(Progress::Partial),
                (Some(hole), _) => self.read_again(hole, tip).await?,
                (None, Some(due)) => self.read_due(due, tip).await?,
            };
            if !is_accepted {
                return Ok(Progress::Redirected);
            }
            has_begun = true;
            self.review_stall.widen_probe();
            let calls = blocks.div_ceil(self.around.pool.request_limits(tip.head).max_blocks);
            let fitting = (calls as f64 * SLICE_TIME / (runtime.now() - started).max(1.0)) as u64;
            self.review_calls.set(fitting.min(calls * 2).max(LEAST_CALLS));
        }
    }

    /// Stores which covered blocks rest on the word of a backend that has since been caught out.
    pub(super) async fn note_discredited(&self) -> Result<()> {
        match self.audit.take_discredited(self.stream.next()) {
            Some(blocks) => self.stream.discredit(blocks).await,
            None => Ok(()),
        }
    }

    /// Reads all of those again. False if that has changed the stream.
    pub(super) async fn read_discredited(&self, tip: ChainHeights) -> Result<bool> {
        let revision = self.stream.revision();
        loop {
            self.note_discredited().await?;
            let Some(due) = self.stream.discredited().filter(|_| self.stream.damaged_range().is_none()) else {
                return Ok(self.stream.revision() == revision);
            };
            if !self.read_due(due, tip).await? {
                return Ok(false);
            }
        }
    }

    fn next_slice(&self, tip: ChainHeights) -> Option<Due> {
        let width = self.around.pool.request_limits(tip.head).max_blocks;
        let most = width.saturating_mul(self.review_calls.get()).min(self.review_stall.most_blocks());
        let mut due = self.stream.due(tip, most)?;
        // A node's logs can be any time behind its headers. So the last reading also takes in the silence before its
        // blocks, as far as that costs no further call.
        if due.is_settling {
            let earliest = due.blocks.end.saturating_sub(width.min(most).min(MAX_UNDO_WINDOW));
            due.blocks.start = due.blocks.start.min(earliest.max(self.stream.silent_from()));
        }
        Some(due)
    }

    async fn read_due(&self, due: Due, tip: ChainHeights) -> Result<bool> {
        let before = self.stream.position(due.blocks.end);
        let is_accepted = self.read_again(due.blocks, tip).await?;
        let first_late = self.stream.valid_until(&before);
        if is_accepted && first_late < before.next && (!due.is_fresh || first_late + MIN_UNDO_WINDOW <= tip.head) {
            self.audit.note_lag(first_late, tip.head);
        }
        Ok(is_accepted)
    }

    /// A damaged segment is replaced whole. Of other blocks, only the first are read if they have many logs.
    async fn read_again(&self, blocks: Range<u64>, tip: ChainHeights) -> Result<bool> {
        let is_hole = self.stream.damaged_range() == Some(blocks.clone());
        let mut gathered = Parcel::empty(blocks.start, self.stream.revision());
        let mut pieces = self.scan(blocks.start, blocks.end, None);
        while let Some(piece) = pieces.next().await {
            gathered.add(piece?)?;
            if !is_hole && gathered.is_full() {
                break;
            }
        }
        drop(pieces);
        self.deliver(gathered, Proof::OnRequest, tip).await
    }
}
