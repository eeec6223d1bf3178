//! A queue of numbered records under one key prefix, and the encoding of what is in them.

use crate::store::Write;
use crate::store::record::{self, Format};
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
        Self { letter, records: VecDeque::new(), bytes: 0, digest: 0 }
    }

    fn key(&self, prefix: &str, number: u64) -> String {
        format!("{prefix}{}{number:012x}", self.letter)
    }

    pub fn last(&self) -> Option<&Shelved> {
        self.records.back()
    }

    fn add(&mut self, number: u64, sealed: &[u8], mark: &[u8]) {
        let hash = xxh3_64_with_seed(&number.to_le_bytes(), record::checksum(sealed) ^ u64::from(self.letter));
        self.bytes += sealed.len() as u64;
        self.digest = self.digest.wrapping_add(hash);
        self.records.push_back(Shelved { number, size: sealed.len(), hash, mark: mark.to_vec() });
    }

    fn remove(&mut self, record: Option<Shelved>, prefix: &str, writes: &mut Vec<Write>) {
        let Some(record) = record else { return };
        self.bytes -= record.size as u64;
        self.digest = self.digest.wrapping_sub(record.hash);
        writes.push(Write::Delete(self.key(prefix, record.number)));
    }

    pub fn push(&mut self, mut items: Vec<u8>, mark: &[u8], prefix: &str, writes: &mut Vec<Write>) {
        items.extend_from_slice(mark);
        items.extend((mark.len() as u32).to_le_bytes());
        let sealed = STATE.seal(items);
        let number = self.last().map_or(0, |last| last.number + 1);
        self.add(number, &sealed, mark);
        let key = self.key(prefix, number);
        writes.pop_if(|last| matches!(last, Write::Delete(deleted) if *deleted == key));
        writes.push(Write::Put(key, sealed));
    }

    pub fn pop(&mut self, prefix: &str, writes: &mut Vec<Write>) {
        let last = self.records.pop_back();
        self.remove(last, prefix, writes);
    }

    /// Deletes the records whose marks are below `mark`.
    pub fn expire(&mut self, mark: &[u8], prefix: &str, writes: &mut Vec<Write>) {
        while self.records.front().is_some_and(|first| *first.mark < *mark) {
            let first = self.records.pop_front();
            self.remove(first, prefix, writes);
        }
    }

    pub fn clear(&mut self, prefix: &str, writes: &mut Vec<Write>) {
        *self = Self::new(self.letter);
        writes.push(Write::delete_prefix(&format!("{prefix}{}", self.letter)));
    }

    /// Takes in the stored records that are its own, and gives the items of each. None if one is damaged.
    pub fn load<'a>(&mut self, prefix: &str, records: &'a [(String, Vec<u8>)]) -> Option<Vec<Cow<'a, [u8]>>> {
        let mut loaded = Vec::new();
        for (key, sealed) in records {
            let Some(number) = key.strip_prefix(prefix)?.strip_prefix(self.letter) else { continue };
            let payload = STATE.open(sealed)?;
            let (rest, len) = payload.split_last_chunk()?;
            let (items, mark) = rest.split_at(rest.len().checked_sub(u32::from_le_bytes(*len) as usize)?);
            self.add(u64::from_str_radix(number, 16).ok()?, sealed, mark);
            let end = items.len();
            loaded.push(match payload {
                Cow::Borrowed(payload) => Cow::Borrowed(&payload[..end]),
                Cow::Owned(migrated) => Cow::Owned(migrated[..end].to_vec()),
            });
        }
        Some(loaded)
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
