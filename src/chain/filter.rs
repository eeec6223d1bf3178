use super::{Address, B256, Log};

/// What one `eth_getLogs` call selects, apart from its range. Every list is sorted, and an empty one means "any".
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Filter {
    pub addresses: Vec<Address>,
    pub topics: [Vec<B256>; 4],
}

impl Filter {
    pub fn matches(&self, log: &Log) -> bool {
        (self.addresses.is_empty() || has(&self.addresses, &log.address))
            && self.topics.iter().enumerate().all(|(position, any_of)| {
                any_of.is_empty() || log.topics.get(position).is_some_and(|topic| has(any_of, topic))
            })
    }

    /// The `address` and `topics` members of an `eth_getLogs` parameter.
    pub fn to_json(&self) -> serde_json::Map<String, serde_json::Value> {
        use serde_json::Value;
        fn hex_list(items: &[impl AsRef<[u8]>]) -> Value {
            items.iter().map(const_hex::encode_prefixed).collect()
        }
        let mut json = serde_json::Map::new();
        if !self.addresses.is_empty() {
            json.insert("address".into(), hex_list(&self.addresses));
        }
        // A trailing null would make nodes require a topic at that position.
        if let Some(last) = self.topics.iter().rposition(|any_of| !any_of.is_empty()) {
            let topics = self.topics[..=last].iter().map(|any_of| match any_of.is_empty() {
                true => Value::Null,
                false => hex_list(any_of),
            });
            json.insert("topics".into(), topics.collect());
        }
        json
    }
}

#[inline(always)]
fn has<T: Ord>(sorted: &[T], item: &T) -> bool {
    if sorted.len() <= 4 { sorted.contains(item) } else { sorted.binary_search(item).is_ok() }
}
