//! A request for logs, how it is split, and what came of it.

use crate::chain::{B256, Block, Filter, merge_blocks};

#[derive(Clone, Copy)]
pub struct Ask<'a> {
    pub filter: &'a Filter,
    pub from: u64,
    pub to: u64,
    /// The filter is part of one that was refused for this block.
    pub is_part: bool,
}

#[derive(Default)]
pub struct Found {
    pub blocks: Vec<Block>,
    /// The highest block of each answer.
    pub tops: Vec<(u64, B256)>,
    /// The number of logs in the largest answer.
    pub most: u64,
}

impl Found {
    /// Keeps only what was asked for.
    #[inline(never)]
    pub(super) fn new(mut blocks: Vec<Block>, ask: Ask, most: u64) -> Self {
        blocks.retain_mut(|block| {
            block.logs.retain(|log| ask.filter.matches(log));
            (ask.from..=ask.to).contains(&block.number) && !block.logs.is_empty()
        });
        Self { tops: blocks.last().map(|block| (block.number, block.hash)).into_iter().collect(), blocks, most }
    }

    pub(super) fn count(&self) -> u64 {
        self.blocks.iter().map(|block| block.logs.len() as u64).sum()
    }

    /// Fails with the number of a block that the two give different hashes.
    pub(super) fn join(mut self, mut other: Self) -> Result<Self, u64> {
        other.tops.retain(|top| !self.tops.contains(top));
        self.tops.append(&mut other.tops);
        let blocks = merge_blocks(self.blocks, other.blocks)?;
        Ok(Self { blocks, tops: self.tops, most: self.most.max(other.most) })
    }
}

pub fn longest_list(filter: &Filter) -> u64 {
    filter.topics.iter().map(Vec::len).fold(filter.addresses.len(), usize::max) as u64
}

/// Filters that together select the same, with the longest list cut into parts of `size`.
pub fn split(filter: &Filter, size: u64) -> Vec<Filter> {
    let (longest, size) = (longest_list(filter) as usize, size as usize);
    let mut rest = filter.clone();
    let Some(position) = filter.topics.iter().position(|any_of| any_of.len() == longest) else {
        rest.addresses = Vec::new();
        return filter.addresses.chunks(size).map(|part| Filter { addresses: part.into(), ..rest.clone() }).collect();
    };
    let with = |part: &[B256]| {
        rest.topics[position] = part.into();
        rest.clone()
    };
    filter.topics[position].chunks(size).map(with).collect()
}
