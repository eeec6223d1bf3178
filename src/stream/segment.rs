//! Packs whole blocks of logs into one record. `docs/storage.md` describes the bytes.

use super::summary::Summary;
use crate::chain::{Address, B256, Block, Data, Log, Topics, Transaction, U256, zeroed};
use crate::store::record::Format;
use foldhash::fast::FixedState;
use indexmap::IndexSet;

/// Seeds hold the same bytes, so a change here raises `seed::SEED_FORMAT` too.
pub const SEGMENT: Format = Format { kind: "segment", migrations: &[] };

/// A segment ends with the block that reaches either limit. A usual full answer from a node fits in one.
const MOST_LOGS: usize = 10_240;
const MOST_DATA_BYTES: usize = 2 << 20;

const TOPIC_COUNT: u8 = 0b111;
const SAME_TRANSACTION: u8 = 1 << 3;
const SAME_ADDRESS: u8 = 1 << 4;
const SAME_FIRST_TOPIC: u8 = 1 << 5;
const HAS_TRANSACTION: u8 = 1 << 6;

/// A word's tag is one of these plus the number of bytes that follow.
const LEADING_ZEROS: u8 = 0;
const TRAILING_ZEROS: u8 = 33;
const LEADING_ONES: u8 = 66;

/// How many of `blocks` go into the first segment.
#[inline(never)]
pub fn capacity(blocks: &[Block]) -> usize {
    let (mut logs, mut bytes) = (0, 0);
    let last = blocks.iter().position(|block| {
        logs += block.logs.len();
        for log in &block.logs {
            bytes += log.data.len() + log.transaction.as_ref().map_or(0, |transaction| transaction.input.len());
        }
        logs >= MOST_LOGS || bytes >= MOST_DATA_BYTES
    });
    last.map_or(blocks.len(), |last| last + 1)
}

#[inline(never)]
pub fn count_logs(blocks: &[Block]) -> usize {
    blocks.iter().map(|block| block.logs.len()).sum()
}

/// The bytes depend on `blocks` alone. `seed` only keeps chain data from choosing its own hash collisions.
pub fn pack(blocks: &[Block], seed: u64) -> (Vec<u8>, Summary) {
    let logs = count_logs(blocks);
    let mut packer = Packer {
        out: Vec::with_capacity(logs * 100 + 64),
        dictionary: IndexSet::with_capacity_and_hasher(logs, FixedState::with_seed(seed)),
    };
    packer.number(blocks.len() as u64);
    let (mut number, mut timestamp, mut previous) = (0, 0, None);
    for block in blocks {
        packer.number(block.number - std::mem::replace(&mut number, block.number));
        packer.whole(&block.hash);
        packer.number((block.logs.len() as u64) << 1 | u64::from(block.timestamp.is_some()));
        if let Some(seconds) = block.timestamp {
            packer.number(seconds.wrapping_sub(std::mem::replace(&mut timestamp, seconds)));
        }
        for log in &block.logs {
            packer.log(log, previous.replace(log));
        }
    }
    (packer.out, Summary::of(packer.dictionary.iter()))
}

pub fn unpack(bytes: &[u8]) -> Option<Vec<Block>> {
    unpack_within(bytes, usize::MAX)
}

/// Fails before the blocks take up more than about `room` bytes.
pub fn unpack_within(bytes: &[u8], room: usize) -> Option<Vec<Block>> {
    let mut unpacker = Unpacker { rest: bytes, dictionary: Vec::new(), room };
    let count = unpacker.count()?;
    unpacker.reserve(count, size_of::<Block>())?;
    let mut blocks: Vec<Block> = Vec::with_capacity(count);
    let (mut number, mut timestamp) = (0u64, 0u64);
    for _ in 0..count {
        number = number.checked_add(unpacker.number()?)?;
        let hash = unpacker.hash()?;
        let header = unpacker.number()?;
        let timed = header & 1 == 1;
        if timed {
            timestamp = timestamp.wrapping_add(unpacker.number()?);
        }
        let count = usize::try_from(header >> 1).ok().filter(|count| *count <= unpacker.rest.len())?;
        unpacker.reserve(count, size_of::<Log>())?;
        let mut logs: Vec<Log> = Vec::with_capacity(count);
        for _ in 0..count {
            let log = unpacker.log(logs.last().or(blocks.last().and_then(|block| block.logs.last())))?;
            logs.push(log);
        }
        blocks.push(Block { number, hash, timestamp: timed.then_some(timestamp), logs });
    }
    unpacker.rest.is_empty().then_some(blocks)
}

