//! Every stored value is its payload, then a format version, then a checksum of both.

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

pub const FORMAT_VERSION: u8 = 1;

pub fn seal(mut payload: Vec<u8>) -> Vec<u8> {
    payload.reserve_exact(9);
    payload.push(FORMAT_VERSION);
    let checksum = xxh3_64(&payload);
    payload.extend(checksum.to_le_bytes());
    payload
}

/// The payload, unless the record is damaged or of another format.
pub fn open(record: &[u8]) -> Option<&[u8]> {
    let (sealed, checksum) = record.split_last_chunk::<8>()?;
    let (version, payload) = sealed.split_last()?;
    (*version == FORMAT_VERSION && xxh3_64(sealed) == u64::from_le_bytes(*checksum)).then_some(payload)
}

/// Identifies the content of a sealed record.
pub fn checksum(record: &[u8]) -> u64 {
    record.last_chunk().map_or(0, |checksum| u64::from_le_bytes(*checksum))
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    seal(postcard::to_allocvec(value).expect("stored types are plain data"))
}

pub fn decode<T: DeserializeOwned>(record: &[u8]) -> Option<T> {
    postcard::from_bytes(open(record)?).ok()
}
