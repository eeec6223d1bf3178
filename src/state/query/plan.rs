//! Chooses the parts of a table's trees that hold a query's rows, by the sizes that those parts really have.

use super::Query;
use super::filter::{Filter, Test};
use super::walk::Walk;
use crate::runtime::Pace;
use crate::state::order::Order;
use crate::state::table::Table;
use crate::state::tree::{Position, Span, Tree};
use crate::state::{Entity, Row, limits};

/// Looking at this many rows costs about as much as planning further.
const FEW_ROWS: usize = 4;
/// A scan that follows only some columns of the order also reads the ties of its last row.
const TIES: u64 = 4;

/// Scans that accept each match once between them.
pub struct Plan<'a>(Vec<Scan<'a>>);

pub struct Scan<'a> {
    query: &'a Query,
    tree: &'a Tree,
    order: &'a Order,
    /// In each span, this many leading columns have one value.
    fixed: usize,
    spans: Vec<Span>,
    /// The rows in the spans, roughly.
    size: usize,
    /// For the columns after the fixed ones, as far as they follow the query's order.
    descending: Vec<bool>,
    /// Each span is walked in the order of this many of the query's leading columns.
    pub sorted: usize,
    /// Whether every row in the spans matches.
    exact: bool,
    /// For a scan of one branch of an `or`, the branches up to its own. A row belongs to the first that it matches.
    branches: &'a [Filter],
}

impl<'a> Plan<'a> {
    /// `wanted` is how many rows are to be taken in order, or None for all in any order.
    pub async fn new(
        entity: &'a Entity,
        table: &'a Table,
        query: &'a Query,
        wanted: Option<usize>,
        pace: &Pace,
    ) -> Self {
        let terms: Vec<&Filter> = query.filter.terms().iter().collect();
        let (single, mut matches) = cheapest(entity, table, query, &terms, wanted, pace).await;
        let (mut best_union, mut best_cost) = (Vec::new(), single.size as u64);
        let plain: Vec<&Filter> = terms.iter().copied().filter(|term| matches!(term, Filter::Field(..))).collect();
        for term in &terms {
            let Filter::Any(branches) = term else { continue };
            let (mut union, mut cost, mut union_matches) = (Vec::new(), 0, 0);
            for (index, branch) in branches.iter().enumerate() {
                if cost >= best_cost {
                    break;
                }
                let terms: Vec<&Filter> = plain.iter().copied().chain(branch.terms()).collect();
                let (scan, matches) = cheapest(entity, table, query, &terms, wanted, pace).await;
                cost += scan.cost(wanted, matches) + FEW_ROWS as u64;
                union_matches += matches;
                union.push(Scan { exact: false, branches: &branches[..=index], ..scan });
            }
            if cost < best_cost {
                (best_union, best_cost, matches) = (union, cost, matches.min(union_matches));
            }
        }
        Self(if best_cost < single.cost(wanted, matches) { best_union } else { vec![single] })
    }

    /// Walks that give the rows that may match, each with its scan. Any walk may be left early.
    pub fn walks(&self) -> impl Iterator<Item = (Walk<'_>, &Scan<'a>)> {
        self.0.iter().flat_map(|scan| scan.spans.iter().filter_map(move |span| Some((scan.walk(*span)?, scan))))
    }

    /// The number of matches, if that is known without looking at them.
    pub fn known_count(&self, pace: &Pace) -> Option<usize> {
        let [scan @ Scan { exact: true, .. }] = &self.0[..] else { return None };
        pace.count(scan.size / 512);
        Some(scan.spans.iter().map(|span| scan.tree.count(*span)).sum())
    }
}

/// The best scan for rows that meet all `terms`, and the most rows that can meet them.
async fn cheapest<'a>(
    entity: &'a Entity,
    table: &'a Table,
    query: &'a Query,
    terms: &[&Filter],
    wanted: Option<usize>,
    pace: &Pace,
) -> (Scan<'a>, u64) {
    let mut scans: Vec<Scan> = Vec::new();
    for (index, order) in entity.orders.iter().enumerate() {
        let leading = order.columns[0].field;
        let ranks = wanted.is_some() && query.order.columns[0].field == leading;
        // An index that cannot help is left alone, since asking for it may build it.
        let helps = ranks || terms.iter().any(|term| term.tests(leading));
        if scans.last().is_none_or(|last| helps && last.size > FEW_ROWS) {
            let tree = table.tree(entity, index, pace).await;
            scans.push(Scan::new(query, tree, order, terms, wanted.is_some(), pace).await);
        }
        pace.step(terms.len()).await;
    }
    let matches = scans.iter().map(|scan| scan.size as u64).min().unwrap_or(0);
    let best = scans.into_iter().min_by_key(|scan| (scan.cost(wanted, matches), !scan.exact));
    (best.expect("the key is always an order"), matches)
}

