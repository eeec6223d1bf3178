//! A query as it is parsed, and what it says about one row: whether it matches, and where it ranks.

use super::cursor;
use super::predicate::{CellTest, Predicate};
use super::where_parser;
use crate::error::{Code, Result};
use crate::runtime::WorkBudget;
use crate::state::encoding::input::expected;
use crate::state::encoding::{Column, Order, Row, Scalar, field};
use crate::state::limits::{self, PAGE_ROWS};
use crate::state::schema::{Entity, Schema};
use crate::value::{Integer, is_undefined, members, unknown_key};
use serde_json::Value;
use std::cmp::Ordering;

/// About the work of parsing one value of a `where`, in the units of a work budget.
const PARSE_WORK_PER_VALUE: usize = 64;
/// The last four say when to read, and are left to the caller.
const OPTIONS: [&str; 8] = ["where", "orderBy", "limit", "after", "at", "wait", "seed", "confirmations"];

/// The options of a read of one entity. Two queries that are equal have the same rows.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    entity: usize,
    predicate: Predicate,
    order: Order,
    limit: Option<usize>,
    /// The cursor that `after` gave: a cell for each column of the order.
    cursor: Option<Vec<Vec<u8>>>,
    cursor_seed: u64,
}

/// The answer to a `list`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    pub rows: Vec<Row>,
    /// The cursor for the next page, if more rows match.
    pub next: Option<String>,
}

impl Query {
    /// Reads `where`, `orderBy`, `limit` and `after`. The options that say when to read are left to the caller.
    pub fn parse(schema: &Schema, id: usize, query: Option<&Value>) -> Result<Self> {
        let entity = &schema.entities()[id];
        Self::parse_for(id, entity, query).map_err(|error| error.at(&entity.name).with_entity(&entity.name))
    }

    fn parse_for(id: usize, entity: &Entity, query: Option<&Value>) -> Result<Self> {
        let mut predicate = Predicate::All(Vec::new());
        let (mut columns, mut limit, mut after) = (Vec::new(), None, None);
        if let Some(query) = query.filter(|query| !query.is_null() && !is_undefined(query)) {
            let options = members(query).ok_or_else(|| expected("an object of options", query))?;
            if let Some(name) = unknown_key(options, &OPTIONS) {
                let message = format!("\"{name}\" is not an option. Use where, orderBy, limit, after, at or wait.");
                return Err(Code::InvalidQuery.error(message));
            }
            for (name, value) in options {
                match name.as_str() {
                    "where" => predicate = where_parser::parse(&entity.fields, value, None)?,
                    "orderBy" | "limit" | "after" if is_undefined(value) => {}
                    "orderBy" => columns = parse_columns(entity, value).map_err(|error| error.at(name))?,
                    "limit" => limit = Some(parse_limit(value).map_err(|error| error.at(name))?),
                    "after" => after = Some(value),
                    _ => {}
                }
            }
        }
        let order = entity.order_by(&columns);
        let cursor_seed = cursor::checksum_seed(entity, &order);
        let cursor = after.map(|after| cursor::read(cursor_seed, &order, after)).transpose()?;
        Ok(Self { entity: id, predicate, order, limit, cursor, cursor_seed })
    }

    /// The id of its entity.
    pub fn entity(&self) -> usize {
        self.entity
    }

    /// Refuses a `limit` or `after`, for a `call` such as `count` that covers every match and would have to ignore
    /// them.
    pub fn reject_paging(&self, call: &str) -> Result<()> {
        if self.limit.is_none() && self.cursor.is_none() {
            return Ok(());
        }
        Err(Code::InvalidQuery.error(format!("{call} covers every row that matches. Remove limit and after.")))
    }

    /// The most rows that its page can have.
    pub fn page_size(&self) -> usize {
        self.limit.unwrap_or(PAGE_ROWS)
    }

    /// Makes a page of its first rows. Pass more rows than `page_size` if there are more, or the page gets no `next`.
    pub fn page(&self, mut rows: Vec<Row>) -> Result<Page> {
        if rows.len() <= self.page_size() {
            return Ok(Page { rows, next: None });
        }
        let Some(limit) = self.limit else {
            let message =
                format!("More than {PAGE_ROWS} rows match. Narrow `where`, or page with `limit` and `after`.");
            return Err(limits::exceeded(PAGE_ROWS, message));
        };
        rows.truncate(limit);
        let next = rows.last().map(|last| cursor::write(self.cursor_seed, &self.order, last));
        Ok(Page { rows, next })
    }

