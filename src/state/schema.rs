//! The entities that a processor declares.

use super::field::{self, Field, FieldType, Scalar};
use super::order::{Column, Order};
use super::reader::{Reader, malformed};
use super::row::{Key, Layout, Row};
use super::{cell, input, limits};
use crate::chain::Address;
use crate::error::{Code, Error, Result};
use crate::value::{Names, Sink, describe, is_undefined};
use serde_json::{Map, Value};
use std::rc::Rc;

#[derive(Debug, Default)]
pub struct Schema {
    entities: Vec<Entity>,
}

#[derive(Debug)]
pub struct Entity {
    pub name: String,
    pub fields: Vec<Field>,
    pub key: Vec<usize>,
    pub(super) layout: Rc<Layout>,
    /// The order of the key, then that of each index.
    pub(super) orders: Vec<Order>,
    names: Names,
}

impl Schema {
    pub fn parse(entities: Option<&Value>) -> Result<Self> {
        let mut schema = Self::default();
        let Some(entities) = entities.filter(|value| !is_undefined(value)) else { return Ok(schema) };
        for (name, entity) in named(entities, limits::ENTITIES).map_err(|error| error.at("entities"))? {
            let entity = Entity::parse(name, entity).map_err(|error| error.at(&format!("entities.{name}")))?;
            schema.entities.insert(schema.entities.partition_point(|earlier| earlier.name < *name), entity);
        }
        Ok(schema)
    }

    /// In order of name.
    pub fn entities(&self) -> &[Entity] {
        &self.entities
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        self.entities.iter().position(|entity| entity.name == name).ok_or_else(|| {
            let names: Vec<&str> = self.entities.iter().map(|entity| entity.name.as_str()).collect();
            let names = if names.is_empty() { "none".into() } else { names.join(", ") };
            Code::InvalidQuery.error(format!("There is no entity \"{name}\". The processor declares: {names}."))
        })
    }
}

impl Entity {
    fn parse(name: &str, value: &Value) -> Result<Self> {
        let options = named(value, usize::MAX)?;
        if let Some(unknown) = options.keys().find(|option| !["key", "fields", "indexes"].contains(&option.as_str())) {
            return Err(invalid(format!("\"{unknown}\" is not an option. An entity has key, fields and indexes.")));
        }
        let given = |option| options.get(option).filter(|value| !is_undefined(value));
        let needed = |option| given(option).ok_or_else(|| invalid(format!("\"{option}\" is missing. Add it.")));

        let mut fields = Vec::new();
        for (name, ty) in named(needed("fields")?, limits::FIELDS).map_err(|error| error.at("fields"))? {
            let ty = FieldType::parse(&ty.as_str().map_or_else(|| describe(ty), String::from));
            fields.push(Field { name: name.clone(), ty: ty.map_err(|error| error.at(&format!("fields.{name}")))? });
        }
        let key = field_list(&fields, needed("key")?).map_err(|error| error.at("key"))?;
        if let Some(Field { name, .. }) = key.iter().map(|field| &fields[*field]).find(|field| field.ty.optional) {
            return Err(invalid(format!("key: \"{name}\" is optional, but a key is never absent. Remove the ?.")));
        }

        let layout = Rc::new(Layout::new(&fields, &key));
        let mut orders = vec![Order::new(&layout, &key, &[])];
        let indexes = match given("indexes") {
            None => &[][..],
            Some(Value::Array(indexes)) => indexes,
            Some(other) => return Err(invalid(format!("indexes: expected lists of fields, not {}.", describe(other)))),
        };
        at_most(indexes.len(), limits::INDEXES).map_err(|error| error.at("indexes"))?;
        for index in indexes {
            let index = field_list(&fields, index).map_err(|error| error.at("indexes"))?;
            let order = Order::new(&layout, &key, &index.into_iter().map(Column::ascending).collect::<Vec<_>>());
            if !orders.contains(&order) {
                orders.push(order);
            }
        }
        let names = fields.iter().map(|field| field.name.clone()).collect();
        Ok(Self { name: name.into(), fields, key, layout, orders, names })
    }

    /// Whether readers get the same rows from both.
    pub fn same_as(&self, other: &Self) -> bool {
        self.key_fields().eq(other.key_fields())
            && self.fields.len() == other.fields.len()
            && self.fields.iter().all(|field| other.fields.contains(field))
    }

