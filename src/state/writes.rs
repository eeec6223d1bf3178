//! Writes that lie over a state without being part of it.

use super::reader::{Reader, malformed};
use super::row::Row;
use super::schema::{Entity, Schema};
use super::table::Table;
use super::tree::Tree;
use crate::chain::Address;
use crate::error::Result;
use std::rc::Rc;

/// What handlers wrote: the last write for each key.
#[derive(Default)]
pub struct Writes {
    /// By entity, in order. None is empty.
    pub(super) layers: Vec<(usize, Layer)>,
    /// Its address stands for this content: it is replaced with each change.
    pub(super) version: Rc<()>,
}

/// The writes to one entity. No key is in both parts.
#[derive(Default)]
pub struct Layer {
    pub puts: Table,
    /// Rows that end after their key.
    deletes: Tree,
    /// The memory of the rows in both.
    bytes: usize,
}

impl Layer {
    /// None if the key is not written; else its row, if it has one.
    pub fn get(&self, entity: &Entity, key: &[u8]) -> Option<Option<&Row>> {
        self.puts.get(entity, key).map(Some).or_else(|| self.deletes.get(&entity.orders[0], key).map(|_| None))
    }

    pub fn set(&mut self, entity: &Entity, key: &[u8], row: Option<Row>, scratch: &mut Vec<u8>) {
        let weight = |row: Option<&Row>| row.map_or(0, Row::weight);
        if row.is_none() || self.deletes.len() > 0 {
            let deleted = row.is_none().then(|| Row::new(key));
            self.bytes += weight(deleted.as_ref());
            self.bytes -= weight(self.deletes.set(&entity.orders[0], key, deleted).as_ref());
        }
        self.bytes += weight(row.as_ref());
        self.bytes -= weight(self.puts.set(entity, key, row, scratch).as_ref());
    }

    pub fn len(&self) -> usize {
        self.puts.by_key().len() + self.deletes.len()
    }

    /// Each key, with its row unless it is deleted.
    pub fn writes<'a>(&'a self, entity: &'a Entity) -> impl Iterator<Item = (&'a [u8], Option<&'a Row>)> {
        let puts = self.puts.by_key().rows().map(|row| (entity.key_bytes(row), Some(row)));
        puts.chain(self.deletes.rows().map(|key| (key.bytes(), None)))
    }
}

impl Writes {
    pub fn is_empty(&self) -> bool {
        self.layers.is_empty()
    }

    /// The memory that its rows take.
    pub fn bytes(&self) -> usize {
        self.layers.iter().map(|(_, layer)| layer.bytes).sum()
    }

    pub(super) fn layer(&self, entity: usize) -> Option<&Layer> {
        self.layers.iter().find(|(id, _)| *id == entity).map(|(_, layer)| layer)
    }

    pub(super) fn layer_mut(&mut self, entity: usize) -> &mut Layer {
        let at = self.layers.partition_point(|(id, _)| *id < entity);
        if self.layers.get(at).is_none_or(|(id, _)| *id != entity) {
            self.layers.insert(at, (entity, Layer::default()));
        }
        &mut self.layers[at].1
    }

    /// Adds writes as the handler runtime sends them. A put is the entity's index in four bytes, then a value for each
    /// field. A delete is `-1 - index`, then a value for each key field. `reader.rs` describes values. The runtime has
    /// already checked their ranges, where it can name the event.
    pub fn read(&mut self, schema: &Schema, writes: &[u8], addresses: &[Address]) -> Result<()> {
        let mut reader = Reader::new(writes, addresses);
        let (mut bytes, mut scratch, mut ends) = (Vec::new(), Vec::new(), Vec::new());
        self.version = Rc::default();
        while !reader.is_done() {
            let tag = reader.tag().ok_or_else(malformed)?;
            let id = usize::try_from(tag.max(-1 - tag)).map_err(|_| malformed())?;
            let entity = schema.entities().get(id).ok_or_else(malformed)?;
            bytes.clear();
            let read = match tag {
                ..0 => entity.read_key(&mut reader, &mut bytes),
                _ => read_row(entity, &mut reader, &mut bytes, &mut scratch, &mut ends),
            };
            read.ok_or_else(malformed)?;
            let row = (tag >= 0).then(|| Row::new(&bytes));
            self.layer_mut(id).set(entity, entity.layout.key(&bytes), row, &mut scratch);
        }
        Ok(())
    }
}

fn read_row(
    entity: &Entity,
    reader: &mut Reader,
    row: &mut Vec<u8>,
    declared: &mut Vec<u8>,
    ends: &mut Vec<usize>,
) -> Option<()> {
    if entity.layout.is_as_declared() {
        return entity.fields.iter().try_for_each(|field| reader.cell(field.ty, row));
    }
    declared.clear();
    ends.clear();
    ends.push(0);
    for field in &entity.fields {
        reader.cell(field.ty, declared)?;
        ends.push(declared.len());
    }
    let others = (0..entity.fields.len()).filter(|field| !entity.key.contains(field));
    for field in entity.key.iter().copied().chain(others) {
        row.extend_from_slice(&declared[ends[field]..ends[field + 1]]);
    }
    Some(())
}
