//! What a read asks for, and how its rows are found.

mod best;
mod condition;
mod cursor;
mod filter;
mod plan;
mod walk;

pub(super) use best::Best;
pub use condition::Condition;
pub(super) use plan::Plan;

use super::field::{self, Scalar};
use super::input::expected;
use super::limits::PAGE_ROWS;
use super::order::{Column, Order};
use super::{Entity, Row, Schema};
use crate::error::{Code, Result};
use crate::runtime::Pace;
use crate::value::{Integer, is_undefined};
use condition::members;
use filter::{Filter, Test};
use serde_json::Value;
use std::cmp::Ordering;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    entity: usize,
    filter: Filter,
    order: Order,
    limit: Option<usize>,
    /// A cell for each column of the order.
    after: Option<Vec<Vec<u8>>>,
    cursor_seed: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    pub rows: Vec<Row>,
    pub next: Option<String>,
}

impl Query {
    /// Reads `where`, `orderBy`, `limit` and `after`. The options that say when to read are left to the caller.
    pub fn parse(schema: &Schema, id: usize, query: Option<&Value>) -> Result<Self> {
        let entity = &schema.entities()[id];
        Self::parse_for(id, entity, query).map_err(|error| error.at(&entity.name))
    }

    fn parse_for(id: usize, entity: &Entity, query: Option<&Value>) -> Result<Self> {
        let (mut filter, mut columns, mut limit, mut after) = (Filter::All(Vec::new()), Vec::new(), None, None);
        if let Some(query) = query.filter(|query| !query.is_null() && !is_undefined(query)) {
            for (name, value) in members(query).ok_or_else(|| expected("an object of options", query))? {
                match name.as_str() {
                    "where" => filter = condition::parse_filter(&entity.fields, value)?,
                    "orderBy" | "limit" | "after" if is_undefined(value) => {}
                    "orderBy" => columns = parse_columns(entity, value).map_err(|error| error.at(name))?,
                    "limit" => limit = Some(parse_limit(value).map_err(|error| error.at(name))?),
                    "after" => after = Some(value),
                    "at" | "wait" | "seed" | "confirmations" => {}
                    _ => {
                        let message =
                            format!("\"{name}\" is not an option. Use where, orderBy, limit, after, at or wait.");
                        return Err(Code::InvalidQuery.error(message));
                    }
                }
            }
        }
        let order = Order::new(&entity.layout, &entity.key, &columns);
        let cursor_seed = cursor::seed(entity, &order);
        let after = after.map(|after| cursor::read(cursor_seed, &order, after)).transpose()?;
        Ok(Self { entity: id, filter, order, limit, after, cursor_seed })
    }

    pub fn entity(&self) -> usize {
        self.entity
    }

    /// For `call`, which covers every match: refuses a `limit` or `after`, which it would have to ignore.
    pub fn reject_paging(&self, call: &str) -> Result<()> {
        if self.limit.is_none() && self.after.is_none() {
            return Ok(());
        }
        Err(Code::InvalidQuery.error(format!("{call} covers every row that matches. Remove limit and after.")))
    }

    /// The most rows that its page can have.
    pub fn page_size(&self) -> usize {
        self.limit.unwrap_or(PAGE_ROWS)
    }

    /// `rows` are its first, and more than a page of them if there are more.
    pub fn page(&self, mut rows: Vec<Row>) -> Result<Page> {
        if rows.len() <= self.page_size() {
            return Ok(Page { rows, next: None });
        }
        let Some(limit) = self.limit else {
            let message =
                format!("More than {PAGE_ROWS} rows match. Narrow `where`, or page with `limit` and `after`.");
            return Err(Code::LimitExceeded.error(message));
        };
        rows.truncate(limit);
        Ok(Page { next: rows.last().map(|last| cursor::write(self.cursor_seed, &self.order, last)), rows })
    }

    /// Whether the row meets `where`.
    pub fn matches(&self, row: &Row) -> bool {
        self.filter.matches(&|field| self.cell(row, field))
    }

    /// Roughly, the work that it took to parse.
    pub fn parse_work(&self) -> usize {
        64 * (1 + self.filter.size())
    }

    /// As `matches`, counting the work.
    pub fn test(&self, row: &Row, pace: &Pace) -> bool {
        self.holds(&self.filter, row, pace)
    }

    fn holds(&self, filter: &Filter, row: &Row, pace: &Pace) -> bool {
        filter.matches(&|field| self.order.layout.counted_cell(row, field, pace))
    }

    pub fn is_past_cursor(&self, row: &Row) -> bool {
        let Some(after) = &self.after else { return true };
        let ranks = self.order.columns.iter().zip(after);
        let mut ranks = ranks.map(|(column, cell)| column.compare(self.cell(row, column.field), cell));
        ranks.find(|rank| rank.is_ne()) == Some(Ordering::Greater)
    }

    pub fn compare(&self, a: &Row, b: &Row) -> Ordering {
        self.order.compare(a, b)
    }

    /// A row whose head is lower comes earlier.
    pub fn head(&self, row: &Row) -> u64 {
        self.order.head(row)
    }

    pub fn ranks_as(&self, other: &Self) -> bool {
        self.order == other.order
    }

    /// In every match the field has one of these cells.
    pub fn required(&self, field: usize) -> Option<Vec<Vec<u8>>> {
        self.filter.required(field)
    }

    #[inline]
    fn cell<'a>(&self, row: &'a Row, field: usize) -> &'a [u8] {
        self.order.layout.cell(row, field)
    }

    pub(super) fn has_filter(&self) -> bool {
        !self.filter.terms().is_empty()
    }

    /// The matches that have this field, starting with one that has its least or greatest value.
    pub(super) fn ranked_by(&self, entity: &Entity, field: usize, descending: bool) -> Self {
        let mut terms = self.filter.terms().to_vec();
        terms.extend(entity.fields[field].ty.optional.then(|| Filter::Field(field, Test::present())));
        // Ties do not matter, so the order ends here and a scan need not look through them.
        let mut order = Order::new(&entity.layout, &entity.key, &[Column { field, descending }]);
        order.columns.truncate(1);
        Self { filter: Filter::All(terms), order, limit: None, after: None, ..*self }
    }
}

fn parse_columns(entity: &Entity, value: &Value) -> Result<Vec<Column>> {
    let mut columns = Vec::new();
    for (name, direction) in members(value).ok_or_else(|| expected("an object such as { field: 'desc' }", value))? {
        let field = field::find(&entity.fields, name, Code::InvalidQuery)?;
        if entity.fields[field].ty.scalar == Scalar::Json {
            return Err(Code::InvalidQuery.error(format!("\"{name}\" is json, which has no order. Use another field.")));
        }
        let is = |word| direction.as_str().is_some_and(|text| text.eq_ignore_ascii_case(word));
        if !is("asc") && !is("desc") {
            return Err(expected("'asc' or 'desc'", direction).at(name));
        }
        columns.push(Column { field, descending: is("desc") });
    }
    Ok(columns)
}

fn parse_limit(value: &Value) -> Result<usize> {
    match Integer::count_of(value) {
        None | Some(0) => Err(expected("a whole number, at least 1", value)),
        Some(limit) if limit <= PAGE_ROWS as u64 => Ok(limit as usize),
        Some(_) => Err(Code::LimitExceeded.error(format!("a page has at most {PAGE_ROWS} rows. Go on with `after`."))),
    }
}
