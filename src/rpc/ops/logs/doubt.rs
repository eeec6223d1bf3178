//! What the audit finds in an answer: parts to check now, and silences to read again later.

use super::query::LogRange;
use super::summary::AnswerSummary;
use std::ops::Range;
use std::rc::Rc;

/// Blocks at the end of a range for which an answer had no logs, and no later log to vouch for that.
#[derive(Clone, Debug)]
pub struct Silence {
    pub blocks: Range<u64>,
    /// How many blocks of such silence one request would ask for again.
    pub reach: u64,
    /// It is long for the density of the logs, and has been checked for that reason.
    pub is_surprising: bool,
}

/// A part of an answer that must be checked before the answer is used.
pub struct Doubt {
    pub answer: Rc<AnswerSummary>,
    pub part: DoubtedPart,
}

/// Which part of an answer may lack logs.
#[derive(Clone, Copy)]
pub enum DoubtedPart {
    /// Up to its first log: a few nodes keep the newest logs of an answer that they cut.
    Start(LogRange),
    /// From its last log on. This may take several requests, since each may reach another backend.
    End(LogRange, Repeats),
    /// The one block that has all of its logs. To ask for that block again would be cut at the same log.
    Block(u64),
    /// All of it, since the endpoint may have pruned these blocks.
    Retention,
}

/// How many times a range is asked for again.
#[derive(Clone, Copy)]
pub enum Repeats {
    AtOnce(usize),
    /// One after the other, because requests that are made together may share a payload, and so a backend.
    InTurn(usize),
}
