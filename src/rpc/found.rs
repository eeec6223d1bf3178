//! A request for logs, how it is split, and what came of it.

use super::audit::{Doubt, Silence};
use super::cuts::{Size, Suspicion};
use super::link::Link;
use super::parse::Logs;
use crate::chain::{B256, Block, Filter, merge_blocks};
use std::cell::Cell;
use std::rc::Rc;

/// The blocks from `from` to `to`, and how many more to ask for on each side. An answer vouches only for the blocks
/// between its first log and its last, so a log in a margin proves that end of the range at no further call.
#[derive(Clone, Copy)]
pub struct LogRange {
    pub from: u64,
    pub to: u64,
    pub before: u64,
    pub after: u64,
}

impl LogRange {
    pub fn exactly(from: u64, to: u64) -> Self {
        Self { from, to, before: 0, after: 0 }
    }
}

#[derive(Clone, Copy)]
pub struct Ask<'a> {
    pub filter: &'a Filter,
    /// As the node is told: with the margins.
    pub from: u64,
    pub to: u64,
    pub wanted: LogRange,
    /// The filter is part of one that was refused for this block.
    pub is_part: bool,
}

impl<'a> Ask<'a> {
    pub fn new(filter: &'a Filter, wanted: LogRange) -> Self {
        Self { filter, from: wanted.from - wanted.before, to: wanted.to + wanted.after, wanted, is_part: false }
    }
}

/// What one `eth_getLogs` gave, apart from its logs.
pub struct Answer {
    pub link: Rc<Link>,
    pub filter: Filter,
    pub wanted: LogRange,
    /// The first and the last block with logs, those of the margins included.
    pub ends: Option<(u64, u64)>,
    /// How many blocks have logs.
    pub busy: u64,
    pub size: Size,
    pub suspicion: Suspicion,
    /// Its doubts have been settled, or it had none.
    pub is_checked: Cell<bool>,
}

impl Drop for Answer {
    /// A size becomes usual by being found whole again and again, so a check that was abandoned must not count.
    fn drop(&mut self) {
        if self.suspicion == Suspicion::Record && !self.is_checked.get() {
            self.link.learned.borrow_mut().limits.cuts.forget_ties();
        }
    }
}

#[derive(Default)]
pub struct RangeLogs {
    pub blocks: Vec<Block>,
    /// The highest block of each answer.
    pub highest_blocks: Vec<(u64, B256)>,
    /// The number of logs in the largest answer.
    pub largest_answer: u64,
    /// An answer was cut short, so the blocks from this one on must be asked for again.
    pub cut_at: Option<u64>,
    /// Those that no answer vouches for.
    pub silences: Vec<Silence>,
    /// The filters took more than one call.
    pub(super) is_of_several: bool,
    /// Not judged yet.
    pub(super) answers: Vec<Rc<Answer>>,
    pub(super) doubts: Vec<Doubt>,
}

impl RangeLogs {
    /// Keeps only what was wanted, and notes what the answer shows about its endpoint.
    #[inline(never)]
    pub(super) fn answered(link: &Rc<Link>, ask: Ask, Logs { mut blocks, sent }: Logs) -> Self {
        let size = Size::of(&blocks, sent);
        keep_asked(&mut blocks, ask);
        let ends = blocks.first().zip(blocks.last()).map(|(first, last)| (first.number, last.number));
        let learned = &mut *link.learned.borrow_mut();
        learned.has_served_logs = true;
        learned.limits.served(ask.to - ask.from + 1, size.logs);
        let (suspicion, busy) = (learned.limits.cuts.see(size), blocks.len() as u64);
        let (link, filter, wanted) = (link.clone(), ask.filter.clone(), ask.wanted);
        let answer = Answer { link, filter, wanted, ends, busy, size, suspicion, is_checked: Cell::new(false) };
        Self { largest_answer: size.logs, answers: vec![Rc::new(answer)], ..Self::of(blocks, wanted) }
    }

    /// For logs that need nobody to vouch for them.
    pub(super) fn whole(mut blocks: Vec<Block>, ask: Ask) -> Self {
        keep_asked(&mut blocks, ask);
        let found = Self::of(blocks, ask.wanted);
        Self { largest_answer: found.count(), ..found }
    }

    fn of(mut blocks: Vec<Block>, wanted: LogRange) -> Self {
        blocks.retain(|block| (wanted.from..=wanted.to).contains(&block.number));
        let highest_blocks = blocks.last().map(|block| (block.number, block.hash)).into_iter().collect();
        Self { blocks, highest_blocks, ..Self::default() }
    }

    pub fn is_in_doubt(&self) -> bool {
        !self.doubts.is_empty()
    }

    pub(super) fn count(&self) -> u64 {
        self.blocks.iter().map(|block| block.logs.len() as u64).sum()
    }

    /// Fails with the number of a block that the two give different hashes.
    pub(super) fn join(mut self, mut other: Self) -> Result<Self, u64> {
        other.highest_blocks.retain(|top| !self.highest_blocks.contains(top));
        self.highest_blocks.append(&mut other.highest_blocks);
        self.answers.append(&mut other.answers);
        let blocks = merge_blocks(self.blocks, other.blocks)?;
        Ok(Self { blocks, largest_answer: self.largest_answer.max(other.largest_answer), ..self })
    }
}

fn keep_asked(blocks: &mut Vec<Block>, ask: Ask) {
    blocks.retain_mut(|block| {
        block.logs.retain(|log| ask.filter.matches(log));
        (ask.from..=ask.to).contains(&block.number) && !block.logs.is_empty()
    });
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
