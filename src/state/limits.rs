//! Past one of these, a call is refused with `LIMIT_EXCEEDED`.

/// The memory that one state's rows, indexes and journal may take.
pub const STATE_BYTES: usize = 1 << 30;
/// The work of one read, `readAll` or `watch`, in the units of a pace: about the number of values that it tests.
pub const READ_WORK: u64 = 300_000_000;
/// The JSON of one answer.
pub const ANSWER_BYTES: usize = 256 << 20;
/// One encoded row.
pub const ROW_BYTES: usize = 1 << 20;
/// The rows of one answer.
pub const PAGE_ROWS: usize = 100_000;
/// `and` and `or` inside each other.
pub const WHERE_DEPTH: usize = 16;
/// The values and branches of one `where`.
pub const WHERE_TERMS: usize = 10_000;
pub const ENTITIES: usize = 1_000;
pub const FIELDS: usize = 256;
pub const INDEXES: usize = 32;
