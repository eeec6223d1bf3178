//! A Bloom filter of a segment's addresses and topics, which lets a query skip the segment without reading it.

use crate::chain::B256;
use crate::store::record::Format;
use crate::timeline::LogSummary;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// The format of a stored [`Summary`], which follows the checksum of its segment.
pub const SUMMARY: Format = Format { kind: "summary", migrations: &[] };

/// With these two figures, about 2% of the words that a segment lacks seem to be in it.
const WORDS_PER_BUCKET: usize = 6;
const BITS_PER_WORD: u32 = 5;
/// How many bits of a hash it takes to choose one of a bucket's 64 bits.
const BIT_INDEX_WIDTH: u32 = 6;
/// An address is the last 20 bytes of its word. Only those are hashed, since the bytes before them may hold anything.
const ADDRESS_OFFSET: usize = 12;

/// Buckets of 64 bits, little-endian. Each word sets a few bits of one bucket.
#[derive(Serialize, Deserialize)]
pub struct Summary(Vec<[u8; 8]>);

impl Summary {
    pub fn of<'a>(words: impl ExactSizeIterator<Item = &'a B256>) -> Self {
        let mut summary = Self(vec![[0; 8]; words.len() / WORDS_PER_BUCKET + 1]);
        for word in words {
            let (bucket, bits) = summary.bucket_and_bits(word);
            summary.0[bucket] = (u64::from_le_bytes(summary.0[bucket]) | bits).to_le_bytes();
        }
        summary
    }

    /// The low half of the word's hash chooses the bits, and the high half the bucket.
    fn bucket_and_bits(&self, word: &B256) -> (usize, u64) {
        let hash = xxh3_64(&word.0[ADDRESS_OFFSET..]);
        let bit_index = |nth: u32| (hash >> (BIT_INDEX_WIDTH * nth)) % u64::from(u64::BITS);
        let bits = (0..BITS_PER_WORD).fold(0, |bits, nth| bits | (1 << bit_index(nth)));
        // This scales a 32-bit number to the count of buckets, with no division.
        let bucket = ((hash >> 32) * self.0.len() as u64) >> 32;
        (bucket as usize, bits)
    }
}

impl LogSummary for Summary {
    fn may_hold(&self, word: &B256) -> bool {
        let (bucket, bits) = self.bucket_and_bits(word);
        self.0.get(bucket).is_none_or(|set| u64::from_le_bytes(*set) & bits == bits)
    }
}
