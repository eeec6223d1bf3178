//! Names a source by what it stores. Stored streams are found by this, so a change here orphans them.

use super::part::{Argument, Emitters, Part, Rule, Span, Start};
use super::sorted;
use crate::chain::{B256, Filter};
use alloy_primitives::keccak256;

#[derive(Default)]
struct Hasher(Vec<u8>);

impl Hasher {
    fn number(&mut self, number: u64) -> &mut Self {
        self.0.extend(number.to_le_bytes());
        self
    }

    fn set(&mut self, words: Vec<B256>) -> &mut Self {
        let words = sorted(words);
        self.number(words.len() as u64).0.extend(words.into_iter().flatten());
        self
    }

    fn span(&mut self, span: Span) -> &mut Self {
        match span.start {
            Start::Block(block) => self.number(0).number(block),
            Start::BehindHead(depth) => self.number(1).number(depth),
        }
        .number(span.end.unwrap_or(u64::MAX))
    }

    fn finish(&self) -> B256 {
        keccak256(&self.0)
    }
}

/// 32 hex digits. `spans` bound the stream.
pub fn of_source(chain_id: u64, parts: &[Part], rules: &[B256], spans: &[Span]) -> String {
    let mut hasher = Hasher::default();
    hasher.number(chain_id).set(rules.to_vec()).set(demands(parts));
    hasher.set(spans.iter().map(|span| Hasher::default().span(*span).finish()).collect());
    const_hex::encode(&hasher.finish()[..16])
}

pub fn of_rule(rule: &Rule) -> B256 {
    let mut hasher = Hasher::default();
    hasher.set(demands(std::slice::from_ref(&rule.creation)));
    hasher.number(rule.topic_count as u64).number(rule.min_data_len as u64);
    match rule.argument {
        Argument::Topic(topic) => hasher.number(0).number(topic as u64),
        Argument::Data(offset) => hasher.number(1).number(offset as u64),
    }
    .finish()
}

/// A hash for each pattern with its range and includes, and all who emit it: how they are split into entries is lost.
fn demands(parts: &[Part]) -> Vec<B256> {
    // Shaped as an index's table, so that one sort serves both.
    let mut wishes = Vec::new();
    for (place, part) in parts.iter().enumerate() {
        wishes.extend(part.patterns.iter().map(|pattern| (Some(wish(part, pattern)), place)));
    }
    // Patterns with the same parts are brought together, so that a long list of addresses is hashed once.
    let by_parts = sorted(wishes)
        .chunk_by(|left, right| left.0 == right.0)
        .map(|group| (group.iter().map(|(_, place)| *place).collect::<Vec<_>>(), group[0].0))
        .collect();
    let mut demands = Vec::new();
    for group in sorted(by_parts).chunk_by(|left, right| left.0 == right.0) {
        let emitters = emitters(&mut group[0].0.iter().map(|place| &parts[*place].emitters));
        let wishes = group.iter().filter_map(|(_, wish)| *wish);
        demands.extend(wishes.map(|wish| keccak256([wish.0, emitters.0].as_flattened())));
    }
    demands
}

fn wish(part: &Part, pattern: &Filter) -> B256 {
    let mut hasher = Hasher::default();
    hasher.span(part.span).number(part.include.timestamp.into()).number(part.include.transaction.into());
    for any_of in &pattern.topics {
        hasher.set(any_of.clone());
    }
    hasher.finish()
}

fn emitters(all: &mut dyn Iterator<Item = &Emitters>) -> B256 {
    let (mut addresses, mut rules) = (Vec::new(), Vec::new());
    for emitters in all {
        match emitters {
            Emitters::Any => return B256::ZERO,
            Emitters::Listed(listed) => addresses.extend(listed.iter().map(|address| address.into_word())),
            Emitters::Children(rule) => rules.push(*rule),
        }
    }
    Hasher::default().set(addresses).set(rules).finish()
}
