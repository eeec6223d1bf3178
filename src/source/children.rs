//! The contracts that factories have announced.

use crate::chain::Address;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Child {
    /// Which factory announced it. Sources with one digest number their rules alike.
    pub rule: u32,
    pub address: Address,
    /// Its logs count from the start of this block.
    pub block: u64,
}

/// What a stream has learned that decides which logs its source wants.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    /// The head when the stream began.
    pub origin: u64,
    pub children: &'a Children,
}

#[derive(Clone, Copy)]
pub enum ChildQuery<'a> {
    Listed(&'a [Child]),
    /// The children's events from any address.
    ByTopic,
}

#[derive(Clone, Debug, Default)]
pub struct Children {
    list: Vec<Child>,
    /// An address's last place in `list`.
    last: HashMap<Address, usize>,
    /// For each place, the one before it that has the same address.
    earlier: Vec<Option<usize>>,
}

impl Children {
    /// In block order.
    pub fn push(&mut self, child: Child) {
        self.earlier.push(self.last.insert(child.address, self.list.len()));
        self.list.push(child);
    }

    pub fn list(&self) -> &[Child] {
        &self.list
    }

    pub fn truncate(&mut self, len: usize) {
        let len = len.min(self.list.len());
        for (child, earlier) in self.list.drain(len..).zip(self.earlier.drain(len..)).rev() {
            match earlier {
                Some(place) => self.last.insert(child.address, place),
                None => self.last.remove(&child.address),
            };
        }
    }

    /// The first block in which `rule` announced `address`.
    pub fn created(&self, rule: u32, address: &Address) -> Option<u64> {
        self.at(address).filter(|child| child.rule == rule).map(|child| child.block).min()
    }

    pub(super) fn at(&self, address: &Address) -> impl Iterator<Item = &Child> {
        std::iter::successors(self.last.get(address).copied(), |place| self.earlier[*place])
            .map(|place| &self.list[place])
    }
}
