//! An event or a function as an ABI declares it, whether in JSON or in a signature.

use super::types::Param;

/// The declaration of one event or function.
#[derive(Default)]
pub struct AbiItem {
    pub name: String,
    pub inputs: Vec<Param>,
    /// Only a function has any.
    pub outputs: Vec<Param>,
    /// Only an event can be.
    pub anonymous: bool,
}

/// Which items of an ABI to read. The others are skipped, so that a type which is unknown here does no harm in them.
#[derive(Clone, Copy)]
pub enum ItemFilter<'a> {
    Events,
    FunctionsNamed(&'a str),
}

impl ItemFilter<'_> {
    /// `kind` is an item's keyword, such as `event`.
    pub fn accepts(self, kind: &str, name: &str) -> bool {
        match self {
            Self::Events => kind == "event",
            Self::FunctionsNamed(wanted) => kind == "function" && name == wanted,
        }
    }
}
