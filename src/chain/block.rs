use super::{Address, B256, U256};
use arrayvec::ArrayVec;
use foldhash::HashMap;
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
    /// Ascending by [`Log::position`]. A few nodes give two logs one position.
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

    /// As `position`. Where two transactions claim one, their hashes decide, so that every node gives the same order.
    pub fn order(&self) -> ((u64, u64), &B256) {
        (self.position(), &self.transaction_hash)
    }

    /// What makes it the same log in another answer about its block. Nodes disagree about indexes, so those are no part.
    fn identity(&self) -> (&B256, &Address, &[B256], &[u8]) {
        (&self.transaction_hash, &self.address, &self.topics, &self.data)
    }
}

impl Block {
    /// The logs of another answer about this block that this one lacks. Equal logs of one transaction are counted.
    pub fn lacks<'a>(&self, others: &'a [Log]) -> Vec<&'a Log> {
        let mut unmatched = HashMap::<_, usize>::default();
        for log in &self.logs {
            *unmatched.entry(log.identity()).or_default() += 1;
        }
        let is_new = |log: &&'a Log| match unmatched.get_mut(&log.identity()) {
            Some(count) if *count > 0 => {
                *count -= 1;
                false
            }
            _ => true,
        };
        others.iter().filter(is_new).collect()
    }

    /// Adds the logs of another answer about the same block.
    pub fn absorb(&mut self, other: Block) {
        self.timestamp = self.timestamp.or(other.timestamp);
        let new = self.lacks(&other.logs);
        if new.is_empty() {
            return;
        }
        // An answer that has every log also has their order, however it numbers them.
        if self.logs.len() + new.len() == other.logs.len() {
            self.logs = other.logs;
            return;
        }
        let mut own = std::mem::take(&mut self.logs).into_iter().peekable();
        for log in new {
            self.logs.extend(std::iter::from_fn(|| own.next_if(|own| own.order() <= log.order())));
            self.logs.push(log.clone());
        }
        self.logs.extend(own);
    }
}

/// The union of two answers. Fails with the number of a block that they give different hashes.
pub fn merge_blocks(mut left: Vec<Block>, right: Vec<Block>) -> Result<Vec<Block>, u64> {
    let Some(first) = right.first() else { return Ok(left) };
    if left.is_empty() {
        return Ok(right);
    }
    let start = left.partition_point(|block| block.number < first.number);
    let mut rest = left.split_off(start).into_iter().peekable();
    for block in right {
        left.extend(std::iter::from_fn(|| rest.next_if(|own| own.number < block.number)));
        match rest.next_if(|own| own.number == block.number) {
            Some(own) if own.hash != block.hash => return Err(block.number),
            Some(mut own) => {
                own.absorb(block);
                left.push(own);
            }
            None => left.push(block),
        }
    }
    left.extend(rest);
    Ok(left)
}

pub fn block_at(blocks: &[Block], number: u64) -> Option<&Block> {
    blocks.binary_search_by_key(&number, |block| block.number).ok().map(|index| &blocks[index])
}

/// The logs of `others` that `blocks` lack, in their blocks.
pub fn lacking(blocks: &[Block], others: &[Block]) -> Vec<Block> {
    let news = others.iter().map(|other| match block_at(blocks, other.number).filter(|own| own.hash == other.hash) {
        Some(own) => Block { logs: own.lacks(&other.logs).into_iter().cloned().collect(), ..*other },
        None => other.clone(),
    });
    news.filter(|block| !block.logs.is_empty()).collect()
}
