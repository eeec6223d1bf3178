//! Receives a batch that the app has pushed.
//!
//! The app cannot be asked for a header. The receiver can only tell it where the next batch must start, and each batch
//! brings the hash of the block before its first. A fork is therefore found by asking for batches that start after each
//! probe in turn.

use super::extend;
use crate::error::Result;
use crate::runtime::Guard;
use crate::stream::anchor::Anchor;
use crate::stream::batch::{Batch, OfferOutcome};
use crate::stream::coverage::Coverage;
use crate::stream::fork::{ForkSearch, HashCheck, block_after};
use crate::stream::hashes::known_at_or_below;
use crate::stream::operations::forget_from;
use std::rc::Rc;

/// Where the next pushed batch must start. The caller must hold the write lock.
pub async fn expected_from(coverage: &Coverage, fork: &ForkSearch) -> u64 {
    let first_needed = coverage.damaged_range().map_or(coverage.next(), |damaged| damaged.start);
    // Only its parent's hash ties a batch to the stream, so it must start after a block whose hash is known.
    let parent = known_at_or_below(coverage, first_needed.saturating_sub(1)).await;
    let from = block_after(parent).max(coverage.start()).min(first_needed);
    fork.start_of_probing_batch().await.map_or(from, |probing_from| probing_from.min(from))
}

/// Takes a batch that starts where it was expected to. It replaces whatever the stream has from there on.
pub async fn receive(
    coverage: &Rc<Coverage>,
    fork: &ForkSearch,
    batch: &mut Batch,
    write_lock: &Guard,
) -> Result<OfferOutcome> {
    if batch.from != expected_from(coverage, fork).await {
        look_for_reorg(fork, batch).await;
        return Ok(OfferOutcome::Rejected);
    }
    if !has_acceptable_parent(coverage, fork, batch).await {
        return Ok(OfferOutcome::Rejected);
    }
    if fork.is_under_way() {
        let last_match = last_match_in(coverage, fork, batch).await;
        fork.cut_after(last_match, write_lock).await?;
    } else {
        forget_from(coverage, batch.from, write_lock).await?;
    }
    // The stream may now end inside the batch, if blocks of it matched, or below it, if a damaged segment had to go.
    let next = coverage.next();
    if !(batch.from..=batch.end).contains(&next) {
        return Ok(OfferOutcome::Rejected);
    }
    batch.from = next;
    batch.blocks.retain(|block| block.number >= next);
    batch.hashes.retain(|anchor| anchor.number + 1 >= next);
    extend::receive(coverage, fork, batch, write_lock).await
}

/// Starts a search if a batch with the wrong start shows a reorg. After a reorg to a chain that is no longer than the
/// stream, the app has no batch with the expected start, so this is the only way to hear of it.
async fn look_for_reorg(fork: &ForkSearch, batch: &Batch) {
    for anchor in &batch.hashes {
        if !fork.is_under_way() {
            fork.compare(*anchor).await;
        }
    }
}

async fn has_acceptable_parent(coverage: &Coverage, fork: &ForkSearch, batch: &Batch) -> bool {
    let Some(parent) = batch.parent() else { return true };
    let differs = fork.compare(parent).await == HashCheck::Different;
    // A batch from the source's start replaces the whole stream, so it does not matter what came before it.
    !differs || batch.from <= coverage.start()
}

/// The highest block that the stream can keep: the batch's parent, or a later one if the batch's own blocks match too.
async fn last_match_in(coverage: &Coverage, fork: &ForkSearch, batch: &Batch) -> Option<Anchor> {
    let mut last_match = batch.parent();
    for block in &batch.blocks {
        let anchor = Anchor::of_logs(block);
        // Damaged blocks must be replaced by the batch's, even if they are on the chain.
        if fork.compare(anchor).await != HashCheck::Same || coverage.damaged_range().is_some() {
            break;
        }
        last_match = Some(anchor);
    }
    last_match
}
