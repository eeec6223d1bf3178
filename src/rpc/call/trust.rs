//! Whether an endpoint runs a call at the block that it is given. Some use their latest state, and do not say so.
//!
//! It is tested beside its first calls, beside any call that goes further back, and then now and again.

use super::probe::Report;
use super::{ContractCall, Pin, is_evm_failure, is_passing};
use crate::rpc::headers::heights_below;
use crate::rpc::link::Link;
use crate::rpc::refusal::{Cause, Refusal};
use crate::runtime::Lock;
use std::mem::discriminant;
use std::rc::Rc;

/// One URL may have several backends, so a single test shows little.
const FIRST_TESTS: u32 = 4;
/// A refusal may be chance, so the first test wants the impossible block refused this many times.
const FIRST_REFUSALS: u32 = 3;
const CALLS_BETWEEN_TESTS: u32 = 16;
/// An endpoint that has failed a test must pass this many in a row.
const TESTS_AFTER_FAILURE: u32 = 16;
/// A node may keep the state of only so many blocks, so a test of an older one holds only for a while.
const RECENT_BLOCKS: u64 = 128;
const OLD_BLOCK_TRUST_MS: f64 = 60_000.0;
/// Where a node has never run a probe, tests do without after this many tries.
const MAX_PROBES_NOT_RUN: u8 = 2;
const EARLIER_HEIGHTS: usize = 6;
/// No chain is this long, and every node can parse the number.
const IMPOSSIBLE_NUMBER: u64 = 0x7fff_fff0;

#[derive(Default)]
pub struct Trust {
    /// Calls that are made together share one test.
    testing: Rc<Lock>,
    passed: Option<Passed>,
    has_failed: bool,
    probes_not_run: u8,
    /// The call at the lowest block that it has answered since it last failed a test.
    lowest_served: Option<(u64, Pin)>,
    /// It failed a test after it had answered calls from this block on.
    pub doubted_from: Option<u64>,
}

#[derive(Clone, Copy)]
struct Passed {
    pin: Pin,
    tests: u32,
    /// The block and the time of the last test, and the calls since.
    block: u64,
    at: f64,
    calls: u32,
}

enum Finding {
    RunsAtBlock,
    RunsElsewhere,
    Unclear,
}

impl Trust {
    pub(super) fn note_served(&mut self, block: u64, pin: Pin) {
        if self.lowest_served.is_none_or(|(lowest, _)| block < lowest) {
            self.lowest_served = Some((block, pin));
        }
    }

    pub(super) fn is_suspect(&self) -> bool {
        self.has_failed && self.passed.is_none_or(|passed| passed.tests < TESTS_AFTER_FAILURE)
    }

    fn passed_with(&self, pin: Pin) -> Option<Passed> {
        self.passed.filter(|passed| discriminant(&passed.pin) == discriminant(&pin))
    }

    fn note_failure(&mut self, block: u64, pin: Pin) {
        (self.passed, self.has_failed) = (None, true);
        // To lack the state of an older block casts no doubt on newer ones.
        let is_in_doubt = |served: &mut (u64, Pin)| served.0 <= block && discriminant(&served.1) == discriminant(&pin);
        if let Some((lowest, _)) = self.lowest_served.take_if(is_in_doubt) {
            self.doubted_from = Some(lowest);
        }
    }
}

impl Link {
    pub(super) async fn ensure_trusted(self: &Rc<Self>, call: &ContractCall<'_>, pin: Pin) -> Result<(), Refusal> {
        let testing = self.learned.borrow().calls.trust.testing.clone();
        let _turn = testing.acquire().await;
        for _ in 0..self.tests_due(call.block, pin) {
            match self.test(call, pin).await? {
                Finding::RunsAtBlock => {}
                Finding::Unclear => return Ok(()),
                Finding::RunsElsewhere => {
                    let support = &mut self.learned.borrow_mut().calls;
                    support.trust.note_failure(call.block, pin);
                    // It may ignore only hashes, and have seemed to mind one that was its head.
                    support.hash_has_worked = false;
                    return Err(Refusal::new(Cause::Pruned, "it answers from the state of a later block"));
                }
            }
            let trust = &mut self.learned.borrow_mut().calls.trust;
            let tests = trust.passed_with(pin).map_or(0, |passed| passed.tests).saturating_add(1);
            trust.passed = Some(Passed { pin, tests, block: call.block, at: self.runtime.now(), calls: 0 });
        }
        if let Some(passed) = &mut self.learned.borrow_mut().calls.trust.passed {
            passed.calls += 1;
        }
        Ok(())
    }

