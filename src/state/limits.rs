//! Past one of these, a call is refused with `LIMIT_EXCEEDED`.

/// The memory that one state's rows, indexes and journal may take.
pub const STATE_BYTES: usize = 1 << 30;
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
