//! The wasm build brings its own `memcmp`, which every comparison of bytes goes through.
#![cfg(target_arch = "wasm32")]

// Links the core, and so its `memcmp`.
use tabfold as _;
use wasm_bindgen_test::*;

wasm_bindgen_test_configure!(run_in_dedicated_worker);

#[wasm_bindgen_test]
fn a_difference_is_found_at_any_place_in_bytes_of_any_length() {
    for length in 0..70 {
        let bytes: Vec<u8> = (1..=length).collect();
        assert!(bytes.cmp(&bytes.clone()).is_eq());
        for place in 0..bytes.len() {
            let mut higher = bytes.clone();
            higher[place] += 100;
            assert!(bytes.cmp(&higher).is_lt() && higher.cmp(&bytes).is_gt(), "at {place} of {length}");
        }
    }
}
