//! Receives a batch that starts where the coverage ends.

use super::checks::{find_new_children, is_on_same_chain, keep_wanted, missing_children};
use crate::error::Result;
use crate::runtime::Guard;
use crate::stream::batch::{Batch, OfferOutcome, Provenance};
use crate::stream::claim::Claim;
use crate::stream::coverage::Coverage;
use crate::stream::edit::Edit;
use crate::stream::fork::ForkSearch;
use std::rc::Rc;

/// Adds the batch to the end of the stream, if it is of the same chain and has all that the source wants.
pub async fn receive(
    coverage: &Rc<Coverage>,
    fork: &ForkSearch,
    batch: &mut Batch,
    write_lock: &Guard,
) -> Result<OfferOutcome> {
    let is_start_known = coverage.claim().origin.is_some();
    if batch.from != coverage.next() || !is_start_known || !is_on_same_chain(coverage, fork, batch).await {
        return Ok(OfferOutcome::Rejected);
    }
    let new_children = find_new_children(coverage, &batch.blocks);
    if let Some(missing) = missing_children(coverage, &batch.children, &new_children) {
        return Ok(OfferOutcome::Incomplete(missing));
    }
    if let Some(missing) = keep_wanted(coverage, &mut batch.blocks, &new_children) {
        return Ok(OfferOutcome::Incomplete(missing));
    }

    let mut edit = Edit::new(coverage, write_lock);
    edit.append(std::mem::take(&mut batch.blocks), new_children).await;
    extend_claim(edit.claim(), batch, coverage.runtime().now());
    edit.commit().await?;
    if batch.provenance == Provenance::Pushed {
        coverage.head().note_pushed_head(batch.heights.head, &coverage.progress());
    }
    Ok(OfferOutcome::Accepted)
}

/// Makes the claim cover the batch's blocks, and says which of them are provisional.
fn extend_claim(claim: &mut Claim, batch: &Batch, now: f64) {
    claim.next = batch.end;
    claim.heights = Some(batch.heights);
    claim.is_pushed = batch.provenance == Provenance::Pushed;
    if !batch.hashes.is_empty() {
        // The hashes have shown all of the stream to be on the chain, so the witness has done its job.
        claim.witness = None;
        for anchor in batch.hashes.iter().filter(|anchor| anchor.number < batch.end) {
            claim.add_anchor(*anchor);
        }
        claim.thin_anchors();
    }
    let provisional_from = match batch.provenance {
        Provenance::Fetched { provisional_from, .. } => provisional_from,
        // These blocks are read again only if a node takes over from the app.
        Provenance::Pushed => batch.heights.undo_window_start(),
    };
    claim.provisional.add_near_head(batch.from.max(provisional_from)..batch.end, now);
    for silence in batch.provenance.silences() {
        claim.provisional.add_silence(silence.start..silence.end.min(batch.end), now);
    }
}
