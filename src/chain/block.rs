use super::{Address, B256, U256};
use arrayvec::ArrayVec;
use smallvec::SmallVec;

pub type Topics = ArrayVec<B256, 4>;
/// Most logs have one word of data at most, and then need no allocation.
pub type Data = SmallVec<[u8; 32]>;

/// The logs that were wanted from one block. Lists of blocks ascend by number, and leave out blocks with no logs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub number: u64,
    pub hash: B256,
    /// Seconds. Never zero: nodes send zero for "not known".
    pub timestamp: Option<u64>,
    /// Ascending by [`Log::position`], with no position twice.
    pub logs: Vec<Log>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Log {
    pub address: Address,
    pub topics: Topics,
    pub data: Data,
    pub transaction_hash: B256,
    pub transaction_index: u64,
    pub log_index: u64,
    /// Present only where the source includes it.
    pub transaction: Option<Box<Transaction>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transaction {
    pub from: Address,
    pub to: Option<Address>,
    pub value: U256,
    pub input: Vec<u8>,
}

#[inline]
pub fn zeroed(len: usize) -> Data {
    if len <= 32 { Data::from_buf_and_len([0; 32], len) } else { vec![0; len].into() }
}

impl Log {
    /// Chain order within a block. Some chains restart `log_index` in each transaction.
    pub fn position(&self) -> (u64, u64) {
        (self.transaction_index, self.log_index)
    }
}

impl Block {
    /// Adds the logs of another answer about the same block, and says whether any was new.
    pub fn absorb(&mut self, other: Block) -> bool {
        let before = self.logs.len();
        self.timestamp = self.timestamp.or(other.timestamp);
        self.logs = merge(std::mem::take(&mut self.logs), other.logs, Log::position, |_, _| {});
        self.logs.len() > before
    }
}

/// The union of two answers. Fails with the number of a block that they give different hashes.
pub fn merge_blocks(left: Vec<Block>, right: Vec<Block>) -> Result<Vec<Block>, u64> {
    let mut conflict = None;
    let merged = merge(
        left,
        right,
        |block| (block.number, 0),
        |kept, other| {
            if kept.hash == other.hash {
                kept.absorb(other);
            } else {
                conflict.get_or_insert(kept.number);
            }
        },
    );
    conflict.map_or(Ok(merged), Err)
}

fn merge<T>(mut left: Vec<T>, right: Vec<T>, key: fn(&T) -> (u64, u64), mut join: impl FnMut(&mut T, T)) -> Vec<T> {
    let Some(first) = right.first() else { return left };
    if left.is_empty() {
        return right;
    }
    let start = left.partition_point(|item| key(item) < key(first));
    let mut rest = left.split_off(start).into_iter().peekable();
    for item in right {
        left.extend(std::iter::from_fn(|| rest.next_if(|own| key(own) < key(&item))));
        match rest.next_if(|own| key(own) == key(&item)) {
            Some(mut own) => {
                join(&mut own, item);
                left.push(own);
            }
            None => left.push(item),
        }
    }
    left.extend(rest);
    left
}