struct Packer {
    out: Vec<u8>,
    dictionary: IndexSet<B256, FixedState>,
}

impl Packer {
    fn log(&mut self, log: &Log, previous: Option<&Log>) {
        let flag = |set: bool, bit: u8| if set { bit } else { 0 };
        let mut flags = log.topics.len() as u8 | flag(log.transaction.is_some(), HAS_TRANSACTION);
        if let Some(previous) = previous {
            let same_transaction = previous.transaction_index == log.transaction_index
                && previous.transaction_hash == log.transaction_hash
                && previous.transaction == log.transaction;
            flags |= flag(same_transaction, SAME_TRANSACTION)
                | flag(previous.address == log.address, SAME_ADDRESS)
                | flag(!log.topics.is_empty() && previous.topics.first() == log.topics.first(), SAME_FIRST_TOPIC);
        }
        self.out.push(flags);
        self.number(log.log_index);
        if flags & SAME_TRANSACTION == 0 {
            self.number(log.transaction_index);
            self.whole(&log.transaction_hash);
            if let Some(transaction) = &log.transaction {
                self.transaction(transaction);
            }
        }
        if flags & SAME_ADDRESS == 0 {
            self.shared_word(log.address.into_word());
        }
        for topic in &log.topics[usize::from(flags & SAME_FIRST_TOPIC != 0)..] {
            self.shared_word(*topic);
        }
        self.data(&log.data);
    }

    fn transaction(&mut self, transaction: &Transaction) {
        self.shared_word(transaction.from.into_word());
        self.out.push(u8::from(transaction.to.is_some()));
        if let Some(to) = transaction.to {
            self.shared_word(to.into_word());
        }
        self.word(&transaction.value.to_be_bytes());
        self.data(&transaction.input);
    }

    fn shared_word(&mut self, word: B256) {
        match self.dictionary.insert_full(word) {
            (known, false) => self.number(known as u64 + 1),
            (_, true) => {
                self.out.push(0);
                self.word(&word.0);
            }
        }
    }

    /// The odd bytes come first, since call data is a selector and then words.
    fn data(&mut self, data: &[u8]) {
        self.number(data.len() as u64);
        let (odd, words) = data.as_rchunks::<32>();
        self.out.extend(odd.iter().copied());
        for word in words {
            self.word(word);
        }
    }

    fn word(&mut self, word: &[u8; 32]) {
        let [high, low] = [0, 16].map(|at| u128::from_be_bytes(*word[at..].first_chunk().expect("half a word")));
        let run = |near: u32, far: u32| (if near < 128 { near } else { 128 + far }) as usize / 8;
        let (tag, dropped) = match word[0] {
            0 => (LEADING_ZEROS, run(high.leading_zeros(), low.leading_zeros())),
            0xff => (LEADING_ONES, run(high.leading_ones(), low.leading_ones())),
            _ => (TRAILING_ZEROS, run(low.trailing_zeros(), high.trailing_zeros())),
        };
        // In wasm, a copy of a fixed length is two instructions, and any other a call out of the module.
        let mut padded = [0; 64];
        padded[..32].copy_from_slice(word);
        let kept = padded[if tag == TRAILING_ZEROS { 0 } else { dropped }..].first_chunk().expect("padded");
        self.out.push(tag + (32 - dropped) as u8);
        self.whole(kept);
        self.out.truncate(self.out.len() - dropped);
    }

    #[inline(always)]
    fn whole(&mut self, word: &[u8; 32]) {
        self.out.extend(*word);
    }

