//! Logs, from JSON straight into blocks. This is the hottest code of a sync.

use super::cursor::{Cursor, Parsed};
use crate::chain::{Address, B256, Block, Data, Log, MAX_BLOCK, Topics};
use serde_json::Value;
use std::cmp::Ordering;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Logs {
    pub blocks: Vec<Block>,
    /// How many the node sent, dropped ones too.
    pub sent: usize,
}

#[derive(Clone, Copy)]
enum Field {
    Address,
    Topics,
    Data,
    BlockNumber,
    BlockHash,
    BlockTimestamp,
    TransactionHash,
    TransactionIndex,
    LogIndex,
    Removed,
}

/// In the order of the variants.
const KEYS: [(&[u8], Field); 10] = [
    (b"\"address\":", Field::Address),
    (b"\"topics\":", Field::Topics),
    (b"\"data\":", Field::Data),
    (b"\"blockNumber\":", Field::BlockNumber),
    (b"\"blockHash\":", Field::BlockHash),
    (b"\"blockTimestamp\":", Field::BlockTimestamp),
    (b"\"transactionHash\":", Field::TransactionHash),
    (b"\"transactionIndex\":", Field::TransactionIndex),
    (b"\"logIndex\":", Field::LogIndex),
    (b"\"removed\":", Field::Removed),
];

/// What to say when a field is missing or invalid, in the order of the variants. Empty if the field is optional.
const PROBLEMS: [&str; 10] = [
    "a log has no valid address",
    "a log has no valid list of up to four topics",
    "a log has no valid data",
    "a log has no valid blockNumber (pending logs cannot be indexed)",
    "a log has no valid blockHash (pending logs cannot be indexed)",
    "",
    "a log has no valid transactionHash",
    "a log has no valid transactionIndex",
    "a log has no valid logIndex",
    "",
];

const QUOTED_HASH_BYTES: usize = 68;

#[derive(Default)]
pub struct LogReader {
    gathered: Gathered,
    sent: usize,
    /// The last block hash, as text and decoded: neighbours mostly share it.
    last_hash: Option<([u8; QUOTED_HASH_BYTES], B256)>,
    /// For each field, the one that followed it last time: a node keeps to one order.
    successors: [u8; KEYS.len() + 1],
    problem: Option<&'static str>,
}

