//! How the answer to a call is stored, under the prefix of a stream.
//!
//! Every record starts with the outcome, and the first release stored nothing else. What follows it is ignored by a
//! reader that does not ask for it, so all are of one version.

use crate::chain::CallOutcome;
use crate::chain::{Address, B256};
use crate::store::record::Format;
use crate::stream;

pub const CALL: Format = Format { kind: "call", migrations: &[] };

/// Final answers are stored in groups of this many blocks, and a fold reads its group in one go.
const GROUP_BLOCKS: u64 = 1024;

#[derive(Clone)]
pub struct Call {
    pub to: Address,
    pub data: Vec<u8>,
    pub block: u64,
    pub hash: B256,
    /// Stands for the address, the data and the hash in keys.
    pub id: String,
}

impl Call {
    pub fn new(to: Address, data: Vec<u8>, block: u64, hash: B256) -> Self {
        let digest = alloy_primitives::keccak256([hash.as_slice(), to.as_slice(), &data].concat());
        Self { to, data, block, hash, id: const_hex::encode(&digest[..20]) }
    }

    pub fn group(&self) -> u64 {
        self.block / GROUP_BLOCKS
    }

    pub fn final_key(&self, stream: &str) -> String {
        group_prefix(stream, self.group()) + &self.id
    }

    /// They sort by block, and then by id. The record is kept twice: were it lost, its answer would never be checked.
    pub fn provisional_keys(&self, stream: &str) -> [String; 2] {
        ["a", "b"].map(|copy| format!("{}{:016x}/{}.{copy}", provisional_prefix(stream), self.block, self.id))
    }

    pub fn final_record(&self, outcome: &CallOutcome) -> Vec<u8> {
        CALL.encode(&(outcome, self.block))
    }

    /// `checks` is how many times a node has given the same answer again.
    pub fn provisional_record(&self, outcome: &CallOutcome, checks: u8) -> Vec<u8> {
        CALL.encode(&(outcome, self.block, self.hash.0, self.to.0.0, &self.data, checks))
    }
}

/// Of a final record or a provisional one.
pub fn outcome_in(record: &[u8]) -> Option<CallOutcome> {
    CALL.decode(record)
}

pub fn read_provisional(record: &[u8]) -> Option<(Call, CallOutcome, u8)> {
    let (outcome, block, hash, to, data, checks): (_, _, [u8; 32], [u8; 20], _, _) = CALL.decode(record)?;
    Some((Call::new(to.into(), data, block, hash.into()), outcome, checks))
}

pub fn prefix(stream: &str) -> String {
    format!("{}call/", stream::prefix(stream))
}

pub fn group_prefix(stream: &str, group: u64) -> String {
    format!("{}{group:x}/", prefix(stream))
}

pub fn provisional_prefix(stream: &str) -> String {
    format!("{}provisional/", prefix(stream))
}

/// The block of a record. Where only its group is known, the last block of that.
pub fn block_of(key: &str, record: &[u8]) -> u64 {
    let number = key.rsplit('/').nth(1).and_then(|digits| u64::from_str_radix(digits, 16).ok()).unwrap_or(0);
    if key.contains("/provisional/") {
        return number;
    }
    let last_of_group = number.saturating_mul(GROUP_BLOCKS).saturating_add(GROUP_BLOCKS - 1);
    CALL.decode::<(CallOutcome, u64)>(record).map_or(last_of_group, |(_, block)| block)
}
