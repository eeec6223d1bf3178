//! The ways in which asking for the logs of a range can end.

use super::range_logs::RangeLogs;
use crate::error::Error;

/// What the caller gets, unless there is an error to report.
pub enum LogsOutcome {
    Logs(Box<RangeLogs>),
    /// The endpoint takes no more than this many blocks, which is fewer than were asked for.
    TooWide(u64),
    /// The range has several blocks and too many logs. The node may have named a smaller width that will do.
    TooManyLogs(Option<u64>),
    /// The answers cannot be used, but nothing was wrong with the range. It should be asked for again.
    Unusable,
}

/// Why a step inside this module gave no logs. The first three mean what they do in [`LogsOutcome`].
pub enum LogsFailure {
    TooWide(u64),
    TooManyLogs(Option<u64>),
    Unusable,
    /// Two answers gave this block different hashes.
    HashConflict(u64),
    Error(Error),
}

/// The result of a step inside this module.
pub type LogsResult<T = RangeLogs> = Result<T, LogsFailure>;

/// The logs of both, which must agree on the hash of each block that they share.
pub fn merge(logs: RangeLogs, more: RangeLogs) -> LogsResult {
    logs.merge(more).map_err(LogsFailure::HashConflict)
}
