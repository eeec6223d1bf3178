//! Reads the `where` language.

use super::filter::{Cut, Filter, Test, distinct};
use crate::error::{Code, Result};
use crate::state::field::{self, Field, FieldType};
use crate::state::input::{Cells, expected, put_value};
use crate::state::{cell, limits};
use serde_json::{Map, Value};

/// A `where` over any named, typed cells.
#[derive(Clone, Debug)]
pub struct Condition {
    filter: Filter,
    fields: usize,
    /// Each value that a field is to equal: the field, its cell, and the value as it was written.
    written: Vec<(usize, Vec<u8>, Value)>,
}

impl Condition {
    pub fn parse(fields: &[Field], value: &Value) -> Result<Self> {
        let mut parser = Parser { fields, terms: 0, written: Some(Vec::new()) };
        let filter = parser.filter(value, 0).map_err(|error| error.at("where"))?;
        Ok(Self { filter, fields: fields.len(), written: parser.written.unwrap_or_default() })
    }

    pub fn fields_used(&self) -> Vec<usize> {
        (0..self.fields).filter(|field| self.filter.tests(*field)).collect()
    }

    /// The most values of one event that it tests.
    pub fn most_tests(&self) -> usize {
        self.filter.most_tests()
    }

    pub fn matches(&self, cells: &Cells) -> bool {
        self.filter.matches(&|field| cells.get(field))
    }

    /// In every match the field is present and equals one of these, which are as the user wrote them.
    pub fn required(&self, field: usize) -> Option<Vec<Value>> {
        let cells = self.filter.required(field)?;
        let mut values = vec![None; cells.len()];
        for (_, cell, value) in self.written.iter().filter(|(written, ..)| *written == field) {
            if let Ok(at) = cells.binary_search(cell) {
                values[at] = Some(value.clone());
            }
        }
        values.into_iter().collect()
    }
}

pub fn parse_filter(fields: &[Field], value: &Value) -> Result<Filter> {
    Parser { fields, terms: 0, written: None }.filter(value, 0).map_err(|error| error.at("where"))
}

/// The members of an object that is not a tagged value.
pub fn members(value: &Value) -> Option<&Map<String, Value>> {
    let is_tag = |name: &String| ["$bigint", "$number", "$undefined"].contains(&name.as_str());
    value.as_object().filter(|members| !members.keys().any(is_tag))
}

struct Parser<'a> {
    fields: &'a [Field],
    terms: usize,
    written: Option<Vec<(usize, Vec<u8>, Value)>>,
}

impl Parser<'_> {
    fn count(&mut self) -> Result<()> {
        self.terms += 1;
        if self.terms <= limits::WHERE_TERMS {
            return Ok(());
        }
        let message = format!("there are more than {} values and branches. Split the query.", limits::WHERE_TERMS);
        Err(Code::LimitExceeded.error(message))
    }

    fn filter(&mut self, value: &Value, depth: usize) -> Result<Filter> {
        let mut terms = Vec::new();
        self.terms_of(value, depth, &mut terms)?;
        Ok(Filter::All(terms))
    }

    fn terms_of(&mut self, value: &Value, depth: usize, terms: &mut Vec<Filter>) -> Result<()> {
        if depth > limits::WHERE_DEPTH {
            let message = format!("nested more than {} deep. Flatten the condition.", limits::WHERE_DEPTH);
            return Err(Code::LimitExceeded.error(message));
        }
        for (name, value) in members(value).ok_or_else(|| expected("an object of conditions", value))? {
            let added = if self.is_connective(name, value) {
                self.connective(name == "or", value, depth + 1, terms)
            } else {
                self.tests(field::find(self.fields, name, Code::InvalidQuery)?, value, terms)
            };
            added.map_err(|error| error.at(name))?;
        }
        Ok(())
    }

    /// A field may be named `and` or `or`. No value of a field is a list of objects, which tells the two apart.
    fn is_connective(&self, name: &str, value: &Value) -> bool {
        (name == "and" || name == "or")
            && self.fields.iter().find(|field| field.name == name).is_none_or(|field| {
                value
                    .as_array()
                    .is_some_and(|parts| parts.first().map_or(!field.ty.list, |part| members(part).is_some()))
            })
    }

    fn connective(&mut self, any: bool, value: &Value, depth: usize, terms: &mut Vec<Filter>) -> Result<()> {
        let mut branches = Vec::new();
        for part in value.as_array().ok_or_else(|| expected("an array of conditions", value))? {
            self.count()?;
            if any { branches.push(self.filter(part, depth)?) } else { self.terms_of(part, depth, terms)? }
        }
        terms.extend(any.then_some(Filter::Any(branches)));
        Ok(())
    }

    fn tests(&mut self, field: usize, value: &Value, terms: &mut Vec<Filter>) -> Result<()> {
        let ty = self.fields[field].ty;
        let mut add = |test| terms.push(Filter::Field(field, test));
        let Some(operators) = members(value) else {
            if value.is_array() && !ty.list {
                return Err(expected("one value, or { in: [...] } for any of several", value));
            }
            return self.cells(field, std::slice::from_ref(value)).map(|cells| add(Test::OneOf(cells)));
        };
        if operators.is_empty() {
            return Err(expected("a value or at least one operator", value));
        }
        for (operator, operand) in operators {
            let one = std::slice::from_ref(operand);
            let test = match (operator.as_str(), operand) {
                ("eq", _) => self.cells(field, one).map(Test::OneOf),
                ("ne", _) => self.cells(field, one).map(Test::NoneOf),
                ("in", Value::Array(values)) => self.cells(field, values).map(Test::OneOf),
                ("in", _) => Err(expected("an array", operand)),
                ("gt" | "gte", _) => {
                    self.cell(ty, operand).map(|cell| Test::Above(Cut { cell, past: operator == "gt" }))
                }
                ("lt" | "lte", _) => {
                    self.cell(ty, operand).map(|cell| Test::Below(Cut { cell, past: operator == "lte" }))
                }
                _ => Err(Code::InvalidQuery.error("there is no such operator. Use eq, ne, lt, lte, gt, gte or in.")),
            };
            let test = test.map_err(|error| error.at(operator))?;
            // Absence sorts first, but is not less than any value.
            if ty.optional && matches!(test, Test::Below(_)) {
                add(Test::present());
            }
            add(test);
        }
        Ok(())
    }

    fn cell(&mut self, ty: FieldType, value: &Value) -> Result<Vec<u8>> {
        self.count()?;
        let mut cell = Vec::new();
        put_value(&mut cell, ty, value).map(|_| cell)
    }

    fn cells(&mut self, field: usize, values: &[Value]) -> Result<Vec<Vec<u8>>> {
        let ty = self.fields[field].ty;
        let mut cells = Vec::new();
        for value in values {
            if value.is_null() {
                self.count()?;
                cells.push(Vec::new());
                cells.extend(ty.optional.then(|| vec![cell::NONE]));
                continue;
            }
            let cell = self.cell(ty, value)?;
            if let Some(written) = &mut self.written {
                written.push((field, cell.clone(), value.clone()));
            }
            cells.push(cell);
        }
        Ok(distinct(cells))
    }
}
