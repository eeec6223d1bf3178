//! A queue of numbered records in storage.
//!
//! A record is its items, then a *mark*, and then the mark's length. The mark tells the queue's owner when the record
//! is no longer needed. Marks compare as bytes and never fall along a queue, so records expire from the front.

use super::format::STATE;
use super::output::CheckpointOutput;
use crate::store::{Write, prefix_end, record};
use std::borrow::Cow;
use std::collections::VecDeque;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Knows which records of one queue are stored, but does not hold their items.
pub struct RecordQueue {
    /// In a record's key, this follows the prefix and is followed by the record's number.
    letter: char,
    records: VecDeque<RecordInfo>,
    next_number: u64,
    /// No record of the last complete checkpoint has this number, or a higher one.
    cutoff: u64,
    bytes: u64,
    digest: u64,
}

/// What is remembered about a stored record.
pub struct RecordInfo {
    number: u64,
    hash: u64,
    pub size: usize,
    pub mark: Vec<u8>,
}

impl RecordQueue {
    pub fn new(letter: char) -> Self {
        Self { letter, records: VecDeque::new(), next_number: 0, cutoff: 0, bytes: 0, digest: 0 }
    }

    /// The size of all records.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The sum of a hash of each record's key and content. A sum can be kept up as records come and go.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    pub fn last(&self) -> Option<&RecordInfo> {
        self.records.back()
    }

    /// For a queue that has forgotten its records, and knows only that their numbers are lower than this one. The next
    /// checkpoint must `clear` it.
    pub fn skip_to(&mut self, number: u64) {
        self.next_number = number;
    }

    /// Returns its cutoff: the lowest number that the last checkpoint does not use.
    pub fn begin_checkpoint(&mut self) -> u64 {
        self.cutoff = self.next_number;
        self.cutoff
    }

    /// Deletes what a checkpoint that was never completed has stored, which is numbered from `cutoff` on.
    pub fn delete_from(&self, prefix: &str, cutoff: u64) -> Write {
        Write::DeleteRange(self.key(prefix, cutoff), prefix_end(&format!("{prefix}{}", self.letter)))
    }

    /// Adds a record at the end.
    pub fn push(&mut self, items: Vec<u8>, mark: &[u8], out: &mut CheckpointOutput) {
        let mut payload = items;
        payload.extend_from_slice(mark);
        payload.extend((mark.len() as u32).to_le_bytes());
        let sealed = STATE.seal(payload);
        let number = self.next_number;
        self.remember(number, &sealed, mark);
        let key = self.key(out.prefix(), number);
        if number >= self.cutoff { out.add_new(key, sealed) } else { out.change_old(Write::Put(key, sealed)) }
    }

    /// Deletes the last record. The next one that is pushed takes its number.
    pub fn pop(&mut self, out: &mut CheckpointOutput) {
        if let Some(last) = self.records.pop_back() {
            self.next_number = last.number;
            self.delete(last, out);
        }
    }

    /// Deletes the records whose marks are below `mark`.
    pub fn expire(&mut self, mark: &[u8], out: &mut CheckpointOutput) {
        while self.records.front().is_some_and(|first| *first.mark < *mark)
            && let Some(first) = self.records.pop_front()
        {
            self.delete(first, out);
        }
    }

    /// Deletes every record. Numbers go on rising, so that new records can be stored while the old ones are in force.
    pub fn clear(&mut self, out: &mut CheckpointOutput) {
        self.records = VecDeque::new();
        self.bytes = 0;
        self.digest = 0;
        out.change_old(Write::DeleteRange(self.key(out.prefix(), 0), self.key(out.prefix(), self.next_number)));
    }

    /// The number of the record with this name, which is its key without the prefix. `None` if it is not of this queue.
    pub fn number_of(&self, name: &str) -> Option<u64> {
        u64::from_str_radix(name.strip_prefix(self.letter)?, 16).ok()
    }

    /// Takes note of the next stored record, and returns its items. `None` if it is damaged.
    pub fn load<'a>(&mut self, number: u64, sealed: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        let payload = STATE.open(sealed)?;
        let (items_and_mark, mark_len) = payload.split_last_chunk()?;
        let items_len = items_and_mark.len().checked_sub(u32::from_le_bytes(*mark_len) as usize)?;
        self.remember(number, sealed, &items_and_mark[items_len..]);
        Some(match payload {
            Cow::Borrowed(payload) => Cow::Borrowed(&payload[..items_len]),
            Cow::Owned(migrated) => Cow::Owned(migrated[..items_len].to_vec()),
        })
    }

    /// Numbers have a fixed width, so that keys sort as they do.
    fn key(&self, prefix: &str, number: u64) -> String {
        format!("{prefix}{}{number:012x}", self.letter)
    }

    fn remember(&mut self, number: u64, sealed: &[u8], mark: &[u8]) {
        let hash = xxh3_64_with_seed(&number.to_le_bytes(), record::checksum(sealed) ^ u64::from(self.letter));
        self.next_number = number + 1;
        self.bytes += sealed.len() as u64;
        self.digest = self.digest.wrapping_add(hash);
        self.records.push_back(RecordInfo { number, hash, size: sealed.len(), mark: mark.to_vec() });
    }

    fn delete(&mut self, record: RecordInfo, out: &mut CheckpointOutput) {
        self.bytes -= record.size as u64;
        self.digest = self.digest.wrapping_sub(record.hash);
        out.change_old(Write::Delete(self.key(out.prefix(), record.number)));
    }
}
