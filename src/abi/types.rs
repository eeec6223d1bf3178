//! Solidity types, with the sizes that decoding needs worked out.

use super::invalid;
use crate::error::Result;
use crate::value::Names;

pub const WORD: usize = 32;

const MAX_DEPTH: usize = 32;
const MAX_NAME: usize = 16 << 10;
const MAX_STATIC_SIZE: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Type {
    /// As it is spelled in a hashed signature.
    pub name: String,
    pub kind: Kind,
    pub dynamic: bool,
    /// Bytes in the head of the enclosing sequence. Never zero, so a count of elements is bounded by the data.
    pub head: usize,
    depth: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    Integer { signed: bool, bits: usize },
    Address,
    Bool,
    FixedBytes(usize),
    Bytes,
    String,
    Array(Box<Type>, Option<usize>),
    Tuple(Tuple),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tuple {
    pub types: Vec<Type>,
    /// Present if every component has a name of its own.
    pub names: Option<Names>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Param {
    pub name: String,
    pub ty: Type,
    pub indexed: bool,
}

impl Type {
    pub fn elementary(text: &str) -> Option<Self> {
        let name = match text {
            "uint" => "uint256",
            "int" => "int256",
            "byte" => "bytes1",
            "fixed" => "fixed128x18",
            "ufixed" => "ufixed128x18",
            _ => text,
        };
        let (family, size) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
        let integer = |size| {
            let bits = positive(size).filter(|bits| bits % 8 == 0 && *bits <= 256)?;
            Some(Kind::Integer { signed: !family.starts_with('u'), bits })
        };
        let kind = match (family, size) {
            ("address", "") => Kind::Address,
            ("bool", "") => Kind::Bool,
            ("string", "") => Kind::String,
            ("bytes", "") => Kind::Bytes,
            ("function", "") => Kind::FixedBytes(24),
            ("bytes", _) => Kind::FixedBytes(positive(size).filter(|size| *size <= WORD)?),
            ("uint" | "int", _) => integer(size)?,
            // JavaScript has no decimal, so a fixed-point number is its scaled integer.
            ("ufixed" | "fixed", _) => integer(size.split_once('x').filter(|parts| positive(parts.1).is_some())?.0)?,
            _ => return None,
        };
        let dynamic = matches!(kind, Kind::Bytes | Kind::String);
        Some(Self { name: name.into(), kind, dynamic, head: WORD, depth: 0 })
    }

    pub fn tuple(components: Vec<Param>) -> Result<Self> {
        if components.is_empty() {
            return Err(invalid("a tuple has no components: list them"));
        }
        let tuple = Tuple::of(components);
        let dynamic = tuple.types.iter().any(|ty| ty.dynamic);
        let depth = tuple.types.iter().map(|ty| ty.depth).max().unwrap_or(0);
        let (name, size) = (tuple.name(), tuple.head());
        Self::compound(name, Kind::Tuple(tuple), dynamic, size, depth)
    }

    /// `len` is what stands between the brackets.
    pub fn array(self, len: &str) -> Result<Self> {
        let count = positive(len);
        if count.is_none() && !len.is_empty() {
            return Err(invalid(format!("[{len}] is no array length: write [] or a number above zero")));
        }
        let (name, dynamic) = (format!("{}[{len}]", self.name), self.dynamic || count.is_none());
        let (size, depth) = (self.head.saturating_mul(count.unwrap_or(1)), self.depth);
        Self::compound(name, Kind::Array(Box::new(self), count), dynamic, size, depth)
    }

    fn compound(name: String, kind: Kind, dynamic: bool, size: usize, inner_depth: usize) -> Result<Self> {
        check_limits(inner_depth + 1, name.len())?;
        if size > MAX_STATIC_SIZE {
            return Err(invalid("a type takes more than 16 MiB: leave this item out of the ABI"));
        }
        Ok(Self { name, kind, dynamic, head: if dynamic { WORD } else { size }, depth: inner_depth + 1 })
    }

    /// Whether a topic holds the value's hash in place of the value.
    pub fn is_hashed(&self) -> bool {
        self.dynamic || self.depth > 0
    }
}

impl Tuple {
    pub fn of(params: Vec<Param>) -> Self {
        let names = names_of(&params);
        Self { types: params.into_iter().map(|param| param.ty).collect(), names }
    }

    pub fn head(&self) -> usize {
        self.types.iter().fold(0, |size, ty| ty.head.saturating_add(size))
    }

    pub fn name(&self) -> String {
        format!("({})", self.types.iter().map(|ty| ty.name.as_str()).collect::<Vec<_>>().join(","))
    }
}

fn names_of(params: &[Param]) -> Option<Names> {
    let own_name = |(index, param): (usize, &Param)| {
        let usable = !param.name.is_empty() && params[..index].iter().all(|earlier| earlier.name != param.name);
        usable.then(|| param.name.clone())
    };
    params.iter().enumerate().map(own_name).collect()
}

/// Parsers call this as they go, since structs that contain each other expand without end.
pub fn check_limits(depth: usize, name_len: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        return Err(invalid("a type contains itself or nests more than 32 deep: leave this item out of the ABI"));
    }
    if name_len > MAX_NAME {
        return Err(invalid("a signature is longer than 16 KiB: leave this item out of the ABI"));
    }
    Ok(())
}

fn positive(digits: &str) -> Option<usize> {
    digits.starts_with(|c| matches!(c, '1'..='9')).then(|| digits.parse().ok())?
}
