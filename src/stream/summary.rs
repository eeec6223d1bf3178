use crate::chain::B256;
use crate::store::record::Format;
use crate::timeline::LogSummary;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub const SUMMARY: Format = Format { kind: "summary", migrations: &[] };

const WORDS_A_BUCKET: usize = 6;

/// A Bloom filter of a segment's addresses and topics, which lets a query skip it. About 2% of answers are a false yes.
#[derive(Serialize, Deserialize)]
pub struct Summary(Vec<[u8; 8]>);

impl Summary {
    pub fn of<'a>(words: impl ExactSizeIterator<Item = &'a B256>) -> Self {
        let mut summary = Self(vec![[0; 8]; words.len() / WORDS_A_BUCKET + 1]);
        for word in words {
            let (bucket, bits) = summary.place(word);
            summary.0[bucket] = (u64::from_le_bytes(summary.0[bucket]) | bits).to_le_bytes();
        }
        summary
    }

    fn place(&self, word: &B256) -> (usize, u64) {
        // An address is known by these bytes, whatever junk lies above them.
        let hash = xxh3_64(&word.0[12..]);
        let bits = (0..5).fold(0, |bits, nth| bits | 1 << (hash >> (6 * nth) & 63));
        ((((hash >> 32) * self.0.len() as u64) >> 32) as usize, bits)
    }
}

impl LogSummary for Summary {
    fn may_hold(&self, word: &B256) -> bool {
        let (bucket, bits) = self.place(word);
        self.0.get(bucket).is_none_or(|set| u64::from_le_bytes(*set) & bits == bits)
    }
}