    /// About the work that it took to parse.
    pub fn parse_work(&self) -> usize {
        PARSE_WORK_PER_VALUE * (1 + self.predicate.value_count())
    }

    /// Whether the row meets `where`.
    pub fn matches(&self, row: &Row) -> bool {
        self.predicate.matches(&|field| self.cell(row, field))
    }

    /// Like `matches`, and counts the work.
    pub fn matches_counted(&self, row: &Row, budget: &WorkBudget) -> bool {
        self.part_matches(&self.predicate, row, budget)
    }

    /// Like `matches_counted`, for one part of `where`.
    pub(super) fn part_matches(&self, part: &Predicate, row: &Row, budget: &WorkBudget) -> bool {
        part.matches(&|field| self.order.layout().counted_cell(row, field, budget))
    }

    /// Whether the row ranks after the cursor. Every row does if there is none.
    pub fn is_past_cursor(&self, row: &Row) -> bool {
        let Some(cursor) = &self.cursor else { return true };
        for (column, cell) in self.order.columns().iter().zip(cursor) {
            let rank = column.compare(self.cell(row, column.field), cell);
            if rank.is_ne() {
                return rank.is_gt();
            }
        }
        false
    }

    /// Ranks two rows in its order.
    pub fn compare(&self, a: &Row, b: &Row) -> Ordering {
        self.order.compare(a, b)
    }

    /// A number that sums up where the row ranks: one with a lower number comes first, and a tie decides nothing.
    pub fn sort_prefix(&self, row: &Row) -> u64 {
        self.order.sort_prefix(row)
    }

    /// Whether both have the same order.
    pub fn ranks_as(&self, other: &Self) -> bool {
        self.order == other.order
    }

    /// Cells of which every match has one in this field. `None` if `where` sets no such list.
    pub fn required(&self, field: usize) -> Option<Vec<Vec<u8>>> {
        self.predicate.required_cells(field)
    }

    #[inline]
    pub(super) fn cell<'a>(&self, row: &'a Row, field: usize) -> &'a [u8] {
        self.order.layout().cell(row, field)
    }

    /// The parts of `where` that must all hold.
    pub(super) fn terms(&self) -> &[Predicate] {
        self.predicate.terms()
    }

    #[inline]
    pub(super) fn order(&self) -> &Order {
        &self.order
    }

    pub(super) fn cursor(&self) -> Option<&[Vec<u8>]> {
        self.cursor.as_deref()
    }

    pub(in crate::state) fn has_where(&self) -> bool {
        !self.terms().is_empty()
    }

    /// A query for the matches that have a value in the column, whose first row has the least or the greatest.
    pub(in crate::state) fn for_extreme(&self, entity: &Entity, column: Column) -> Self {
        let mut terms = self.terms().to_vec();
        if entity.fields[column.field].ty.optional {
            terms.push(Predicate::Field(column.field, CellTest::present()));
        }
        // Any row with that value will do, so a scan need not look through the ties.
        let order = entity.order_by(&[column]).without_tie_breaks();
        Self { predicate: Predicate::All(terms), order, limit: None, cursor: None, ..*self }
    }
}

/// Reads `orderBy`.
fn parse_columns(entity: &Entity, value: &Value) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    for (name, direction) in members(value).ok_or_else(|| expected("an object such as { field: 'desc' }", value))? {
        let field = field::find(&entity.fields, name, Code::InvalidQuery)?;
        if entity.fields[field].ty.scalar == Scalar::Json {
            return Err(Code::InvalidQuery.error(format!("\"{name}\" is json, which has no order. Use another field.")));
        }
        let is_direction = |word| direction.as_str().is_some_and(|text| text.eq_ignore_ascii_case(word));
        if !is_direction("asc") && !is_direction("desc") {
            return Err(expected("'asc' or 'desc'", direction).at(name));
        }
        columns.push(Column { field, descending: is_direction("desc") });
    }
    Ok(columns)
}

fn parse_limit(value: &Value) -> Result<usize> {
    match Integer::count_of(value) {
        None | Some(0) => Err(expected("a whole number, at least 1", value)),
        Some(limit) if limit <= PAGE_ROWS as u64 => Ok(limit as usize),
        Some(_) => {
            Err(limits::exceeded(PAGE_ROWS, format!("a page has at most {PAGE_ROWS} rows. Go on with `after`.")))
        }
    }
}
