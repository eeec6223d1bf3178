//! A queue of numbered records under one key prefix, and the encoding of what is in them.

use super::output::Output;
use crate::state::{Row, Schema};
use crate::store::record::{self, Format};
use crate::store::{Write, prefix_end};
use std::borrow::Cow;
use std::collections::VecDeque;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub const STATE: Format = Format { kind: "state", migrations: &[] };

/// A record takes no more items once it is this large.
pub const FULL_BYTES: usize = 256 << 10;
/// A last record that is smaller than this is written again with the next items, so that small steps add no records.
pub const SMALL_BYTES: usize = 16 << 10;

pub struct Shelf {
    letter: char,
    records: VecDeque<Shelved>,
    /// The number of the next record.
    next: u64,
    /// No record of the last checkpoint has this number, or a higher one.
    unused_from: u64,
    /// The size of all records.
    pub bytes: u64,
    /// The sum of a hash of each record's key and content.
    pub digest: u64,
}

pub struct Shelved {
    number: u64,
    pub size: usize,
    hash: u64,
    /// Says when the record is no longer needed. Marks never fall along a shelf.
    pub mark: Vec<u8>,
}

impl Shelf {
    pub fn new(letter: char) -> Self {
        Self { letter, records: VecDeque::new(), next: 0, unused_from: 0, bytes: 0, digest: 0 }
    }

    fn key(&self, prefix: &str, number: u64) -> String {
        format!("{prefix}{}{number:012x}", self.letter)
    }

    /// For a shelf that does not know its records, but only that their numbers are lower. It must be cleared next.
    pub fn go_on_from(&mut self, number: u64) {
        self.next = number;
    }

    /// Gives the first number that the last checkpoint does not use.
    pub fn begin_checkpoint(&mut self) -> u64 {
        self.unused_from = self.next;
        self.next
    }

    /// Deletes what a checkpoint that was never completed has left, which is numbered from `from` on.
    pub fn delete_leftovers(&self, prefix: &str, from: u64) -> Write {
        Write::DeleteRange(self.key(prefix, from), prefix_end(&format!("{prefix}{}", self.letter)))
    }

    pub fn last(&self) -> Option<&Shelved> {
        self.records.back()
    }

    fn add(&mut self, number: u64, sealed: &[u8], mark: &[u8]) {
        let hash = xxh3_64_with_seed(&number.to_le_bytes(), record::checksum(sealed) ^ u64::from(self.letter));
        self.next = number + 1;
        self.bytes += sealed.len() as u64;
        self.digest = self.digest.wrapping_add(hash);
        self.records.push_back(Shelved { number, size: sealed.len(), hash, mark: mark.to_vec() });
    }

    fn remove(&mut self, record: Option<Shelved>, out: &mut Output) {
        let Some(record) = record else { return };
        self.bytes -= record.size as u64;
        self.digest = self.digest.wrapping_sub(record.hash);
        out.change(Write::Delete(self.key(&out.prefix, record.number)));
    }

    pub fn push(&mut self, mut items: Vec<u8>, mark: &[u8], out: &mut Output) {
        items.extend_from_slice(mark);
        items.extend((mark.len() as u32).to_le_bytes());
        let sealed = STATE.seal(items);
        let number = self.next;
        self.add(number, &sealed, mark);
        let key = self.key(&out.prefix, number);
        if number >= self.unused_from { out.add(key, sealed) } else { out.change(Write::Put(key, sealed)) }
    }

    /// Deletes the last record. The next one takes its number.
    pub fn pop(&mut self, out: &mut Output) {
        let last = self.records.pop_back();
        self.next = last.as_ref().map_or(self.next, |last| last.number);
        self.remove(last, out);
    }

    /// Deletes the records whose marks are below `mark`.
    pub fn expire(&mut self, mark: &[u8], out: &mut Output) {
        while self.records.front().is_some_and(|first| *first.mark < *mark) {
            let first = self.records.pop_front();
            self.remove(first, out);
        }
    }

    /// Numbers go on rising, so that new records can be stored while the old ones are still in force.
    pub fn clear(&mut self, out: &mut Output) {
        (self.records, self.bytes, self.digest) = (VecDeque::new(), 0, 0);
        out.change(Write::DeleteRange(self.key(&out.prefix, 0), self.key(&out.prefix, self.next)));
    }

    /// The number of the record with this name, which is its key less the prefix. None if it is of another shelf.
    pub fn number_of(&self, name: &str) -> Option<u64> {
        u64::from_str_radix(name.strip_prefix(self.letter)?, 16).ok()
    }

    /// Takes in the next stored record, and gives its items. None if it is damaged.
    pub fn load<'a>(&mut self, number: u64, sealed: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        let payload = STATE.open(sealed)?;
        let (rest, len) = payload.split_last_chunk()?;
        let (items, mark) = rest.split_at(rest.len().checked_sub(u32::from_le_bytes(*len) as usize)?);
        self.add(number, sealed, mark);
        let end = items.len();
        Some(match payload {
            Cow::Borrowed(payload) => Cow::Borrowed(&payload[..end]),
            Cow::Owned(migrated) => Cow::Owned(migrated[..end].to_vec()),
        })
    }
}

/// What a key holds: a row, or nothing, in which case `bytes` are the key alone.
pub struct Item<'a> {
    pub entity: usize,
    pub present: bool,
    pub bytes: &'a [u8],
}

impl<'a> Item<'a> {
    pub fn write(&self, out: &mut Vec<u8>) {
        write_number(out, self.entity as u64 * 2 + u64::from(self.present));
        write_number(out, self.bytes.len() as u64);
        out.extend_from_slice(self.bytes);
    }

    pub fn read(rest: &mut &'a [u8]) -> Option<Self> {
        let (tag, len) = (read_number(rest)?, read_number(rest)?);
        Some(Self { entity: (tag / 2) as usize, present: tag % 2 == 1, bytes: rest.split_off(..len as usize)? })
    }

    /// Its key and its row. None if it is not of this schema.
    pub fn parts(&self, schema: &Schema) -> Option<(&'a [u8], Option<Row>)> {
        let key = schema.entities().get(self.entity)?.layout.checked_key(self.bytes)?;
        Some((key, self.present.then(|| Row::new(self.bytes))))
    }

    /// Of putting it back into a table.
    pub fn restore_work(&self) -> usize {
        Row::SEEK_WORK / 2 + self.bytes.len() / 64
    }
}

pub fn write_number(out: &mut Vec<u8>, number: u64) {
    match number {
        ..0x80 => out.push(number as u8),
        _ => out.extend_from_slice(postcard::to_slice(&number, &mut [0; 10]).expect("ten bytes hold any number")),
    }
}

pub fn read_number(rest: &mut &[u8]) -> Option<u64> {
    let number;
    (number, *rest) = postcard::take_from_bytes(rest).ok()?;
    Some(number)
}
