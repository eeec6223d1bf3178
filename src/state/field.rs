//! The types that a field can have.

use crate::error::{Code, Result};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub name: String,
    pub ty: FieldType,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FieldType {
    pub scalar: Scalar,
    pub list: bool,
    pub optional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Address,
    Bool,
    String,
    Bytes,
    FixedBytes(u8),
    Integer { signed: bool, bits: u16 },
    Float,
    Json,
}

const NAMED: [(&str, Scalar); 6] = [
    ("address", Scalar::Address),
    ("bool", Scalar::Bool),
    ("string", Scalar::String),
    ("bytes", Scalar::Bytes),
    ("float64", Scalar::Float),
    ("json", Scalar::Json),
];

impl Scalar {
    fn parse(text: &str) -> Option<Self> {
        if let Some((_, scalar)) = NAMED.iter().find(|(name, _)| *name == text) {
            return Some(*scalar);
        }
        let (kind, digits) = text.split_at(text.find(|letter: char| letter.is_ascii_digit())?);
        match (kind, digits.parse::<u16>().ok().filter(|_| !digits.starts_with('0'))?) {
            ("bytes", size @ ..=32) => Some(Self::FixedBytes(size as u8)),
            ("int" | "uint", bits @ ..=256) if bits % 8 == 0 => Some(Self::Integer { signed: kind == "int", bits }),
            _ => None,
        }
    }

    /// The length of every value, for hex types that have one.
    pub(super) fn hex_size(self) -> Option<usize> {
        match self {
            Self::Address => Some(20),
            Self::FixedBytes(size) => Some(size.into()),
            _ => None,
        }
    }
}

impl FieldType {
    pub fn parse(text: &str) -> Result<Self> {
        let present = text.strip_suffix('?');
        let element = present.unwrap_or(text).strip_suffix("[]");
        let scalar = Scalar::parse(element.or(present).unwrap_or(text)).ok_or_else(|| {
            Code::InvalidProcessor.error(format!(
                "\"{text}\" is not a field type. Use address, bool, string, bytes, bytes1 to bytes32, uint8 to \
                 uint256, int8 to int256, float64 or json, then [] for a list, then ? if it may be absent."
            ))
        })?;
        Ok(Self { scalar, list: element.is_some(), optional: present.is_some() })
    }

    /// A number that no other type has, and that stays the same between releases.
    pub(super) fn code(self) -> u64 {
        let scalar = match self.scalar {
            Scalar::FixedBytes(size) => 0x100 + u64::from(size),
            Scalar::Integer { signed, bits } => 0x200 + u64::from(bits) + u64::from(signed),
            scalar => NAMED.iter().take_while(|(_, named)| *named != scalar).count() as u64,
        };
        scalar << 2 | u64::from(self.list) << 1 | u64::from(self.optional)
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.scalar {
            Scalar::FixedBytes(size) => write!(out, "bytes{size}"),
            Scalar::Integer { signed, bits } => write!(out, "{}int{bits}", if signed { "" } else { "u" }),
            scalar => out.write_str(NAMED.iter().find(|(_, named)| *named == scalar).map_or("", |(name, _)| name)),
        }?;
        write!(out, "{}{}", if self.list { "[]" } else { "" }, if self.optional { "?" } else { "" })
    }
}

/// The position of the field with this name. The error lists those that there are.
pub(super) fn find(fields: &[Field], name: &str, code: Code) -> Result<usize> {
    fields.iter().position(|field| field.name == name).ok_or_else(|| {
        let names: Vec<&str> = fields.iter().map(|field| field.name.as_str()).collect();
        code.error(format!("there is no field \"{name}\". The fields are: {}.", names.join(", ")))
    })
}
