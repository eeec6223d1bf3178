//! The filter of an `eth_getLogs` request.

use super::block::Log;
use alloy_primitives::{Address, B256};
use serde_json::{Map, Value};

/// A list of up to this many items is searched from the front, which is faster than a binary search.
const SHORT_LIST: usize = 4;

/// What one `eth_getLogs` request selects, apart from its range. Every list is sorted, and an empty one means "any".
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Filter {
    pub addresses: Vec<Address>,
    /// For each topic of a log, the values that it may have.
    pub topics: [Vec<B256>; 4],
}

impl Filter {
    /// Whether a node would select the log.
    pub fn matches(&self, log: &Log) -> bool {
        (self.addresses.is_empty() || contains(&self.addresses, &log.address))
            && self.topics.iter().enumerate().all(|(position, any_of)| {
                any_of.is_empty() || log.topics.get(position).is_some_and(|topic| contains(any_of, topic))
            })
    }

    /// The `address` and `topics` members of an `eth_getLogs` parameter.
    pub fn to_json(&self) -> Map<String, Value> {
        fn hex_list(items: &[impl AsRef<[u8]>]) -> Value {
            items.iter().map(const_hex::encode_prefixed).collect()
        }
        let mut json = Map::new();
        if !self.addresses.is_empty() {
            json.insert("address".into(), hex_list(&self.addresses));
        }
        // A trailing null would make nodes require a topic at that position.
        if let Some(last) = self.topics.iter().rposition(|any_of| !any_of.is_empty()) {
            let topics = self.topics[..=last]
                .iter()
                .map(|any_of| if any_of.is_empty() { Value::Null } else { hex_list(any_of) });
            json.insert("topics".into(), topics.collect());
        }
        json
    }
}

#[inline(always)]
fn contains<T: Ord>(sorted: &[T], item: &T) -> bool {
    if sorted.len() <= SHORT_LIST { sorted.contains(item) } else { sorted.binary_search(item).is_ok() }
}
