//! The name-free pieces that a source is made of.

use crate::chain::{Address, B256, Filter, Log};
use std::rc::Rc;

/// What is stored with a log, besides the log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Include {
    pub timestamp: bool,
    pub transaction: bool,
}

impl Include {
    pub fn union(self, other: Self) -> Self {
        Self { timestamp: self.timestamp || other.timestamp, transaction: self.transaction || other.transaction }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Emitters {
    Any,
    /// Sorted.
    Listed(Rc<[Address]>),
    /// Of the rule with this id.
    Children(B256),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Block(u64),
    BehindHead(u64),
}

impl Start {
    pub fn resolve(self, origin: u64) -> u64 {
        match self {
            Self::Block(block) => block,
            Self::BehindHead(depth) => origin.saturating_sub(depth),
        }
    }
}

/// Both ends are inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: Start,
    pub end: Option<u64>,
}

impl Span {
    pub fn overlaps(self, from: u64, to: u64, origin: u64) -> bool {
        self.start.resolve(origin).max(from) <= self.end.unwrap_or(u64::MAX).min(to)
    }

    pub fn contains(self, block: u64, origin: u64) -> bool {
        self.overlaps(block, block, origin)
    }
}

/// The logs that one contract entry wants, or that a rule reads.
#[derive(Clone, Debug)]
pub struct Part {
    pub emitters: Emitters,
    pub span: Span,
    pub include: Include,
    /// A log must match one. None has addresses.
    pub patterns: Vec<Filter>,
    /// Sorted selectors of events that these emitters are known to emit, and that are not wanted in full. It decides
    /// only which supersets are worth fetching, never what is stored, so it is no part of the digest.
    pub unwanted: Vec<B256>,
}

impl Part {
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty() || matches!(&self.emitters, Emitters::Listed(addresses) if addresses.is_empty())
    }
}

/// How a factory announces its children.
#[derive(Clone, Debug)]
pub struct Rule {
    pub creation: Part,
    pub topic_count: usize,
    pub min_data_len: usize,
    pub argument: Argument,
}

/// Each with its id: a hash of all that it says.
pub type Rules = Vec<(B256, Rule)>;

#[derive(Clone, Copy, Debug)]
pub enum Argument {
    Topic(usize),
    Data(usize),
}

impl Rule {
    /// For a log that `creation` matches.
    pub fn child_in(&self, log: &Log) -> Option<Address> {
        if log.topics.len() != self.topic_count || log.data.len() < self.min_data_len {
            return None;
        }
        let word = match self.argument {
            Argument::Topic(topic) => *log.topics.get(topic)?,
            Argument::Data(offset) => log.data.get(offset..)?.first_chunk::<32>()?.into(),
        };
        Some(Address::from_word(word))
    }
}
