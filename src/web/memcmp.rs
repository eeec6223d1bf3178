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
    compare_bytes(left, right) as i32
}
