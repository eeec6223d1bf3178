//! How far an endpoint is trusted to run a contract call at the block that it is given, and when to test that again.
//!
//! It is tested beside its first calls, beside any call that goes further back, and then now and again.
//! `ops::call::trust` makes the tests.

use crate::chain::B256;

/// One URL may have several backends, so a single test shows little.
const FIRST_TESTS: u32 = 4;
const CALLS_BETWEEN_TESTS: u32 = 16;
/// An endpoint that has failed a test must pass this many in a row.
const TESTS_AFTER_FAILURE: u32 = 16;
/// A node may keep the state of only so many blocks, so a test of an older one holds only for a while.
const RECENT_BLOCKS: u64 = 128;
const OLD_BLOCK_TRUST_MS: f64 = 60_000.0;
/// Among recent blocks, a test also stands for so many blocks below its own.
const RECENT_TEST_REACH: u64 = RECENT_BLOCKS / 8;

/// How a contract call names its block.
#[derive(Clone, Copy)]
pub enum BlockRef {
    Hash(B256),
    Number(u64),
}

impl BlockRef {
    pub fn is_hash(self) -> bool {
        matches!(self, Self::Hash(_))
    }
}

/// A node may respect numbers and ignore hashes, or the reverse, so what one form has shown says nothing of the other.
#[derive(Default)]
pub struct CallTrust {
    passed: Option<PassedTests>,
    has_failed: bool,
    /// The call at the lowest block that it has answered since it last failed a test.
    lowest_served: Option<ServedCall>,
    /// It failed a test after it had answered calls from this block on.
    doubted_from: Option<u64>,
}

/// The tests that have been passed in a row.
#[derive(Clone, Copy)]
struct PassedTests {
    is_by_hash: bool,
    count: u32,
    last_block: u64,
    last_at: f64,
    calls_since: u32,
}

#[derive(Clone, Copy)]
struct ServedCall {
    block: u64,
    is_by_hash: bool,
}

impl CallTrust {
    /// Whether it has failed a test, and has not passed enough of them since.
    pub fn is_suspect(&self) -> bool {
        self.has_failed && self.passed.is_none_or(|passed| passed.count < TESTS_AFTER_FAILURE)
    }

    /// How many tests in a row it has passed with this form of naming a block.
    pub fn tests_passed(&self, at: BlockRef) -> u32 {
        self.passed_with(at).map_or(0, |passed| passed.count)
    }

    /// How many tests it must pass before its answer to a call at `block` is accepted.
    pub fn tests_due(&self, block: u64, at: BlockRef, head: Option<u64>, now: f64) -> u32 {
        let count = self.tests_passed(at);
        if self.has_failed && count < TESTS_AFTER_FAILURE {
            return TESTS_AFTER_FAILURE - count;
        }
        let Some(passed) = self.passed_with(at) else { return 1 };
        let is_old = head.is_none_or(|head| block + RECENT_BLOCKS < head);
        let has_expired = is_old && now > passed.last_at + OLD_BLOCK_TRUST_MS;
        let reach = if is_old { 0 } else { RECENT_TEST_REACH };
        let goes_further_back = block + reach < passed.last_block;
        u32::from(count < FIRST_TESTS || passed.calls_since >= CALLS_BETWEEN_TESTS || goes_further_back || has_expired)
    }

    pub fn note_passed_test(&mut self, block: u64, at: BlockRef, now: f64) {
        let count = self.tests_passed(at).saturating_add(1);
        self.passed =
            Some(PassedTests { is_by_hash: at.is_hash(), count, last_block: block, last_at: now, calls_since: 0 });
    }

    pub fn note_failed_test(&mut self, block: u64, at: BlockRef) {
        self.passed = None;
        self.has_failed = true;
        // To lack the state of an older block casts no doubt on the answers for newer ones.
        let is_in_doubt = |served: &mut ServedCall| served.block <= block && served.is_by_hash == at.is_hash();
        if let Some(served) = self.lowest_served.take_if(is_in_doubt) {
            self.doubted_from = Some(served.block);
        }
    }

    /// Counts a call towards the next test.
    pub fn note_trusted_call(&mut self) {
        if let Some(passed) = &mut self.passed {
            passed.calls_since += 1;
        }
    }

    /// An answer has been accepted, and must be taken back if a later test fails.
    pub fn note_served(&mut self, block: u64, at: BlockRef) {
        if self.lowest_served.is_none_or(|lowest| block < lowest.block) {
            self.lowest_served = Some(ServedCall { block, is_by_hash: at.is_hash() });
        }
    }

    pub fn take_doubted_block(&mut self) -> Option<u64> {
        self.doubted_from.take()
    }

    fn passed_with(&self, at: BlockRef) -> Option<PassedTests> {
        self.passed.filter(|passed| passed.is_by_hash == at.is_hash())
    }
}
