//! Decides what to do about a refusal of `eth_getLogs`. `download` carries the decision out.
//!
//! A *vague* refusal is one in unknown words, or a timeout. It may be about the width of the range, the length of a
//! list, the number of logs or the rate, so less and less is asked for until something works.

use super::query::LogQuery;
use crate::rpc::upstream::Upstream;
use crate::rpc::wire::Cause;

/// A node that says that it lacks a block of a range wider than this may mean that the range is too wide.
const PLAUSIBLE_LAG: u64 = 128;
/// A failure that is not about size may yet be caused by it, once it has come this many times in a row.
const FAILURES_TO_SUSPECT_WIDTH: u32 = 2;

/// What to do next, after one refusal.
pub enum Remedy {
    /// A list of addresses or topics is too long. Note the cap, and ask again within it.
    LowerAddressCap,
    /// Several blocks have too many logs. The caller must ask for fewer blocks.
    AskForFewerLogs,
    /// One block has too many logs. Ask for each half of the filter.
    HalveFilter,
    /// One block has too many logs, and the filter cannot be split. Read the block's receipts.
    ReadReceipts,
    /// The refusal is probably a rate limit. Wait a little, and ask for the same again.
    SlowDown,
    /// The range is, or may be, too wide. Note that, and the caller must ask for fewer blocks.
    NarrowRange,
    /// A range of one block is called too wide. Only the age of that block can be wrong, so ask another endpoint.
    TreatAsPruned,
    /// One block is refused vaguely. Ask for each half of the filter, and if that works, guess at a cap on its lists.
    /// This counts as no failure, since a cool-down would keep the halves from being tried.
    TryShorterLists,
    /// Even one block and one address are refused vaguely. Ask another endpoint, and in the end read receipts.
    FailOverThenReadReceipts,
    /// The refusal is not about the size of the request. Ask again later, or ask another endpoint.
    FailOver,
}

impl Remedy {
    /// `may_slow_down` is false once slowing down has been tried for this query often enough.
    pub fn choose(cause: Cause, query: LogQuery, upstream: &Upstream, may_slow_down: bool) -> Self {
        let width_cap = &upstream.capabilities.log_caps.borrow().width;
        let can_narrow = query.width() > 1;
        let can_split = query.list_length() > 1;
        // For a width that the endpoint has served before, unknown words more likely mean a rate limit than a cap.
        let may_be_rate_limit =
            may_slow_down && width_cap.has_served(query.width()) && !query.is_half && (can_narrow || can_split);
        match cause {
            Cause::TooManyAddresses if can_split => Self::LowerAddressCap,

            Cause::TooManyResults if can_narrow => Self::AskForFewerLogs,
            Cause::TooManyResults if can_split => Self::HalveFilter,
            Cause::TooManyResults => Self::ReadReceipts,

            Cause::TooManyBlocks if can_narrow => Self::NarrowRange,
            Cause::TooManyBlocks => Self::TreatAsPruned,

            Cause::Unknown if may_be_rate_limit => Self::SlowDown,
            Cause::Unknown | Cause::TimedOut if can_narrow => Self::NarrowRange,
            Cause::Unknown | Cause::TimedOut if can_split => Self::TryShorterLists,
            Cause::Unknown | Cause::TimedOut => Self::FailOverThenReadReceipts,

            // A node that serves narrower ranges, and has an internal error at a wider one, is likely overtaxed by it.
            Cause::Unavailable if width_cap.is_wider_than_served(query.width()) => Self::NarrowRange,
            _ => Self::FailOver,
        }
    }
}

/// After [`Remedy::FailOver`], whether the endpoint should also get narrower ranges. A gateway that gives up on a heavy
/// request looks like one that is down.
pub fn may_be_too_wide(cause: Cause, failures_in_a_row: u32, query: LogQuery, upstream: &Upstream) -> bool {
    let is_repeated = failures_in_a_row >= FAILURES_TO_SUSPECT_WIDTH;
    match cause {
        _ if query.width() == 1 => false,
        Cause::NoResponse => true,
        Cause::Unavailable | Cause::Unreachable | Cause::Invalid => is_repeated,
        Cause::Behind => is_repeated && query.width() > PLAUSIBLE_LAG && upstream.has_reached(query.last_block()),
        _ => false,
    }
}
