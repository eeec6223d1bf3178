//! Makes cells of what users pass in, and of decoded values.

use super::cell::{self, NONE, SOME};
use super::field::{FieldType, Scalar};
use crate::error::{Code, Result};
use crate::value::{Integer, Names, Sink, bytes_of, describe, is_undefined};
use serde_json::Value;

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

fn put_scalar(out: &mut Vec<u8>, scalar: Scalar, value: &Value) -> Option<()> {
    match scalar {
        Scalar::Bool => out.push(value.as_bool()?.into()),
        Scalar::String => cell::put_text(out, value.as_str()?.as_bytes()),
        Scalar::Json => return None,
        Scalar::Float => {
            let exact = || value.get("$bigint")?.as_str()?.parse::<i64>().ok().filter(|n| n.unsigned_abs() <= 1 << 53);
            let named = || cell::float_named(value.get("$number")?.as_str()?);
            cell::put_float(out, value.as_f64().or_else(named).or_else(|| Some(exact()? as f64))?);
        }
        Scalar::Integer { .. } => match Integer::of(value) {
            Some(integer) => cell::put_integer(out, integer),
            None => cell::put_magnitude(out, beyond_256_bits(value)?, &[1; 33]),
        },
        Scalar::Address | Scalar::FixedBytes(_) | Scalar::Bytes => {
            let bytes = bytes_of(value.as_str()?)?;
            scalar.hex_size().is_none_or(|size| size == bytes.len()).then(|| cell::put_bytes(out, scalar, &bytes))?;
        }
    }
    Some(())
}

/// For a bigint too wide to read, whether it is negative.
fn beyond_256_bits(value: &Value) -> Option<bool> {
    let text = value.get("$bigint")?.as_str()?;
    let digits = text.strip_prefix('-').unwrap_or(text);
    (!digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_digit())).then_some(digits.len() < text.len())
}

fn mismatch(scalar: Scalar, value: &Value) -> crate::error::Error {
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

pub fn expected(kind: &str, value: &Value) -> crate::error::Error {
    let cure = if is_undefined(value) { " Make the call only once the value is known." } else { "" };
    Code::InvalidQuery.error(format!("expected {kind}, but got {}.{cure}", describe(value)))
}

/// Named values for a [`Condition`](super::Condition) to test. A field that is not set is absent.
#[derive(Default)]
pub struct Cells(Vec<Vec<u8>>);

impl Cells {
    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(Vec::clear);
    }

    /// `emit` gives one value of type `ty`.
    pub fn set(&mut self, field: usize, ty: &FieldType, emit: impl FnOnce(&mut dyn Sink)) {
        if self.0.len() <= field {
            self.0.resize(field + 1, Vec::new());
        }
        let out = &mut self.0[field];
        out.clear();
        emit(&mut Encoder { out, scalar: ty.scalar, marked: ty.optional });
    }

    /// Empty if the field is not set.
    pub(super) fn get(&self, field: usize) -> &[u8] {
        self.0.get(field).map_or(&[], Vec::as_slice)
    }
}

struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    scalar: Scalar,
    /// Whether the next value is optional, or an element.
    marked: bool,
}

impl Encoder<'_> {
    fn lead(&mut self) -> &mut Vec<u8> {
        if self.marked {
            self.out.push(SOME);
        }
        self.out
    }
}

impl Sink for Encoder<'_> {
    fn absent(&mut self) {}

    fn null(&mut self) {}

    fn bool(&mut self, value: bool) {
        self.lead().push(value.into());
    }

    fn number(&mut self, value: f64) {
        match Integer::of_number(value).filter(|_| self.scalar != Scalar::Float) {
            Some(integer) => self.bigint(integer),
            None => cell::put_float(self.lead(), value),
        }
    }

    fn bigint(&mut self, value: Integer) {
        cell::put_integer(self.lead(), value);
    }

    fn bytes(&mut self, value: &[u8]) {
        let scalar = self.scalar;
        cell::put_bytes(self.lead(), scalar, value);
    }

    fn text(&mut self, value: &str) {
        cell::put_text(self.lead(), value.as_bytes());
    }

    fn json(&mut self, text: &str) {
        self.text(text);
    }

    fn list(&mut self, _len: usize) {
        self.lead();
        self.marked = true;
    }

    fn record(&mut self, names: &Names) {
        self.list(names.len());
    }

    fn end(&mut self) {
        self.out.push(NONE);
    }
}
