//! What is kept of folded blocks until they are applied: a fraction of their logs' memory.

use crate::chain::{B256, Block};

#[derive(Default)]
pub struct EventBlocks {
    /// Those that have events, ascending.
    pub blocks: Vec<Passed>,
    /// Of each block's logs in turn.
    transactions: Vec<B256>,
    /// The block of each log that did not decode.
    pub undecodable: Vec<u64>,
}

pub struct Passed {
    pub number: u64,
    pub hash: B256,
    /// Where its transactions end.
    end: usize,
}

impl EventBlocks {
    pub fn push(&mut self, block: &Block) {
        self.transactions.extend(block.logs.iter().map(|log| log.transaction_hash));
        self.blocks.push(Passed { number: block.number, hash: block.hash, end: self.transactions.len() });
    }

    /// Forgets the blocks from `end` on.
    pub fn truncate(&mut self, end: u64) {
        self.blocks.truncate(self.blocks.partition_point(|block| block.number < end));
        self.transactions.truncate(self.blocks.last().map_or(0, |block| block.end));
        self.undecodable.truncate(self.undecodable.partition_point(|block| *block < end));
    }

    /// The last block that has a log of this transaction.
    pub fn block_of(&self, transaction: &B256) -> Option<u64> {
        let at = self.transactions.iter().rposition(|hash| hash == transaction)?;
        Some(self.blocks[self.blocks.partition_point(|block| block.end <= at)].number)
    }
}
