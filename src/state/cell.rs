//! A cell is one encoded value. Cells of a type sort as their bytes do, and none is the start of another, so a run of
//! cells sorts field by field.

use super::field::{FieldType, Scalar};
use crate::chain::{Address, U256};
use crate::value::{Integer, Sink};
use std::borrow::Cow;
use std::cmp::Ordering;

/// An absent value, or the end of a list or of text.
pub const NONE: u8 = 0;
/// Leads a present optional value, and each element of a list.
pub const SOME: u8 = 1;
/// Inside text, a byte of 0 or 1 is this, and then the byte plus one.
const ESCAPE: u8 = 1;
/// An integer leads with this, plus its length in bytes, or minus it if negative. The field's width plays no part.
const ZERO: u8 = 0x80;
const SIGN: u64 = 1 << 63;

/// `magnitude` is little-endian, and its last byte is not zero.
pub fn put_magnitude(out: &mut Vec<u8>, negative: bool, magnitude: &[u8]) {
    let (len, mask) = (magnitude.len() as u8, if negative { 0xff } else { 0 });
    out.push(if negative { ZERO - len } else { ZERO + len });
    out.extend(magnitude.iter().rev().map(|byte| byte ^ mask));
}

pub fn put_integer(out: &mut Vec<u8>, Integer { negative, magnitude }: Integer) {
    put_magnitude(out, negative, &magnitude.as_le_slice()[..magnitude.byte_len()]);
}

/// There is one zero, and one NaN, which is above infinity.
pub fn put_float(out: &mut Vec<u8>, value: f64) {
    let bits = if value.is_nan() { 0x7ff8 << 48 } else { (value + 0.0).to_bits() };
    out.extend((if bits & SIGN == 0 { bits | SIGN } else { !bits }).to_be_bytes());
}

pub fn put_text(out: &mut Vec<u8>, mut bytes: &[u8]) {
    while let Some(at) = memchr::memchr2(NONE, ESCAPE, bytes) {
        out.extend_from_slice(&bytes[..at]);
        out.extend([ESCAPE, bytes[at] + 1]);
        bytes = &bytes[at + 1..];
    }
    out.extend_from_slice(bytes);
    out.push(NONE);
}

pub fn put_bytes(out: &mut Vec<u8>, scalar: Scalar, bytes: &[u8]) {
    if scalar == Scalar::Bytes { put_text(out, bytes) } else { out.extend_from_slice(bytes) }
}

pub fn float_named(name: &str) -> Option<f64> {
    match name {
        "NaN" => Some(f64::NAN),
        "Infinity" => Some(f64::INFINITY),
        "-Infinity" => Some(f64::NEG_INFINITY),
        _ => None,
    }
}

pub fn integer(cell: &[u8]) -> Integer {
    let negative = cell[0] < ZERO;
    let mut word = [0; 32];
    for (to, from) in word[33 - cell.len()..].iter_mut().zip(&cell[1..]) {
        *to = if negative { !from } else { *from };
    }
    Integer { negative, magnitude: U256::from_be_bytes(word) }
}

pub fn float(cell: &[u8]) -> f64 {
    let bits = head(cell, 0);
    f64::from_bits(if bits & SIGN == 0 { !bits } else { bits ^ SIGN })
}

fn text(cell: &[u8]) -> Cow<'_, [u8]> {
    let escaped = &cell[..cell.len() - 1];
    if !escaped.contains(&ESCAPE) {
        return escaped.into();
    }
    let mut bytes = escaped.iter().copied();
    std::iter::from_fn(|| {
        bytes.next().and_then(|byte| if byte == ESCAPE { Some(bytes.next()? - 1) } else { Some(byte) })
    })
    .collect()
}

#[inline]
fn scalar_len(scalar: Scalar, bytes: &[u8]) -> Option<usize> {
    Some(match scalar {
        Scalar::Address => 20,
        Scalar::Bool => 1,
        Scalar::Float => 8,
        Scalar::FixedBytes(size) => size.into(),
        Scalar::Integer { .. } => 1 + usize::from(bytes.first()?.abs_diff(ZERO)),
        Scalar::String | Scalar::Bytes | Scalar::Json => 1 + memchr::memchr(NONE, bytes)?,
    })
}

/// The cell that `bytes` start with, and the rest. None if it is cut short.
#[inline]
pub fn try_split(ty: FieldType, bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut len = usize::from(ty.optional);
    if ty.optional && *bytes.first()? == NONE {
        return bytes.split_at_checked(1);
    }
    if !ty.list {
        return bytes.split_at_checked(len + scalar_len(ty.scalar, &bytes[len..])?);
    }
    while *bytes.get(len)? != NONE {
        len += 1 + scalar_len(ty.scalar, &bytes[len + 1..])?;
    }
    bytes.split_at_checked(len + 1)
}

#[inline]
pub fn split(ty: FieldType, bytes: &[u8]) -> (&[u8], &[u8]) {
    try_split(ty, bytes).expect("a row holds whole cells")
}

/// The cell without its mark of presence.
pub fn present(ty: FieldType, cell: &[u8]) -> Option<&[u8]> {
    if ty.optional { cell.strip_prefix(&[SOME]) } else { Some(cell) }
}

pub fn emit(ty: FieldType, cell: &[u8], sink: &mut dyn Sink) {
    let Some(cell) = present(ty, cell) else { return sink.absent() };
    if !ty.list {
        return emit_scalar(ty.scalar, cell, sink);
    }
    let element = FieldType { list: false, optional: false, ..ty };
    let mut rest = cell;
    let elements = std::iter::from_fn(move || {
        let (cell, after) = split(element, rest.strip_prefix(&[SOME])?);
        rest = after;
        Some(cell)
    });
    sink.list(elements.clone().count());
    elements.for_each(|cell| emit_scalar(ty.scalar, cell, sink));
    sink.end();
}

fn emit_scalar(scalar: Scalar, cell: &[u8], sink: &mut dyn Sink) {
    match scalar {
        Scalar::Address => sink.address(&Address::from_slice(cell)),
        Scalar::Bool => sink.bool(cell[0] != 0),
        Scalar::Float => sink.number(float(cell)),
        Scalar::FixedBytes(_) => sink.bytes(cell),
        Scalar::Integer { bits, .. } => sink.integer(integer(cell), bits.into()),
        Scalar::Bytes => sink.bytes(&text(cell)),
        Scalar::String => sink.text(&String::from_utf8_lossy(&text(cell))),
        Scalar::Json => sink.json(&String::from_utf8_lossy(&text(cell))),
    }
}

/// The first eight bytes as a number, filled up with `fill`.
#[inline]
pub fn head(bytes: &[u8], fill: u8) -> u64 {
    match bytes.first_chunk() {
        Some(first) => u64::from_be_bytes(*first),
        None => (0..8).fold(0, |head, at| head << 8 | u64::from(*bytes.get(at).unwrap_or(&fill))),
    }
}

/// Compares as far as the shorter one goes, a word at a time. wasm's `memcmp` is this, so it must compare no slices.
#[inline]
pub fn compare(mut a: &[u8], mut b: &[u8]) -> Ordering {
    while let (Some((x, a_rest)), Some((y, b_rest))) = (a.split_first_chunk(), b.split_first_chunk()) {
        if u64::from_ne_bytes(*x) != u64::from_ne_bytes(*y) {
            return u64::from_be_bytes(*x).cmp(&u64::from_be_bytes(*y));
        }
        (a, b) = (a_rest, b_rest);
    }
    a.iter().zip(b).find(|(x, y)| x != y).map_or(Ordering::Equal, |(x, y)| x.cmp(y))
}