    fn tests_due(&self, block: u64, pin: Pin) -> u32 {
        let learned = self.learned.borrow();
        let trust = &learned.calls.trust;
        let passed = trust.passed_with(pin);
        let tests = passed.map_or(0, |passed| passed.tests);
        if trust.has_failed && tests < TESTS_AFTER_FAILURE {
            return TESTS_AFTER_FAILURE - tests;
        }
        let Some(passed) = passed else { return 1 };
        let is_old = learned.head.is_none_or(|head| block + RECENT_BLOCKS < head);
        let has_lapsed = is_old && self.runtime.now() > passed.at + OLD_BLOCK_TRUST_MS;
        let goes_further_back = block + if is_old { 0 } else { RECENT_BLOCKS / 8 } < passed.block;
        u32::from(tests < FIRST_TESTS || passed.calls >= CALLS_BETWEEN_TESTS || goes_further_back || has_lapsed)
    }

    async fn test(self: &Rc<Self>, call: &ContractCall<'_>, pin: Pin) -> Result<Finding, Refusal> {
        let head = self.learned.borrow().head;
        let report = self.probe_block(pin).await?;
        if let Some(report) = &report {
            if report.number == call.block && head.is_some_and(|head| call.block < head) {
                return Ok(Finding::RunsAtBlock);
            }
            // Some nodes run a call as the start of the next block. Arbitrum gives the number of its parent chain.
            if ![call.block, call.block + 1].contains(&report.number) {
                let timestamp = self.timestamp_if_on_chain(call).await?;
                if report.timestamp < timestamp {
                    return Err(Refusal::new(Cause::Behind, "it answers from the state of an earlier block"));
                } else if report.timestamp > timestamp {
                    return Ok(Finding::RunsElsewhere);
                }
            }
        }

        // What the EVM saw, if anything, also fits a node that uses its latest state. Such a node minds no block.
        let is_first = self.learned.borrow().calls.trust.passed_with(pin).is_none();
        for _ in 0..if is_first { FIRST_REFUSALS } else { 1 } {
            if let Some(finding) = self.ask_impossible_block(call, pin, report.as_ref()).await? {
                return Ok(finding);
            }
        }
        Ok(Finding::RunsAtBlock)
    }

    /// `None` if the node refuses, as it should. `report` is that of the call's own block.
    async fn ask_impossible_block(
        self: &Rc<Self>,
        call: &ContractCall<'_>,
        pin: Pin,
        report: Option<&Report>,
    ) -> Result<Option<Finding>, Refusal> {
        let impossible = match pin {
            Pin::Hash(hash) => Pin::Hash(!hash),
            Pin::Number(number) => Pin::Number(IMPOSSIBLE_NUMBER.max(number * 2)),
        };
        let Some(report) = report else {
            return match self.execute(Some(call.to), call.data, impossible).await {
                Err(refusal) if is_passing(refusal.cause) => Err(refusal),
                Err(refusal) if !is_evm_failure(refusal.cause) => Ok(None),
                Ok(data) if !data.is_empty() => Ok(Some(Finding::RunsElsewhere)),
                // Some nodes answer so for a block that they lack.
                _ => Ok(Some(Finding::Unclear)),
            };
        };
        let latest = match self.probe(None, impossible).await {
            Ok(Some(latest)) => latest,
            Err(refusal) if is_passing(refusal.cause) => return Err(refusal),
            _ => return Ok(None),
        };

        // It may take only the numbers past its head for the latest, and then it tells one block from another. With
        // hashes that would not do: it would answer for an orphaned block too.
        let Pin::Number(number @ 1..) = pin else { return Ok(Some(Finding::RunsElsewhere)) };
        let mut tells_blocks_apart = report.is_before(&latest);
        // A height may have no block, and is then taken for the latest too.
        for height in heights_below(number).into_iter().take(EARLIER_HEIGHTS) {
            if !tells_blocks_apart {
                tells_blocks_apart =
                    self.probe_block(Pin::Number(height)).await?.is_some_and(|earlier| earlier.is_before(report));
            }
        }
        Ok(Some(if tells_blocks_apart { Finding::RunsAtBlock } else { Finding::RunsElsewhere }))
    }

    async fn probe_block(self: &Rc<Self>, pin: Pin) -> Result<Option<Report>, Refusal> {
        if self.learned.borrow().calls.trust.probes_not_run >= MAX_PROBES_NOT_RUN {
            return Ok(None);
        }
        let report = self.probe(None, pin).await?;
        let support = &mut self.learned.borrow_mut().calls;
        // A probe by hash may have been refused for the hash alone.
        let is_telling = support.hash_has_worked || matches!(pin, Pin::Number(_));
        if is_telling && support.gives_all_gas.is_none() {
            support.trust.probes_not_run += 1;
        }
        Ok(report)
    }
}
