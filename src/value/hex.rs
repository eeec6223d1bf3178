//! Bytes as JavaScript is given them.

/// Appends `0x` and the bytes in lower-case hex, with no string made in between.
pub fn write_hex(out: &mut Vec<u8>, bytes: &[u8]) {
    out.extend_from_slice(b"0x");
    let start = out.len();
    out.resize(start + bytes.len() * 2, 0);
    const_hex::encode_to_slice(bytes, &mut out[start..]).expect("there are two digits for each byte");
}
