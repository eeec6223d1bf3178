//! The changes to a stream that bring no logs. Each is one commit.

use super::anchor::{Anchor, Witness};
use super::coverage::Coverage;
use super::edit::Edit;
use super::fork::ForkSearch;
use crate::error::Result;
use crate::runtime::Guard;
use crate::store::Write;
use std::ops::Range;
use std::rc::Rc;

/// Makes `head` the block from which a source that starts behind the head counts back.
pub async fn set_origin(coverage: &Rc<Coverage>, head: u64) -> Result<()> {
    let mut edit = Edit::new(coverage, &coverage.lock().await);
    let claim = edit.claim();
    if let Some(origin) = claim.origin {
        // An origin moves only if the chain has started again: it has none of the stream's blocks, and is shorter.
        let has_chain_restarted = head < origin && claim.top().is_none();
        if !has_chain_restarted {
            return Ok(());
        }
        claim.revisions.note_change(0);
    }
    claim.origin = Some(head);
    claim.next = coverage.source().start(head);
    edit.commit().await
}

/// Makes `witness` vouch for the blocks that are added next. False if the stream has changed since `revision`.
pub async fn set_witness(
    coverage: &Rc<Coverage>,
    fork: &ForkSearch,
    witness: Anchor,
    early_block: Option<Anchor>,
    revision: u64,
) -> Result<bool> {
    let mut edit = Edit::new(coverage, &coverage.lock().await);
    if revision != coverage.revision() || fork.is_under_way() {
        return Ok(false);
    }
    let claim = edit.claim();
    if let Some(anchor) = early_block {
        claim.add_anchor(anchor);
    }
    claim.witness = Some(Witness { from: claim.next, anchor: witness });
    edit.commit().await?;
    Ok(true)
}

/// Forgets the blocks from `from` on, and counts the stream as behind if it then lacks any.
pub async fn rewind(coverage: &Rc<Coverage>, from: u64) -> Result<()> {
    forget_from(coverage, from, &coverage.lock().await).await?;
    coverage.head().note_rewind(&coverage.progress());
    Ok(())
}

/// Forgets the blocks from `from` on. There was no reorg, so the stream's top still stands for the rest.
pub async fn forget_from(coverage: &Rc<Coverage>, from: u64, write_lock: &Guard) -> Result<()> {
    if from >= coverage.next() {
        return Ok(());
    }
    let mut edit = Edit::new(coverage, write_lock);
    let top = edit.claim().top();
    edit.truncate(from, top).await;
    edit.commit().await
}

/// Makes those of `blocks` that are covered due to be read again at once.
pub async fn discredit(coverage: &Rc<Coverage>, blocks: Range<u64>) -> Result<()> {
    let mut edit = Edit::new(coverage, &coverage.lock().await);
    let covered = blocks.start.max(coverage.start())..blocks.end.min(coverage.next());
    edit.claim().provisional.add_discredited(covered, coverage.runtime().now());
    edit.commit().await
}

/// Starts a revision in which the blocks from `from` on count as changed, and stores `writes` with it.
pub async fn invalidate_from(coverage: &Rc<Coverage>, from: u64, writes: Vec<Write>) -> Result<()> {
    let mut edit = Edit::new(coverage, &coverage.lock().await);
    edit.claim().revisions.note_change(from);
    edit.add_writes(writes);
    edit.commit().await
}

/// Deletes the segments that lie wholly below `block`, and goes on claiming their blocks.
pub async fn discard_below(coverage: &Rc<Coverage>, block: u64) -> Result<()> {
    let mut edit = Edit::new(coverage, &coverage.lock().await);
    let segments_below = edit.claim().segment_from(block);
    if segments_below == 0 {
        return Ok(());
    }
    edit.replace(0..segments_below, Vec::new());
    edit.claim().provisional.remove_below(block);
    edit.commit().await
}
