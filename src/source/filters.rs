//! Merges filters into few. Nothing here ever makes an empty list, which would mean "any", out of full ones.

use super::sorted;
use crate::chain::{B256, Filter};

/// Past this many filters, fetching some logs that are not wanted costs less than the requests.
const FEW: usize = 8;

/// Fewer filters that select exactly the same logs. The order of `filters` does not matter.
pub fn merge(filters: Vec<Filter>) -> Vec<Filter> {
    without_covered(join(filters))
}

/// As [`merge`], but where many would remain they select more.
pub fn merge_to_few(filters: Vec<Filter>) -> Vec<Filter> {
    let mut filters = join(filters);
    if filters.len() > FEW {
        let shape = |filter: &Filter| (filter.addresses.is_empty(), filter.topics.each_ref().map(Vec::is_empty));
        let mut wide: Vec<Filter> = Vec::new();
        for filter in filters {
            match wide.iter_mut().find(|wide| shape(wide) == shape(&filter)) {
                Some(wide) => absorb(wide, filter),
                None => wide.push(filter),
            }
        }
        filters = wide.into_iter().map(tidy).collect();
    }
    without_covered(filters)
}

/// Takes filters, each with the selectors that it must not gain. Those that only list addresses and selectors are
/// pooled: a contract is unlikely to emit an event that its ABI lacks, so asking for it costs nothing.
pub fn pool(filters: Vec<(Filter, &[B256])>) -> Vec<Filter> {
    let mut apart = Vec::new();
    let mut pools: Vec<(Filter, Vec<B256>)> = Vec::new();
    for (filter, unwanted) in filters {
        let [selectors, arguments @ ..] = &filter.topics;
        if filter.addresses.is_empty() || selectors.is_empty() || arguments.iter().any(|any_of| !any_of.is_empty()) {
            apart.push(filter);
            continue;
        }
        let disjoint = |few: &[B256], many: &[B256]| few.iter().all(|selector| many.binary_search(selector).is_err());
        let fits =
            |(pool, barred): &(Filter, Vec<B256>)| disjoint(selectors, barred) && disjoint(unwanted, &pool.topics[0]);
        match pools.iter().position(fits) {
            Some(place) => {
                let (pool, barred) = &mut pools[place];
                pool.addresses.extend(&filter.addresses);
                insert_all(&mut pool.topics[0], selectors);
                insert_all(barred, unwanted);
            }
            None => pools.push((filter, unwanted.to_vec())),
        }
    }
    apart.extend(pools.into_iter().map(|(pool, _)| tidy(pool)));
    merge_to_few(apart)
}

fn insert_all(set: &mut Vec<B256>, items: &[B256]) {
    for item in items {
        if let Err(place) = set.binary_search(item) {
            set.insert(place, *item);
        }
    }
}

/// Joins filters that differ in one list only, until no two do.
fn join(mut filters: Vec<Filter>) -> Vec<Filter> {
    while filters.len() > 1 {
        let before = filters.len();
        for position in [1, 2, 3, 0] {
            filters = join_along(filters, &|filter| &mut filter.topics[position]);
        }
        filters = join_along(filters, &|filter| &mut filter.addresses);
        if filters.len() == before {
            break;
        }
    }
    filters
}

fn join_along<T: Ord + Clone>(filters: Vec<Filter>, list: &dyn Fn(&mut Filter) -> &mut Vec<T>) -> Vec<Filter> {
    let (mut rests, mut lists) = (Vec::new(), Vec::new());
    for (place, mut filter) in filters.into_iter().enumerate() {
        lists.push(std::mem::take(list(&mut filter)));
        rests.push((filter, place));
    }
    let join = |group: &[(Filter, usize)]| {
        let mut joined = group[0].0.clone();
        if group.iter().all(|(_, place)| !lists[*place].is_empty()) {
            *list(&mut joined) = sorted(group.iter().flat_map(|(_, place)| &lists[*place]).cloned().collect());
        }
        joined
    };
    sorted(rests).chunk_by(|left, right| left.0 == right.0).map(join).collect()
}

/// `filters` are distinct.
fn without_covered(filters: Vec<Filter>) -> Vec<Filter> {
    fn within<T: Ord>(narrow: &[T], wide: &[T]) -> bool {
        wide.is_empty() || !narrow.is_empty() && narrow.iter().all(|item| wide.binary_search(item).is_ok())
    }
    let covers = |wide: &Filter, narrow: &Filter| {
        !std::ptr::eq(wide, narrow)
            && narrow.topics.iter().zip(&wide.topics).all(|(narrow, wide)| within(narrow, wide))
            && within(&narrow.addresses, &wide.addresses)
    };
    filters.iter().filter(|narrow| !filters.iter().any(|wide| covers(wide, narrow))).cloned().collect()
}

fn absorb(into: &mut Filter, other: Filter) {
    into.addresses.extend(other.addresses);
    into.topics.iter_mut().zip(other.topics).for_each(|(own, other)| own.extend(other));
}

fn tidy(filter: Filter) -> Filter {
    Filter { addresses: sorted(filter.addresses), topics: filter.topics.map(sorted) }
}
