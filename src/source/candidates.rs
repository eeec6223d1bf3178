//! Finds what may want a log from its address and first topic, however many contracts and addresses there are.

use super::children::Children;
use super::log_set::Emitters;
use crate::chain::{Address, B256, Log, sorted};
use foldhash::HashMap;

/// Candidates, each with the first topic that it needs, or with `None` if any will do. A candidate is a number whose
/// meaning is the caller's.
pub type TopicTable = Vec<(Option<B256>, usize)>;

/// A [`TopicTable`] for each kind of emitter. The tables are sorted, so candidates that need no topic come first.
#[derive(Clone, Debug)]
pub struct CandidateIndex {
    for_any_address: TopicTable,
    /// By rule number, for the children of that rule.
    for_children: Vec<TopicTable>,
    /// One for each list of addresses. A long list thus shares one table.
    for_lists: Vec<TopicTable>,
    /// The lists that each address is in.
    lists_of: HashMap<Address, Vec<usize>>,
}

impl CandidateIndex {
    /// `rule_ids` are the sorted ids of the source's factory rules. A group is the candidates for some emitters.
    pub fn new(rule_ids: &[B256], groups: Vec<(&Emitters, TopicTable)>) -> Self {
        let mut index = Self {
            for_any_address: TopicTable::new(),
            for_children: vec![TopicTable::new(); rule_ids.len()],
            for_lists: Vec::new(),
            lists_of: HashMap::default(),
        };
        for (emitters, table) in groups {
            match emitters {
                Emitters::Any => index.for_any_address.extend(table),
                Emitters::Children(id) => {
                    index.for_children[rule_ids.partition_point(|other| other < id)].extend(table)
                }
                Emitters::Listed(addresses) => {
                    for address in addresses.iter() {
                        index.lists_of.entry(*address).or_default().push(index.for_lists.len());
                    }
                    index.for_lists.push(table);
                }
            }
        }
        for table in index.for_children.iter_mut().chain(&mut index.for_lists).chain([&mut index.for_any_address]) {
            *table = sorted(std::mem::take(table));
        }
        index
    }

    /// Calls `found` with each candidate for a log of this block, perhaps more than once.
    pub fn visit(&self, block: u64, log: &Log, children: &[&Children], found: &mut dyn FnMut(usize)) {
        let mut search = |table: &TopicTable| {
            let for_any_topic = table.iter().take_while(|(topic, _)| topic.is_none());
            for_any_topic.for_each(|(_, candidate)| found(*candidate));
            let first_topic = log.topics.first();
            if first_topic.is_some() {
                let start = table.partition_point(|(topic, _)| topic.as_ref() < first_topic);
                let for_this_topic = table[start..].iter().take_while(|(topic, _)| topic.as_ref() == first_topic);
                for_this_topic.for_each(|(_, candidate)| found(*candidate));
            }
        };
        search(&self.for_any_address);
        self.lists_of.get(&log.address).into_iter().flatten().for_each(|list| search(&self.for_lists[*list]));
        for child in children.iter().flat_map(|children| children.with_address(&log.address)) {
            if child.block <= block
                && let Some(table) = self.for_children.get(child.rule as usize)
            {
                search(table);
            }
        }
    }
}
