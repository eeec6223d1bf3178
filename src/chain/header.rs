//! The header of a block.

use alloy_primitives::{B256, U256};

/// The members of a header that the core reads. Those that not every chain has are optional.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    pub number: u64,
    pub hash: B256,
    pub parent_hash: B256,
    /// In seconds.
    pub timestamp: u64,
    /// Its bloom filter shows that some contract emitted a log. False proves nothing: some chains leave it blank.
    pub has_logs: bool,
    pub gas_limit: Option<U256>,
    pub gas_used: Option<U256>,
    pub base_fee_per_gas: Option<U256>,
    pub blob_gas_used: Option<U256>,
    pub excess_blob_gas: Option<U256>,
}