    fn key_fields(&self) -> impl Iterator<Item = &Field> {
        self.key.iter().map(|field| &self.fields[*field])
    }

    pub fn emit(&self, row: &Row, sink: &mut dyn Sink) {
        sink.record(&self.names);
        self.fields.iter().zip(self.layout.cells(row)).for_each(|(field, cell)| cell::emit(field.ty, cell, sink));
        sink.end();
    }

    /// The row's key, as `get` takes it.
    pub fn emit_key(&self, row: &Row, sink: &mut dyn Sink) {
        let several = self.key.len() > 1;
        if several {
            sink.list(self.key.len());
        }
        self.key.iter().for_each(|field| cell::emit(self.fields[*field].ty, self.layout.cell(row, *field), sink));
        if several {
            sink.end();
        }
    }

    /// Equal for two rows exactly if their keys are.
    pub fn key_bytes<'a>(&self, row: &'a Row) -> &'a [u8] {
        self.layout.key(row.bytes())
    }

    /// Equal for two rows exactly if their values in this field are.
    pub fn cell<'a>(&self, row: &'a Row, field: usize) -> &'a [u8] {
        self.layout.cell(row, field)
    }

    /// Reads a key as a user writes it: a value, or an array where the key has several fields.
    pub fn key_of(&self, value: &Value) -> Result<Key> {
        let single = self.key.len() == 1;
        let parts = match value {
            Value::Array(parts) if parts.len() == self.key.len() && !(single && self.layout.ty(self.key[0]).list) => {
                parts
            }
            _ if single => std::slice::from_ref(value),
            _ => {
                let names: Vec<&str> = self.key_fields().map(|field| field.name.as_str()).collect();
                let error = input::expected(&format!("[{}]", names.join(", ")), value);
                return Err(error.at(&format!("The key of {}", self.name)));
            }
        };
        let mut key = Vec::with_capacity(64);
        for (field, part) in self.key_fields().zip(parts) {
            input::put_value(&mut key, field.ty, part)
                .map_err(|error| error.at(&format!("The key {}.{}", self.name, field.name)))?;
        }
        Ok(Key(key))
    }

    /// Reads a key as the handler runtime sends it.
    pub fn key_of_sent(&self, sent: &[u8], addresses: &[Address]) -> Result<Key> {
        let (mut key, mut reader) = (Vec::with_capacity(64), Reader::new(sent, addresses));
        self.read_key(&mut reader, &mut key).filter(|()| reader.is_done()).map(|()| Key(key)).ok_or_else(malformed)
    }

    pub(super) fn read_key(&self, reader: &mut Reader, out: &mut Vec<u8>) -> Option<()> {
        self.key_fields().try_for_each(|field| reader.cell(field.ty, out))
    }
}

fn invalid(message: String) -> Error {
    Code::InvalidProcessor.error(message)
}

fn at_most(count: usize, limit: usize) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Code::LimitExceeded.error(format!("there are {count}. Declare at most {limit}.")))
}

/// An object whose keys are the user's own names. A leading `$` would read as a tag.
fn named(value: &Value, limit: usize) -> Result<&Map<String, Value>> {
    let members = value.as_object().filter(|_| !is_undefined(value));
    let members = members.ok_or_else(|| invalid(format!("expected an object, but got {}.", describe(value))))?;
    if let Some(name) = members.keys().find(|name| name.starts_with('$')) {
        return Err(invalid(format!("\"{name}\" starts with $, which is reserved. Rename it.")));
    }
    at_most(members.len(), limit).map(|_| members)
}

/// One field name, or a list of them, to rank rows by.
fn field_list(fields: &[Field], value: &Value) -> Result<Vec<usize>> {
    let mut list = Vec::new();
    for name in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
        let name = name.as_str().ok_or_else(|| invalid(format!("expected a field name, not {}.", describe(name))))?;
        let field = field::find(fields, name, Code::InvalidProcessor)?;
        if fields[field].ty.scalar == Scalar::Json {
            return Err(invalid(format!(
                "\"{name}\" is json, which has no order. Put the value in a field of its own."
            )));
        }
        if list.contains(&field) {
            return Err(invalid(format!("\"{name}\" is named twice. Remove one.")));
        }
        list.push(field);
    }
    if list.is_empty() { Err(invalid("the list is empty. Name at least one field.".into())) } else { Ok(list) }
}