impl<'a> Scan<'a> {
    async fn new(
        query: &'a Query,
        tree: &'a Tree,
        order: &'a Order,
        terms: &[&Filter],
        ranked: bool,
        pace: &Pace,
    ) -> Self {
        let tests = |field: usize| {
            terms.iter().filter_map(move |term| match term {
                Filter::Field(tested, test) if *tested == field => Some(test),
                _ => None,
            })
        };
        let (mut prefixes, mut fixed, mut used) = (vec![Vec::new()], 0, 0);
        for column in &order.columns {
            let required = terms.iter().filter_map(|term| term.required(column.field)).min_by_key(Vec::len);
            let Some(cells) = required.filter(|cells| cells.len() * prefixes.len() <= limits::WHERE_TERMS) else {
                break;
            };
            let mut accepted = Vec::new();
            for cell in cells {
                if !cell.is_empty() && tests(column.field).all(|test| test.accepts(&cell)) {
                    accepted.push(cell);
                }
                pace.step(Row::VISIT_WORK + terms.len()).await;
            }
            prefixes =
                prefixes.iter().flat_map(|prefix| accepted.iter().map(|cell| [&prefix[..], cell].concat())).collect();
            pace.step(prefixes.len() * Row::VISIT_WORK).await;
            (fixed, used) = (fixed + 1, used + tests(column.field).count());
        }

        let ranges = order.columns.get(fixed).into_iter().flat_map(|column| tests(column.field));
        let ranges = ranges.filter(|test| matches!(test, Test::Above(_) | Test::Below(_)));
        let mut spans = Vec::new();
        for prefix in &prefixes {
            let (mut from, mut to) = match fixed {
                0 => (Position::default(), tree.end()),
                _ => (tree.seek(order, prefix, false), tree.seek(order, prefix, true)),
            };
            for test in ranges.clone() {
                let (Test::Above(cut) | Test::Below(cut)) = test else { continue };
                let at = tree.seek(order, &[&prefix[..], &cut.cell].concat(), cut.past);
                if matches!(test, Test::Above(_)) {
                    from = from.max(at)
                } else {
                    to = to.min(at)
                }
                pace.count(Row::SEEK_WORK);
            }
            pace.step(2 * Row::SEEK_WORK + terms.len()).await;
            spans.extend((from < to).then_some((from, to)));
        }

        let (mut descending, mut sorted) = (Vec::new(), 0);
        for column in query.order.columns.iter().filter(|_| ranked) {
            match order.columns.iter().position(|own| own.field == column.field) {
                Some(place) if place < fixed => {}
                Some(place) if place == fixed + descending.len() => descending.push(column.descending),
                _ => break,
            }
            sorted += 1;
        }
        let size = spans.iter().map(|span| tree.estimate(*span)).sum();
        let exact = used + ranges.count() == terms.len();
        Self { query, tree, order, fixed, spans, size, descending, sorted, exact, branches: &[] }
    }

    /// How many rows it is likely to look at, if `matches` are spread evenly through it. Never more than its size.
    fn cost(&self, wanted: Option<usize>, matches: u64) -> u64 {
        let size = self.size as u64;
        let Some(wanted) = wanted.filter(|_| self.sorted > 0) else { return size };
        let ties = if self.sorted < self.query.order.columns.len() { TIES } else { 1 };
        size.min(wanted as u64 * ties * size / matches.max(1) + self.spans.len() as u64)
    }

    /// Whether the row matches `where`, and no other scan of the plan accepts it.
    pub fn accepts(&self, row: &Row, pace: &Pace) -> bool {
        let holds = |filter: &Filter| self.query.holds(filter, row, pace);
        let is_own = |(own, earlier): (&Filter, &[Filter])| holds(own) && !earlier.iter().any(holds);
        self.exact || (self.branches.split_last().is_none_or(is_own) && self.query.test(row, pace))
    }

    /// `None` if the span lies before the cursor.
    fn walk(&self, span: Span) -> Option<Walk<'_>> {
        let (cells, inclusive) = self.resume(self.tree.row(span.0));
        let mut walk = Walk::new(self.tree, self.order, span, self.fixed, &self.descending);
        walk.resume(self.fixed, &cells, inclusive);
        (inclusive || !cells.is_empty()).then_some(walk)
    }

    /// Where the cursor lies in the span of this row: cells for the walked columns, and whether the rows that have
    /// them may come after it.
    fn resume(&self, row: &Row) -> (Vec<&'a [u8]>, bool) {
        let mut cells = Vec::new();
        let Some(after) = &self.query.after else { return (cells, true) };
        for (column, cell) in self.query.order.columns[..self.sorted].iter().zip(after) {
            if self.order.columns[..self.fixed].iter().all(|own| own.field != column.field) {
                cells.push(cell.as_slice());
                continue;
            }
            let rank = column.compare(self.query.cell(row, column.field), cell);
            if rank.is_ne() {
                return (cells, rank.is_gt());
            }
        }
        (cells, true)
    }
}
