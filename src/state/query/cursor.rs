//! A cursor is the cells that a page's last row ranks by, so it holds whatever happens to that row.

use crate::error::{Code, Result};
use crate::state::order::Order;
use crate::state::{Entity, Row, cell};
use crate::value::describe;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Seeds the checksum of cursors. It goes by names, so that a cursor outlives a promotion that keeps the entity.
pub fn seed(entity: &Entity, order: &Order) -> u64 {
    order.columns.iter().fold(xxh3_64_with_seed(entity.name.as_bytes(), 0), |seed, column| {
        let field = &entity.fields[column.field];
        xxh3_64_with_seed(field.name.as_bytes(), seed ^ field.ty.code() << 1 ^ u64::from(column.descending))
    })
}

pub fn write(seed: u64, order: &Order, row: &Row) -> String {
    let mut bytes = Vec::new();
    order.write_leading(order.columns.len(), row, &mut bytes);
    bytes.extend(xxh3_64_with_seed(&bytes, seed).to_le_bytes());
    const_hex::encode(bytes)
}

/// A cell for each column.
pub fn read(seed: u64, order: &Order, value: &Value) -> Result<Vec<Vec<u8>>> {
    let cells = || {
        let bytes = const_hex::decode(value.as_str()?).ok()?;
        let (mut rest, checksum) = bytes.split_last_chunk()?;
        let mut cells = Vec::new();
        (xxh3_64_with_seed(rest, seed) == u64::from_le_bytes(*checksum)).then_some(())?;
        for column in &order.columns {
            let (cell, after) = cell::try_split(order.layout.ty(column.field), rest)?;
            cells.push(cell.to_vec());
            rest = after;
        }
        rest.is_empty().then_some(cells)
    };
    cells().ok_or_else(|| {
        Code::InvalidCursor.error(format!(
            "after: {} is not a cursor for this entity and orderBy. Pass the `next` of the page before, or leave it out.",
            describe(value)
        ))
    })
}
