//! What a fold needs from whatever runs the app's code.

use super::Definition;
use crate::chain::{Address, B256, Block, CallOutcome};
use crate::error::{Code, Error, Result};
use crate::runtime::{Pending, Runtime, Signal};
use crate::state::{State, Writes};
use serde_json::Value;
use std::cell::RefCell;
use std::rc::Rc;

/// A processor's bytes.
pub struct Module {
    /// The keccak256 of `code`.
    pub hash: B256,
    pub code: String,
    /// Where it came from, for browsers whose policy forbids running it from anywhere else.
    pub url: String,
}

impl Module {
    pub fn new(code: String, url: String) -> Self {
        Self { hash: alloy_primitives::keccak256(&code), code, url }
    }
}

pub trait Loader {
    fn load(&self, module: &Module, params: Option<&Value>) -> Pending<Result<Rc<dyn Program>>>;
}

/// A module that has been run, with its params.
pub trait Program {
    /// The processor as tagged JSON, with the list of its keys in the place of `on`.
    fn definition(&self) -> &Value;
    fn handlers(&self, definition: Rc<Definition>) -> Box<dyn Handlers>;
}

/// A run sees what earlier runs wrote. All of that is applied in time, or else `forget` is called; also after a run was dropped.
pub trait Handlers {
    /// Never changes `job.state`. It fails a handler that waits for long on anything but a call.
    fn run(&self, job: Job) -> Pending<Outcome>;
    /// Takes in a bounded part of what runs over history have held back. With the last part it gives the whole.
    fn release(&self) -> Result<Option<Writes>>;
    /// The state is no longer what earlier runs left.
    fn forget(&self);
    /// Whether `take_stray` has something to give.
    fn has_stray(&self) -> bool;
    /// Of those since the last call, the one of the earliest block.
    fn take_stray(&self) -> Option<Stray>;
}

pub struct Job {
    pub blocks: Rc<Vec<Block>>,
    /// In chain order; only those that have a handler.
    pub deliveries: Vec<Delivery>,
    /// Its blocks need no undo, so their writes are held back until `release`.
    pub is_history: bool,
    pub state: Rc<RefCell<State>>,
    pub calls: Rc<dyn Calls>,
    /// A long run pauses on it between two handlers.
    pub runtime: Rc<dyn Runtime>,
    /// To be raised when a [`Stray`] is found, which may be long after the run.
    pub wake: Signal,
}

#[derive(Clone, Copy)]
pub struct Delivery {
    /// An index into the job's blocks.
    pub block: usize,
    /// An index into that block's logs.
    pub log: usize,
    /// `None` for a log that does not decode.
    pub route: Option<usize>,
}

pub trait Calls {
    /// `eth_call` at the end of a block. It waits rather than fail.
    fn call(&self, to: Address, data: Vec<u8>, block: u64, hash: B256) -> Pending<CallOutcome>;
}

#[derive(Default)]
pub struct Outcome {
    /// How many deliveries were done: whole blocks, and at least one unless there is a failure.
    pub delivered: usize,
    /// One entry for each block, ascending. None for history.
    pub writes: Vec<(u64, Writes)>,
    /// About how many rows are held back, those of earlier runs included.
    pub held: usize,
    /// About how much memory they take.
    pub held_bytes: usize,
    /// With one, nothing was delivered or written.
    pub failure: Option<Failure>,
}

pub struct Failure {
    pub delivery: usize,
    pub message: String,
}

/// A handler has finished, and something that it left behind has tried to use `db` or `read`.
pub struct Stray {
    /// The first block whose writes may be incomplete.
    pub block: u64,
    /// `None` if the handler is not known. Folding again from `block` finds it.
    pub failure: Option<Error>,
}

/// One call of a handler, as an error names it.
pub struct HandlerCall<'a> {
    /// Its key in `on`, or `None` for the handler of undecodable logs.
    pub key: Option<&'a str>,
    pub block: u64,
    pub transaction: &'a str,
    pub log_index: u64,
}

impl HandlerCall<'_> {
    pub fn failed(&self, cause: &str) -> Error {
        let Self { key, block, transaction, log_index } = self;
        Code::HandlerFailed.error(format!(
            "The handler of {} failed at block {block}, transaction {transaction}, log {log_index}: {cause}\n\
             State stays at the block before. Deploy a corrected processor to go on.",
            key.unwrap_or("undecodable"),
        ))
    }
}
