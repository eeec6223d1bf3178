//! `eth_call`, as one backend answers it.

use super::methods::{Backend, error, parse};
use serde_json::{Value, json};
use tabfold::rpc::CallOutcome;

/// How an endpoint runs calls.
#[derive(Clone, Debug, Default)]
pub struct Evm {}

impl Backend<'_> {
    pub fn call(&self, params: &Value) -> Result<Value, Value> {
        let header = match params[1].get("blockHash") {
            Some(_) if !self.profile.calls_by_hash => return error(-32602, "the second parameter must be a string"),
            Some(hash) => self.chain.header_by_hash(parse(hash)).filter(|header| header.number <= self.head),
            None => self.header(self.number(&params[1])?),
        };
        let Some(header) = header else { return error(-32000, "unknown block") };
        if header.number < self.profile.state_from {
            return error(-32000, "that state was pruned");
        }
        let data = const_hex::decode(params[0]["data"].as_str().unwrap()).unwrap();
        let contract = self.world.contract.borrow().clone();
        match contract(parse(&params[0]["to"]), &data, &header) {
            CallOutcome::Returned(data) => Ok(const_hex::encode_prefixed(data).into()),
            CallOutcome::Reverted(data) => {
                Err(json!({ "code": 3, "message": "the call reverted", "data": const_hex::encode_prefixed(data) }))
            }
        }
    }
}
