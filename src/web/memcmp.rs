//! wasm32 has no C library, and the `memcmp` that Rust brings goes a byte at a time. Every comparison of hashes
//! and addresses ends up in it, so this one takes its place at link time.

use crate::state::compare_bytes;
use std::slice;

/// # Safety
/// `left` and `right` must each be readable for `len` bytes.
#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, len: usize) -> i32 {
    // SAFETY: the caller's promise. Rust never passes a null pointer, even for no bytes.
    let (left, right) = unsafe { (slice::from_raw_parts(left, len), slice::from_raw_parts(right, len)) };
    if is_same_short(left, right) { 0 } else { compare_bytes(left, right) as i32 }
}

/// Most calls confirm that two addresses or two hashes are the same. For those lengths, the first and the last sixteen
/// bytes cover everything, so no loop is needed. False says nothing.
#[inline(always)]
fn is_same_short(left: &[u8], right: &[u8]) -> bool {
    let number = |bytes: Option<&[u8; 16]>| bytes.map(|bytes| u128::from_ne_bytes(*bytes));
    (16..=32).contains(&left.len())
        && number(left.first_chunk()) == number(right.first_chunk())
        && number(left.last_chunk()) == number(right.last_chunk())
}
