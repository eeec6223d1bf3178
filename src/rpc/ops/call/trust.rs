//! Tests whether an endpoint runs a call at the block that it is given. Some use their latest state, and do not say so.
//!
//! A probe reports which block the EVM sees. Where that leaves it open, the endpoint is asked for a call at a block
//! that cannot exist, which only a node that ignores the block will answer.

use super::attempt::CallAttempt;
use super::probe::{ProbeReport, probe_block};
use crate::rpc::ops::headers::heights_below;
use crate::rpc::upstream::capabilities::BlockRef;
use crate::rpc::wire::{Answer, Cause, Refusal};

/// A refusal may be chance, so the first test wants the impossible block refused this many times.
const FIRST_REFUSALS: u32 = 3;
/// How many earlier heights are probed, to see whether a node tells one block from another.
const EARLIER_HEIGHTS: usize = 6;
/// No chain is this long, and every node can parse the number.
const IMPOSSIBLE_NUMBER: u64 = 0x7fff_fff0;

enum TrustFinding {
    RunsAtBlock,
    RunsElsewhere,
    Unclear,
}

/// Makes the tests that are due, and fails if the endpoint fails one.
pub async fn require_trust(call: &CallAttempt<'_>, at: BlockRef) -> Answer<()> {
    let (upstream, capabilities) = (call.upstream, &call.upstream.capabilities);
    let trust = &capabilities.call_trust;
    let _one_at_a_time = capabilities.call_trust_test.acquire().await;
    let tests_due = trust.borrow().tests_due(call.block, at, upstream.head(), upstream.runtime.now());
    for _ in 0..tests_due {
        match test(call, at).await? {
            TrustFinding::RunsAtBlock => trust.borrow_mut().note_passed_test(call.block, at, upstream.runtime.now()),
            TrustFinding::Unclear => return Ok(()),
            TrustFinding::RunsElsewhere => {
                trust.borrow_mut().note_failed_test(call.block, at);
                // It may ignore only hashes, and have seemed to respect one that happened to be its head.
                capabilities.call_support.borrow_mut().set_hash_has_worked(false);
                return Err(Refusal::new(Cause::Pruned, "it answers from the state of a later block"));
            }
        }
    }
    trust.borrow_mut().note_trusted_call();
    Ok(())
}

async fn test(call: &CallAttempt<'_>, at: BlockRef) -> Answer<TrustFinding> {
    let is_below_head = call.upstream.head().is_some_and(|head| call.block < head);
    let report = probe_if_possible(call, at).await?;
    if let Some(report) = &report {
        if report.number == call.block && is_below_head {
            return Ok(TrustFinding::RunsAtBlock);
        }
        // Some nodes run a call as the start of the next block. Any other number may be that of a parent chain, as on
        // Arbitrum, so then the timestamp decides.
        if ![call.block, call.block + 1].contains(&report.number) {
            let timestamp = call.require_block_on_chain().await?;
            if report.timestamp < timestamp {
                return Err(Refusal::new(Cause::Behind, "it answers from the state of an earlier block"));
            } else if report.timestamp > timestamp {
                return Ok(TrustFinding::RunsElsewhere);
            }
        }
    }

    // What the EVM saw, if anything, also fits a node that uses its latest state.
    let is_first_test = call.upstream.capabilities.call_trust.borrow().tests_passed(at) == 0;
    let refusals_needed = if is_first_test { FIRST_REFUSALS } else { 1 };
    for _ in 0..refusals_needed {
        let finding = match &report {
            Some(report) => probe_impossible_block(call, at, report).await?,
            None => call_impossible_block(call, at).await?,
        };
        if let Some(finding) = finding {
            return Ok(finding);
        }
    }
    Ok(TrustFinding::RunsAtBlock)
}

/// A block that cannot exist, named in the same form as `at`.
fn impossible_like(at: BlockRef) -> BlockRef {
    match at {
        BlockRef::Hash(hash) => BlockRef::Hash(!hash),
        BlockRef::Number(number) => BlockRef::Number(IMPOSSIBLE_NUMBER.max(number * 2)),
    }
}

/// For a node that runs no probes. `None` if it refuses, as it should.
async fn call_impossible_block(call: &CallAttempt<'_>, at: BlockRef) -> Answer<Option<TrustFinding>> {
    match call.execute(impossible_like(at)).await {
        Err(refusal) if refusal.cause.is_unrelated_to_call() => Err(refusal),
        Err(refusal) if !refusal.cause.is_evm_failure() => Ok(None),
        Ok(data) if !data.is_empty() => Ok(Some(TrustFinding::RunsElsewhere)),
        // Some nodes give a revert or an empty result for a block that they lack.
        _ => Ok(Some(TrustFinding::Unclear)),
    }
}

/// `None` if the node refuses, as it should. `report` is that of the call's own block.
async fn probe_impossible_block(
    call: &CallAttempt<'_>,
    at: BlockRef,
    report: &ProbeReport,
) -> Answer<Option<TrustFinding>> {
    let latest = match probe_block(call, impossible_like(at)).await {
        Ok(Some(latest)) => latest,
        Err(refusal) if refusal.cause.is_unrelated_to_call() => return Err(refusal),
        _ => return Ok(None),
    };

    // A node may take only the numbers past its head for the latest block. It can be trusted if it tells other blocks
    // apart. With hashes that would not do, since it would answer for an orphaned block too.
    let BlockRef::Number(number @ 1..) = at else { return Ok(Some(TrustFinding::RunsElsewhere)) };
    if report.is_before(&latest) {
        return Ok(Some(TrustFinding::RunsAtBlock));
    }
    // Several heights are tried, because one with no block is taken for the latest too.
    for height in heights_below(number).into_iter().take(EARLIER_HEIGHTS) {
        if probe_if_possible(call, BlockRef::Number(height)).await?.is_some_and(|earlier| earlier.is_before(report)) {
            return Ok(Some(TrustFinding::RunsAtBlock));
        }
    }
    Ok(Some(TrustFinding::RunsElsewhere))
}

/// As `probe_block`, but it stops asking a node that has never run a probe.
async fn probe_if_possible(call: &CallAttempt<'_>, at: BlockRef) -> Answer<Option<ProbeReport>> {
    let support = &call.upstream.capabilities.call_support;
    if !support.borrow().may_run_probes() {
        return Ok(None);
    }
    let report = probe_block(call, at).await?;
    let mut support = support.borrow_mut();
    let may_be_refused_for_hash = at.is_hash() && !support.hash_has_worked();
    if !support.has_run_probe() && !may_be_refused_for_hash {
        support.note_probe_not_run();
    }
    Ok(report)
}
