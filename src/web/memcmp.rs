//! wasm32 has no C library, and the `memcmp` that Rust brings goes a byte at a time. Every comparison of hashes,
//! addresses and rows ends up in it, so this one takes its place at link time.

use std::slice;

/// # Safety
/// `left` and `right` must each be readable for `len` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, len: usize) -> i32 {
    // SAFETY: the caller's promise. Rust never passes a null pointer, even for no bytes.
    let (mut left, mut right) = unsafe { (slice::from_raw_parts(left, len), slice::from_raw_parts(right, len)) };
    while let (Some((a, left_rest)), Some((b, right_rest))) = (left.split_first_chunk(), right.split_first_chunk()) {
        let (a, b) = (u64::from_le_bytes(*a), u64::from_le_bytes(*b));
        if a != b {
            let shift = (a ^ b).trailing_zeros() & !7;
            return i32::from((a >> shift) as u8) - i32::from((b >> shift) as u8);
        }
        (left, right) = (left_rest, right_rest);
    }
    left.iter().zip(right).find(|(a, b)| a != b).map_or(0, |(a, b)| i32::from(*a) - i32::from(*b))
}