    fn number(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.out.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.out.push(value as u8);
    }
}

struct Unpacker<'a> {
    rest: &'a [u8],
    dictionary: Vec<B256>,
    room: usize,
}

impl<'a> Unpacker<'a> {
    fn log(&mut self, previous: Option<&Log>) -> Option<Log> {
        let flags = self.byte()?;
        let log_index = self.number()?;
        let (transaction_index, transaction_hash, transaction) = if flags & SAME_TRANSACTION != 0 {
            let previous = previous?;
            (previous.transaction_index, previous.transaction_hash, previous.transaction.clone())
        } else {
            let (index, hash) = (self.number()?, self.hash()?);
            (index, hash, if flags & HAS_TRANSACTION != 0 { Some(Box::new(self.transaction()?)) } else { None })
        };
        if let Some(transaction) = &transaction {
            self.reserve(1, size_of::<Transaction>() + transaction.input.len())?;
        }
        let address = if flags & SAME_ADDRESS != 0 { previous?.address } else { self.address()? };
        let mut topics = Topics::new();
        if flags & SAME_FIRST_TOPIC != 0 {
            topics.push(*previous?.topics.first()?);
        }
        while topics.len() < usize::from(flags & TOPIC_COUNT) {
            topics.try_push(self.shared_word()?).ok()?;
        }
        Some(Log { address, topics, data: self.data()?, transaction_hash, transaction_index, log_index, transaction })
    }

    fn transaction(&mut self) -> Option<Transaction> {
        let from = self.address()?;
        let to = if self.byte()? == 1 { Some(self.address()?) } else { None };
        Some(Transaction { from, to, value: U256::from_be_bytes(self.word()?), input: self.data()?.into_vec() })
    }

    fn address(&mut self) -> Option<Address> {
        self.shared_word().map(Address::from_word)
    }

    fn shared_word(&mut self) -> Option<B256> {
        if let Some(index) = self.number()?.checked_sub(1) {
            return self.dictionary.get(index as usize).copied();
        }
        let word = B256::new(self.word()?);
        self.dictionary.push(word);
        Some(word)
    }

    fn data(&mut self) -> Option<Data> {
        let len = usize::try_from(self.number()?).ok().filter(|len| len / 32 <= self.rest.len())?;
        self.reserve(len, 1)?;
        let mut data = zeroed(len);
        let (odd, words) = data.as_rchunks_mut();
        odd.iter_mut().zip(self.take(len % 32)?).for_each(|(to, from)| *to = *from);
        for word in words {
            *word = self.word()?;
        }
        Some(data)
    }

    fn word(&mut self) -> Option<[u8; 32]> {
        let tag = self.byte()?;
        let len = usize::from(tag % TRAILING_ZEROS);
        // As in packing, copies of a fixed length: it takes what follows too, and then leaves that out.
        let mut padded = [if tag - len as u8 == LEADING_ONES { 0xff } else { 0 }; 96];
        match self.rest.first_chunk::<32>() {
            Some(bytes) => padded[32..64].copy_from_slice(bytes),
            None => padded[32..32 + self.rest.len()].copy_from_slice(self.rest),
        }
        self.take(len)?;
        *padded[32 + len..].first_chunk_mut()? = [0; 32];
        match tag - len as u8 {
            LEADING_ZEROS | LEADING_ONES => padded[len..].first_chunk().copied(),
            TRAILING_ZEROS => padded[32..].first_chunk().copied(),
            _ => None,
        }
    }

    fn hash(&mut self) -> Option<B256> {
        self.take(32)?.first_chunk().map(B256::from)
    }

    fn reserve(&mut self, count: usize, size: usize) -> Option<()> {
        self.room = self.room.checked_sub(count.checked_mul(size)?)?;
        Some(())
    }

    fn count(&mut self) -> Option<usize> {
        usize::try_from(self.number()?).ok().filter(|count| *count <= self.rest.len())
    }

    fn number(&mut self) -> Option<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..len)
    }
}
