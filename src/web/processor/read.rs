//! A handler's `read`: one contract call, encoded and decoded here.

use super::access::{Refusal, Shared};
use super::bindings::Run;
use crate::abi::{Function, Overloads, revert_reason};
use crate::chain::{Address, Block};
use crate::error::{Code, Result};
use crate::fold::Calls;
use crate::rpc::CallOutcome;
use crate::runtime::Pending;
use crate::value::{address_of, describe, is_undefined};
use serde_json::Value;
use std::rc::Rc;

const OPTIONS: [&str; 3] = ["address", "functionName", "args"];

/// An ABI that a handler passed, and the functions found in it so far.
pub struct Abi {
    value: Value,
    found: Vec<(String, Overloads)>,
}

impl Abi {
    pub fn new(value: Value) -> Self {
        Self { value, found: Vec::new() }
    }

    fn overloads(&mut self, name: &str) -> Result<&Overloads> {
        let place = self.found.iter().position(|known| known.0 == name).unwrap_or(self.found.len());
        if place == self.found.len() {
            self.found.push((name.into(), Overloads::find(&self.value, name)?));
        }
        Ok(&self.found[place].1)
    }
}

pub struct Read {
    id: u32,
    to: Address,
    function: Rc<Function>,
    data: Vec<u8>,
}

impl Read {
    /// `call` is what the handler passed, less `abi`.
    pub fn parse(id: u32, abi: &mut Abi, call: &Value) -> Result<Self> {
        let option = |name| call.get(name).filter(|value| !is_undefined(value));
        let wrong = |name, wanted| {
            let given = option(name).map_or("undefined".into(), describe);
            Code::InvalidOptions.error(format!("`{name}` must be {wanted}, not {given}"))
        };
        let mut names = call.as_object().into_iter().flat_map(|members| members.keys());
        if let Some(name) = names.find(|name| !OPTIONS.contains(&name.as_str())) {
            let message = format!("there is no option `{name}`: a read takes address, abi, functionName and args");
            return Err(Code::InvalidOptions.error(message));
        }
        let to = option("address").and_then(address_of).ok_or_else(|| wrong("address", "0x and 40 hex digits"))?;
        let name = option("functionName").and_then(Value::as_str).ok_or_else(|| wrong("functionName", "a string"))?;
        let args = match option("args") {
            Some(args) => args.as_array().ok_or_else(|| wrong("args", "an array"))?.as_slice(),
            None => &[],
        };
        let (function, data) = abi.overloads(name)?.choose(args)?;
        Ok(Self { id, to, function, data })
    }

    pub fn send(mut self, calls: &dyn Calls, block: &Block) -> Pending<Answer> {
        let call = calls.call(self.to, std::mem::take(&mut self.data), block.number, block.hash);
        Box::pin(async move { Answer { outcome: call.await, read: self } })
    }
}

pub struct Answer {
    read: Read,
    outcome: CallOutcome,
}

impl Answer {
    pub fn give(self, run: &Run, shared: &Shared) {
        let Read { id, to, function, .. } = self.read;
        let cause = match self.outcome {
            CallOutcome::Reverted(data) => format!("{} reverted: {}", function.signature(), revert_reason(&data)),
            CallOutcome::Returned(data) => {
                // A result that fails writes nothing, so its tape adds nothing to the dictionary and can go unread.
                let mut decoded = Ok(());
                let tape = shared.answer(&mut |sink| decoded = function.emit_result(&data, sink));
                match decoded {
                    Ok(()) => return run.answer(id, tape),
                    Err(error) => error.message,
                }
            }
        };
        run.refuse(id, &Refusal::from(Code::ReadReverted.error(cause).at(&const_hex::encode_prefixed(to))).0);
    }
}
