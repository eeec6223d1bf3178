//! What a read in the middle of a life must give.

use crate::harness::{App, Rows};
use crate::node::Chain;
use serde_json::{Value, json};
use std::collections::HashSet;
use tabfold::chain::{B256, Block};

/// The rows of one read, and every event that the indexer had up to the block which that read names.
pub struct Reading {
    pub rows: Rows,
    pub block: u64,
    pub is_caught_up: bool,
    pub events: Option<Vec<Value>>,
    /// A node has answered a `read` wrongly at these blocks. Such an answer stands until it is checked.
    pub misread: HashSet<B256>,
}

impl Reading {
    /// Whatever the nodes have said: each event was mined on some branch, none is there twice or out of order, and the
    /// rows are the whole fold of just those events by some app.
    pub fn assert_consistent(&self, apps: &[App], branches: &[&Chain]) {
        let Some(events) = &self.events else { return };
        let mut blocks: Vec<Block> = Vec::new();
        for event in events {
            let number = event["blockNumber"].as_u64().unwrap();
            let mut mined = branches.iter().flat_map(|chain| chain.blocks(number, number));
            let block =
                mined.find(|block| json!(block.hash) == event["blockHash"]).expect("an event's block was mined");
            let log = block.logs.iter().find(|log| json!(log.transaction_hash) == event["transactionHash"]);
            let log = log.expect("an event was mined").clone();
            match blocks.last_mut().filter(|last| last.number >= number) {
                Some(last) => {
                    let is_next = last.hash == block.hash && last.logs.last().unwrap().position() < log.position();
                    assert!(is_next, "an event is there twice, or out of order: {event}");
                    last.logs.push(log);
                }
                None => blocks.push(Block { logs: vec![log], ..*block }),
            }
        }
        assert!(self.is_fold_of(&blocks, apps), "the rows at {} are not those of the events", self.block);
    }

    fn is_fold_of(&self, blocks: &[Block], apps: &[App]) -> bool {
        blocks.iter().any(|block| self.misread.contains(&block.hash))
            || apps.iter().any(|app| app.fold(blocks) == self.rows)
    }

    /// While nodes leave nothing out, the rows are also the whole fold of some branch. The first is the present one.
    pub fn assert_whole(&self, apps: &[App], branches: &[&Chain]) {
        let gives = |chain: &Chain, block| {
            let blocks: Vec<_> = chain.blocks(0, block).cloned().collect();
            self.is_fold_of(&blocks, apps)
        };
        // History is vouched for only at its end, so a reorg below finality can mix it for a while.
        let may_be_mixed = !self.is_caught_up && branches.len() > 1;
        // A head that is orphaned before its logs are asked for looks empty, until the next look at the head.
        let gave = |chain: &&Chain| gives(chain, self.block) || gives(chain, self.block.saturating_sub(1));
        let is_whole = may_be_mixed || gives(branches[0], self.block) || branches[1..].iter().any(gave);
        assert!(is_whole, "the rows at {} are those of no branch", self.block);
    }
}