impl LogReader {
    /// Takes one log. Fails only on its syntax, and can then be called again with more bytes.
    pub fn read(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        let mut log = Log {
            address: Address::ZERO,
            topics: Topics::new(),
            data: Data::new(),
            transaction_hash: B256::ZERO,
            transaction_index: 0,
            log_index: 0,
            transaction: None,
        };
        let mut block = Block { number: 0, hash: B256::ZERO, timestamp: None, logs: Vec::new() };
        let mut valid = [false; KEYS.len()];
        let mut previous = KEYS.len();

        cursor.expect(b'{')?;
        let mut more = !cursor.eat(b'}');
        while more {
            if let Some(field) = self.field(cursor, previous)? {
                previous = field as usize;
                valid[previous] = match field {
                    Field::Address => cursor.fixed(log.address.as_mut_slice())?,
                    Field::Topics => topics(cursor, &mut log.topics)?,
                    Field::Data => cursor.bytes(&mut log.data)?,
                    Field::BlockNumber => set(&mut block.number, cursor.quantity()?.filter(|n| *n <= MAX_BLOCK)),
                    Field::BlockHash => self.block_hash(cursor, &mut block.hash)?,
                    Field::BlockTimestamp => {
                        block.timestamp = cursor.quantity()?.filter(|seconds| *seconds != 0);
                        true
                    }
                    Field::TransactionHash => cursor.fixed(log.transaction_hash.as_mut_slice())?,
                    Field::TransactionIndex => set(&mut log.transaction_index, cursor.quantity()?),
                    Field::LogIndex => set(&mut log.log_index, cursor.quantity()?),
                    Field::Removed => !cursor.eat_text(b"false") && cursor.value()? == Value::Bool(true),
                };
            } else {
                cursor.skip()?;
            }
            more = cursor.more(b'}')?;
        }

        self.sent += 1;
        if !valid[Field::Removed as usize] {
            match PROBLEMS.iter().zip(valid).find(|(problem, valid)| !valid && !problem.is_empty()) {
                Some((problem, _)) => self.problem = Some(problem),
                None => self.gathered.push(block, log),
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Parsed<Logs> {
        self.problem.map_or(Ok(()), Err)?;
        Ok(Logs { blocks: self.gathered.finish()?, sent: self.sent })
    }

    #[inline]
    fn field(&mut self, cursor: &mut Cursor, previous: usize) -> Parsed<Option<Field>> {
        let (text, expected) = KEYS[usize::from(self.successors[previous])];
        if cursor.eat_text(text) {
            return Ok(Some(expected));
        }
        let key = cursor.key()?;
        let field = KEYS.iter().find(|(text, _)| text[1..text.len() - 2] == *key).map(|(_, field)| *field);
        if let Some(field) = field {
            self.successors[previous] = field as u8;
        }
        Ok(field)
    }

    #[inline]
    fn block_hash(&mut self, cursor: &mut Cursor, hash: &mut B256) -> Parsed<bool> {
        if let Some((text, last)) = &self.last_hash
            && cursor.eat_text(text)
        {
            *hash = *last;
            return Ok(true);
        }
        let start = cursor.rest;
        let valid = cursor.fixed(hash.as_mut_slice())?;
        if valid && let Ok(text) = start[..start.len() - cursor.rest.len()].try_into() {
            self.last_hash = Some((text, *hash));
        }
        Ok(valid)
    }
}

fn set<T>(place: &mut T, value: Option<T>) -> bool {
    value.map(|value| *place = value).is_some()
}

#[inline]
fn topics(cursor: &mut Cursor, topics: &mut Topics) -> Parsed<bool> {
    topics.clear();
    if !cursor.eat(b'[') {
        return cursor.skip().map(|()| false);
    }
    let mut valid = true;
    let mut more = !cursor.eat(b']');
    while more {
        let mut topic = B256::ZERO;
        valid &= cursor.fixed(topic.as_mut_slice())? && topics.try_push(topic).is_ok();
        more = cursor.more(b']')?;
    }
    Ok(valid)
}

/// Groups logs into blocks. Only an answer that is out of order pays for a sort.
#[derive(Default)]
struct Gathered {
    blocks: Vec<Block>,
    /// The logs of the last block, kept apart so that each block allocates once, and exactly.
    open: Vec<Log>,
    unordered: bool,
    conflict: Option<&'static str>,
}

impl Gathered {
    #[inline]
    fn push(&mut self, block: Block, log: Log) {
        if let (Some(last), Some(before)) = (self.blocks.last_mut(), self.open.last()) {
            self.unordered |= match (block.number, log.position()).cmp(&(last.number, before.position())) {
                Ordering::Equal => log.order() < before.order(),
                order => order == Ordering::Less,
            };
            if last.number == block.number {
                last.timestamp = last.timestamp.or(block.timestamp);
                if last.hash != block.hash {
                    self.conflict = Some("one block has two hashes");
                } else if before.position() != log.position() || !self.is_repeated(&log) {
                    self.open.push(log);
                }
                return;
            }
        }
        self.close();
        self.blocks.push(block);
        self.open.push(log);
    }

    /// Whether the node has sent this very log before, indexes and all.
    #[cold]
    fn is_repeated(&self, log: &Log) -> bool {
        self.open.iter().rev().take_while(|other| other.order() == log.order()).any(|other| other == log)
    }

    fn close(&mut self) {
        if let Some(last) = self.blocks.last_mut() {
            last.logs.reserve_exact(self.open.len());
            last.logs.append(&mut self.open);
        }
    }

    fn finish(mut self) -> Parsed<Vec<Block>> {
        self.close();
        self.conflict.map_or(Ok(()), Err)?;
        if !self.unordered {
            return Ok(self.blocks);
        }
        let mut logs = Vec::new();
        for block in &self.blocks {
            let sent_before = logs.len();
            logs.extend(block.logs.iter().zip(sent_before..).map(|(log, nth)| (block, log, nth)));
        }
        logs.sort_unstable_by_key(|(block, log, nth)| (block.number, log.order(), *nth));
        let mut sorted = Self::default();
        for (block, log, _) in logs {
            sorted.push(Block { logs: Vec::new(), ..*block }, log.clone());
        }
        sorted.finish()
    }
}
