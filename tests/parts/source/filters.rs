//! The filters that a node is sent are few, and select every wanted log.

use crate::abi_support::*;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use serde_json::{Value, json};
use tabfold::chain::Filter;
use tabfold::source::{ChildQuery, Children};

fn filters(definition: Value) -> Vec<Filter> {
    contracts(definition).source().filters(0, 100, 0, ChildQuery::Listed(&[]))
}

fn token(number: u64, events: Value) -> Value {
    json!({ "abi": [ERC20, APPROVAL], "address": hex(number), "startBlock": 0, "events": events })
}

#[test]
fn an_empty_selection_selects_nothing() {
    let nowhere = json!({ "abi": [ERC20], "address": [], "startBlock": 0 });
    let anywhere = |events| json!({ "abi": [ERC20], "startBlock": 0, "events": events });
    let [a, b, c] = [json!({}), json!({ "Transfer": [] }), json!({ "Transfer": { "to": [] } })].map(anywhere);
    for entry in [nowhere, a, b, c] {
        let source = contracts(json!({ "c": entry })).source().clone();
        assert_eq!(source.filters(0, 100, 0, ChildQuery::ByTopic), []);
        assert_eq!(source.select(1, &log(1, ERC20, &[1, 2], &[3]), scope(&Children::default())), None);
    }
}

#[test]
fn hundreds_of_different_contracts_take_one_filter() {
    let entry = |n| json!({ "abi": [ERC20, format!("event E{n}()")], "address": hex(n), "startBlock": n % 50 });
    let found = filters((0..500).map(|n| (format!("c{n}"), entry(n))).collect());
    assert_eq!(found.iter().map(|f| (f.addresses.len(), f.topics[0].len())).collect::<Vec<_>>(), [(500, 501)]);
}

#[test]
fn hundreds_of_contracts_with_their_own_arguments_take_one_filter() {
    let entry = |n| token(n, json!({ "Transfer": { "to": hex(n) } }));
    let found = filters((0..300).map(|n| (format!("c{n}"), entry(n))).collect());
    assert_eq!(found.iter().map(|f| (f.addresses.len(), f.topics[2].len())).collect::<Vec<_>>(), [(300, 300)]);
}

#[test]
fn either_or_takes_a_filter_for_each_side_across_contracts_and_events() {
    let mine = json!({ "Transfer": [{ "from": hex(7) }, { "to": hex(7) }], "Approval": { "owner": hex(7) } });
    let found = filters(json!({ "a": token(1, mine.clone()), "b": token(2, mine) }));
    assert_eq!(found.len(), 2);
    assert!(!found.iter().any(|filter| filter.matches(&log(1, ERC20, &[5, 6], &[1]))));
}

#[test]
fn an_event_that_a_contract_leaves_out_is_not_fetched_for_the_sake_of_another() {
    let found = filters(json!({ "busy": token(1, json!({ "Approval": true })), "calm": token(2, undefined()) }));
    assert!(!found.iter().any(|filter| filter.matches(&log(1, ERC20, &[5, 6], &[1]))));
}

#[test]
fn a_contract_is_asked_for_only_in_its_range() {
    assert_eq!(filters(json!({ "c": { "abi": [ERC20], "startBlock": 101 } })), []);
}

/// Numbers stand for addresses. `alternatives` filter a transfer's two indexed arguments.
#[derive(Clone, Debug)]
struct Model {
    addresses: Option<Vec<u64>>,
    start: u64,
    end: Option<u64>,
    alternatives: Vec<[Option<Vec<u64>>; 2]>,
    approvals: bool,
}

impl Model {
    fn strategy() -> impl Strategy<Value = Self> {
        let list = || option::weighted(0.7, vec(0..4u64, 0..3));
        (list(), 0..3u64, option::of(2..4u64), vec([list(), list()], 0..4), any::<bool>()).prop_map(
            |(addresses, start, end, alternatives, approvals)| Self { addresses, start, end, alternatives, approvals },
        )
    }

    fn entry(&self) -> Value {
        let member = |(key, list): (&str, &Option<Vec<u64>>)| {
            list.as_ref().map(|list| (key.to_string(), list.iter().map(|number| hex(*number)).collect::<Value>()))
        };
        let filter = |lists| ["from", "to"].into_iter().zip(lists).filter_map(member).collect::<Value>();
        let mut entry = json!({
            "abi": [ERC20, APPROVAL],
            "startBlock": self.start,
            "endBlock": self.end.map_or(undefined(), Value::from),
            "events": { "Transfer": self.alternatives.iter().map(filter).collect::<Value>(), "Approval": self.approvals },
        });
        entry.as_object_mut().unwrap().extend(member(("address", &self.addresses)));
        entry
    }

    fn wants(&self, [block, emitter, from, to]: [u64; 4], approval: bool) -> bool {
        let has = |list: &Option<Vec<u64>>, number| list.as_ref().is_none_or(|list| list.contains(&number));
        let passes = self.alternatives.iter().any(|[froms, tos]| has(froms, from) && has(tos, to));
        (self.start..=self.end.unwrap_or(u64::MAX)).contains(&block)
            && has(&self.addresses, emitter)
            && if approval { self.approvals } else { passes }
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn filters_cover_and_selection_and_routing_equal_the_definition(models in vec(Model::strategy(), 1..9)) {
        let define = |models: &[Model]| {
            contracts(models.iter().enumerate().map(|(place, model)| (place.to_string(), model.entry())).collect())
        };
        let (all, none) = (define(&models), Children::default());
        let asked = [0, 1, 2, 3].map(|block| all.source().filters(block, block, 0, ChildQuery::Listed(&[])));
        for (signature, name) in [(ERC20, "Transfer"), (APPROVAL, "Approval")] {
            let mut log = log(0, signature, &[0, 0], &[1]);
            for case in 0..256u64 {
                let case @ [block, emitter, from, to] = [0, 2, 4, 6].map(|shift| case >> shift & 3);
                (log.address, log.topics[1], log.topics[2]) = (address(emitter), word(from), word(to));
                let wanting = (0..models.len()).filter(|place| models[*place].wants(case, signature == APPROVAL));
                let expected: Vec<_> = wanting.map(|place| format!("{place}.{name}")).collect();
                prop_assert_eq!(&deliveries(&all, block, &log, &none), &expected);
                prop_assert_eq!(all.source().select(block, &log, scope(&none)).is_some(), !expected.is_empty());
                prop_assert!(expected.is_empty() || asked[block as usize].iter().any(|filter| filter.matches(&log)));
            }
        }
        let mut reversed: Vec<_> = models.iter().rev().cloned().collect();
        reversed.iter_mut().for_each(|model| model.alternatives.reverse());
        prop_assert!(define(&reversed).source() == all.source());
    }
}
