//! Makes cells of the values that users write in queries and keys.

use super::cell::{self, NONE, SOME};
use super::field::{FieldType, Scalar};
use crate::error::{Code, Error, Result};
use crate::value::{Integer, bytes_of, describe, is_undefined};
use serde_json::Value;

/// A float holds every integer up to this size exactly.
const MAX_EXACT_FLOAT: u64 = 1 << 53;
/// Stands for any magnitude of more than 256 bits. No row has one, so all that matters is that it sorts beyond them
/// all.
const OVERSIZED_MAGNITUDE: [u8; 33] = [1; 33];

/// Appends the cell of a present value. An integer may lie outside the type's range: it then sorts outside it too.
pub fn put_value(out: &mut Vec<u8>, ty: FieldType, value: &Value) -> Result<()> {
    if ty.optional {
        out.push(SOME);
    }
    if !ty.list {
        return put_scalar(out, ty.scalar, value).ok_or_else(|| mismatch(ty.scalar, value));
    }
    let Some(elements) = value.as_array() else { return Err(expected("an array", value)) };
    for element in elements {
        out.push(SOME);
        put_scalar(out, ty.scalar, element).ok_or_else(|| mismatch(ty.scalar, element))?;
    }
    out.push(NONE);
    Ok(())
}

/// `None` if the value is not of this type.
fn put_scalar(out: &mut Vec<u8>, scalar: Scalar, value: &Value) -> Option<()> {
    match scalar {
        Scalar::Bool => out.push(value.as_bool()?.into()),
        Scalar::String => cell::put_text(out, value.as_str()?.as_bytes()),
        Scalar::Json => return None,
        Scalar::Float => cell::put_float(out, float_of(value)?),
        Scalar::Integer { .. } => match Integer::of(value) {
            Some(integer) => cell::put_integer(out, integer),
            None => put_oversized_bigint(out, value)?,
        },
        Scalar::Address | Scalar::FixedBytes(_) | Scalar::Bytes => {
            let bytes = bytes_of(value.as_str()?)?;
            if scalar.hex_size().is_some_and(|size| size != bytes.len()) {
                return None;
            }
            cell::put_bytes(out, scalar, &bytes);
        }
    }
    Some(())
}

/// A number, or a bigint that a float holds exactly.
fn float_of(value: &Value) -> Option<f64> {
    if let Some(number) = value.as_f64() {
        return Some(number);
    }
    match value.get("$number").and_then(Value::as_str) {
        Some("NaN") => Some(f64::NAN),
        Some("Infinity") => Some(f64::INFINITY),
        Some("-Infinity") => Some(f64::NEG_INFINITY),
        _ => {
            let integer: i64 = value.get("$bigint")?.as_str()?.parse().ok()?;
            (integer.unsigned_abs() <= MAX_EXACT_FLOAT).then_some(integer as f64)
        }
    }
}

/// For a value that [`Integer::of`] could not read. `None` if it is no bigint at all.
fn put_oversized_bigint(out: &mut Vec<u8>, value: &Value) -> Option<()> {
    let text = value.get("$bigint")?.as_str()?;
    let digits = text.strip_prefix('-').unwrap_or(text);
    if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    cell::put_magnitude(out, text.starts_with('-'), &OVERSIZED_MAGNITUDE);
    Some(())
}

fn mismatch(scalar: Scalar, value: &Value) -> Error {
    let kind = match scalar {
        Scalar::Address => "an address (0x and 40 hex digits)",
        Scalar::FixedBytes(size) => return expected(&format!("0x and {} hex digits", 2 * size), value),
        Scalar::Bytes => "0x and an even number of hex digits",
        Scalar::Bool => "true or false",
        Scalar::String => "a string",
        Scalar::Float => "a number",
        Scalar::Integer { .. } => "a bigint or a safe integer",
        Scalar::Json => "null, the only value that a json field can be compared with",
    };
    expected(kind, value)
}

/// The error for a value in a query that is not of the `kind` that its place needs.
pub fn expected(kind: &str, value: &Value) -> Error {
    let cure = if is_undefined(value) { " Make the call only once the value is known." } else { "" };
    Code::InvalidQuery.error(format!("expected {kind}, but got {}.{cure}", describe(value)))
}
