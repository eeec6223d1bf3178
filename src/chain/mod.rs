//! Blocks, logs and filters as plain values.

mod block;
mod call;
mod filter;
mod header;

pub use alloy_primitives::{Address, B256, U256};
pub use block::{Block, Data, Log, Topics, Transaction, block_at, lacking, merge_blocks, zeroed};
pub use call::CallOutcome;
pub use filter::Filter;
pub use header::Header;

/// Block numbers reach JavaScript as numbers, so none may be larger than this.
pub const MAX_BLOCK: u64 = (1 << 53) - 2;
