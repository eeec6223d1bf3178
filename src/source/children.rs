//! The contracts that factories have announced.

use crate::chain::Address;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// A contract that a factory has announced. It is stored, so its fields keep their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Child {
    /// The number of the factory rule that announced it. Sources with one digest number their rules alike.
    pub rule: u32,
    pub address: Address,
    /// The block in which it was announced. Its logs count from the start of that block.
    pub block: u64,
}

/// What a source needs to know, beyond its own definition, to say which logs it wants. Its stream learns these.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// The head when the stream began. A `behindHead` start counts from it.
    pub origin: u64,
    pub children: &'a Children,
}

/// How a node is asked for the logs of children.
#[derive(Clone, Copy)]
pub enum ChildQuery<'a> {
    /// By the addresses of these children.
    Listed(&'a [Child]),
    /// By their events alone, from any address. This suits a list that is too long to send.
    ByTopic,
}

/// Children in block order. They can be found by address, and the newest can be taken back after a reorg.
#[derive(Clone, Debug, Default)]
pub struct Children {
    list: Vec<Child>,
    /// The last index in `list` of each address. Several rules may announce one address.
    last: HashMap<Address, usize>,
    /// For each index in `list`, the one before it that has the same address.
    earlier: Vec<Option<usize>>,
}

impl Children {
    /// Children must be pushed in block order.
    pub fn push(&mut self, child: Child) {
        let earlier = self.last.insert(child.address, self.list.len());
        self.earlier.push(earlier);
        self.list.push(child);
    }

    pub fn list(&self) -> &[Child] {
        &self.list
    }

    /// Keeps only the first `len` children.
    pub fn truncate(&mut self, len: usize) {
        let len = len.min(self.list.len());
        for (child, earlier) in self.list.drain(len..).zip(self.earlier.drain(len..)).rev() {
            match earlier {
                Some(index) => self.last.insert(child.address, index),
                None => self.last.remove(&child.address),
            };
        }
    }

    /// The first block in which `rule` announced `address`.
    pub fn created(&self, rule: u32, address: &Address) -> Option<u64> {
        self.with_address(address).filter(|child| child.rule == rule).map(|child| child.block).min()
    }

    /// Whether its rule announced that address in its block or an earlier one.
    pub(super) fn already_has(&self, child: &Child) -> bool {
        self.created(child.rule, &child.address).is_some_and(|block| block <= child.block)
    }

    /// Newest first.
    pub(super) fn with_address(&self, address: &Address) -> impl Iterator<Item = &Child> {
        std::iter::successors(self.last.get(address).copied(), |index| self.earlier[*index])
            .map(|index| &self.list[index])
    }
}
