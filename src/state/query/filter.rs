//! A parsed `where`, tested on cells.

use crate::state::cell;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    /// None of its terms is itself `All`.
    All(Vec<Filter>),
    Any(Vec<Filter>),
    Field(usize, Test),
}

/// An empty cell is the value of a field that was never set.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// Sorted, each once.
    OneOf(Vec<Vec<u8>>),
    NoneOf(Vec<Vec<u8>>),
    Above(Cut),
    Below(Cut),
}

/// The place just before all cells that start with `cell`, or just `past` them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cut {
    pub cell: Vec<u8>,
    pub past: bool,
}

impl Cut {
    fn is_below(&self, cell: &[u8]) -> bool {
        let rank = cell::compare(cell, &self.cell);
        if self.past { rank.is_gt() } else { rank.is_ge() }
    }
}

impl Test {
    /// Every value of an optional field but absence.
    pub fn present() -> Self {
        Self::Above(Cut { cell: vec![cell::NONE], past: true })
    }

    pub fn accepts(&self, cell: &[u8]) -> bool {
        let among = |cells: &[Vec<u8>]| match cells {
            [only] => only.len() == cell.len() && cell::compare(only, cell).is_eq(),
            _ => cells.binary_search_by(|other| cell::compare(other, cell).then(other.len().cmp(&cell.len()))).is_ok(),
        };
        match self {
            Self::OneOf(cells) => among(cells),
            Self::NoneOf(cells) => !among(cells),
            Self::Above(cut) => !cell.is_empty() && cut.is_below(cell),
            Self::Below(cut) => !cell.is_empty() && !cut.is_below(cell),
        }
    }
}

impl Filter {
    pub fn matches<'a>(&self, cell: &dyn Fn(usize) -> &'a [u8]) -> bool {
        match self {
            Self::All(terms) => terms.iter().all(|term| term.matches(cell)),
            Self::Any(branches) => branches.iter().any(|branch| branch.matches(cell)),
            Self::Field(field, test) => test.accepts(cell(*field)),
        }
    }

    /// How many values it names.
    pub fn size(&self) -> usize {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().map(Self::size).sum(),
            Self::Field(_, Test::OneOf(cells) | Test::NoneOf(cells)) => cells.len(),
            Self::Field(..) => 1,
        }
    }

    /// The most values of one row that it tests.
    pub fn most_tests(&self) -> usize {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().map(Self::most_tests).sum(),
            Self::Field(..) => 1,
        }
    }

    /// The parts that must all hold.
    pub fn terms(&self) -> &[Filter] {
        match self {
            Self::All(terms) => terms,
            other => std::slice::from_ref(other),
        }
    }

    /// In every match the field has one of these cells. Sorted, each once.
    pub fn required(&self, field: usize) -> Option<Vec<Vec<u8>>> {
        match self {
            Self::Field(tested, Test::OneOf(cells)) if *tested == field => Some(cells.clone()),
            Self::Field(..) => None,
            Self::All(terms) => terms.iter().filter_map(|term| term.required(field)).min_by_key(Vec::len),
            Self::Any(branches) => {
                let mut cells = Vec::new();
                for branch in branches {
                    cells.extend(branch.required(field)?);
                }
                Some(distinct(cells))
            }
        }
    }

    pub fn tests(&self, field: usize) -> bool {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().any(|part| part.tests(field)),
            Self::Field(tested, _) => *tested == field,
        }
    }
}

pub fn distinct(mut cells: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    cells.sort_unstable();
    cells.dedup();
    cells
}
