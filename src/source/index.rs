//! Finds what may want a log from its address and first topic, however many contracts and addresses there are.

use super::children::Children;
use super::part::Emitters;
use super::sorted;
use crate::chain::{Address, B256, Log};
use foldhash::HashMap;

/// Items by the first topic that they need. Sorted, so those that need none come first.
type Table = Vec<(Option<B256>, usize)>;

#[derive(Clone, Debug, Default)]
pub struct Index {
    /// One for any address, one for each rule, then one for each list of addresses.
    tables: Vec<Table>,
    rules: usize,
    listed: HashMap<Address, Vec<usize>>,
}

impl Index {
    /// `rules` are the sorted ids of the source's rules.
    pub fn new(rules: &[B256], groups: Vec<(&Emitters, Table)>) -> Self {
        let mut tables = vec![Table::new(); 1 + rules.len()];
        let mut listed = HashMap::<Address, Vec<usize>>::default();
        for (emitters, items) in groups {
            match emitters {
                Emitters::Any => tables[0].extend(items),
                Emitters::Children(id) => tables[1 + rules.partition_point(|rule| rule < id)].extend(items),
                Emitters::Listed(addresses) => {
                    addresses.iter().for_each(|address| listed.entry(*address).or_default().push(tables.len()));
                    tables.push(items);
                }
            }
        }
        Self { tables: tables.into_iter().map(sorted).collect(), rules: rules.len(), listed }
    }

    /// May give an item more than once.
    pub fn visit(&self, block: u64, log: &Log, children: &[&Children], found: &mut dyn FnMut(usize)) {
        let mut search = |table: usize| {
            let table = &self.tables[table];
            table.iter().take_while(|(topic, _)| topic.is_none()).for_each(|(_, item)| found(*item));
            if let first @ Some(_) = log.topics.first() {
                let start = table.partition_point(|(topic, _)| topic.as_ref() < first);
                let items = table[start..].iter().take_while(|(topic, _)| topic.as_ref() == first);
                items.for_each(|(_, item)| found(*item));
            }
        };
        search(0);
        self.listed.get(&log.address).into_iter().flatten().for_each(|table| search(*table));
        for child in children.iter().flat_map(|children| children.at(&log.address)) {
            if child.block <= block && (child.rule as usize) < self.rules {
                search(1 + child.rule as usize);
            }
        }
    }
}
