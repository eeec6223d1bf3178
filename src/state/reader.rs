//! Reads the flat arrays of cells that the handler runtime makes with `JSON.stringify`, straight into encoded cells.

use super::cell::{self, NONE, SOME};
use super::field::{FieldType, Scalar};
use crate::value::Integer;

/// The value of each hex digit, and 0xff for every other byte.
const NIBBLES: [u8; 256] = {
    let mut table = [0xff; 256];
    let mut value = 0;
    while value < 16 {
        let digit = b"0123456789abcdef"[value];
        table[digit as usize] = value as u8;
        table[digit.to_ascii_uppercase() as usize] = value as u8;
        value += 1;
    }
    table
};

pub struct Reader<'a> {
    rest: &'a [u8],
    scratch: Vec<u8>,
}

impl<'a> Reader<'a> {
    pub fn open(json: &'a [u8]) -> Option<Self> {
        Some(Self { rest: json.strip_prefix(b"[")?, scratch: Vec::new() })
    }

    pub fn is_done(&self) -> bool {
        matches!(self.rest, [b']'])
    }

    fn eat(&mut self, byte: u8) -> bool {
        let found = self.rest.first() == Some(&byte);
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..len)
    }

    /// A number, boolean or null.
    fn word(&mut self) -> Option<&'a [u8]> {
        self.take(self.rest.iter().position(|byte| matches!(byte, b',' | b']'))?)
    }

    /// A string that has no escapes.
    fn plain(&mut self) -> Option<&'a [u8]> {
        self.eat(b'"').then_some(())?;
        let text = self.take(memchr::memchr(b'"', self.rest)?)?;
        self.eat(b'"').then_some(text)
    }

    fn whole(&mut self) -> Option<i64> {
        let negative = self.eat(b'-');
        let digits = self.word().filter(|digits| (1..=16).contains(&digits.len()))?;
        let value = digits
            .iter()
            .try_fold(0, |value, digit| digit.is_ascii_digit().then(|| value * 10 + i64::from(digit - b'0')))?;
        Some(if negative { -value } else { value })
    }

    /// What leads a write.
    pub fn tag(&mut self) -> Option<i64> {
        let tag = self.whole()?;
        self.eat(b',');
        Some(tag)
    }

    pub fn cell(&mut self, ty: FieldType, out: &mut Vec<u8>) -> Option<()> {
        if ty.optional && self.rest.starts_with(b"null") {
            self.take(4);
            out.push(NONE);
        } else {
            if ty.optional {
                out.push(SOME);
            }
            if ty.list { self.list(ty.scalar, out) } else { self.scalar(ty.scalar, out) }?;
        }
        self.eat(b',');
        Some(())
    }

    fn list(&mut self, scalar: Scalar, out: &mut Vec<u8>) -> Option<()> {
        self.eat(b'[').then_some(())?;
        while !self.eat(b']') {
            out.push(SOME);
            self.scalar(scalar, out)?;
            self.eat(b',');
        }
        out.push(NONE);
        Some(())
    }

    fn scalar(&mut self, scalar: Scalar, out: &mut Vec<u8>) -> Option<()> {
        let quoted = *self.rest.first()? == b'"';
        match scalar {
            Scalar::Address | Scalar::FixedBytes(_) => {
                let [b'"', b'0', b'x', digits @ .., b'"'] = self.take(4 + 2 * scalar.hex_size()?)? else { return None };
                unhex(digits, out)?;
            }
            Scalar::Bytes => {
                let digits = self.plain()?.strip_prefix(b"0x").filter(|digits| digits.len() % 2 == 0)?;
                self.scratch.clear();
                unhex(digits, &mut self.scratch)?;
                cell::put_text(out, &self.scratch);
            }
            Scalar::Integer { .. } if quoted => {
                let (negative, mut digits) = match self.plain()? {
                    [b'-', digits @ ..] => (true, digits),
                    digits => (false, digits),
                };
                (1..=64).contains(&digits.len()).then_some(())?;
                while let [b'0', rest @ ..] = digits {
                    digits = rest;
                }
                self.scratch.clear();
                unhex(digits, &mut self.scratch)?;
                cell::put_magnitude(out, negative, &self.scratch);
            }
            Scalar::Integer { .. } => cell::put_integer(out, Integer::of_number(self.whole()? as f64)?),
            Scalar::Float if quoted => cell::put_float(out, cell::float_named(str::from_utf8(self.plain()?).ok()?)?),
            Scalar::Float => {
                cell::put_float(out, serde_json::from_slice::<serde_json::Value>(self.word()?).ok()?.as_f64()?)
            }
            Scalar::Bool => out.push(match self.word()? {
                b"true" => 1,
                b"false" => 0,
                _ => return None,
            }),
            Scalar::String | Scalar::Json => self.text(out).filter(|_| quoted)?,
        }
        Some(())
    }

    fn text(&mut self, out: &mut Vec<u8>) -> Option<()> {
        let (mut end, mut escaped) = (1, false);
        loop {
            end += memchr::memchr2(b'"', b'\\', self.rest.get(end..)?)?;
            if self.rest[end] == b'"' {
                break;
            }
            (end, escaped) = (end + 2, true);
        }
        let literal = self.take(end + 1)?;
        if escaped {
            cell::put_text(out, serde_json::from_slice::<serde_json::Value>(literal).ok()?.as_str()?.as_bytes());
        } else {
            cell::put_text(out, &literal[1..end]);
        }
        Some(())
    }
}

/// Appends the bytes of hex digits, the first of which stands alone if their count is odd.
fn unhex(digits: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let mut seen = 0;
    let mut nibble = |digit: u8| {
        seen |= NIBBLES[usize::from(digit)];
        NIBBLES[usize::from(digit)]
    };
    let (odd, pairs) = digits.split_at(digits.len() % 2);
    out.extend(odd.first().map(|digit| nibble(*digit)));
    out.extend(pairs.as_chunks().0.iter().map(|[high, low]| nibble(*high) << 4 | nibble(*low)));
    (seen < 16).then_some(())
}
