//! `eth_call`, as one backend answers it.

#[path = "init_code.rs"]
mod init_code;

use super::methods::{Backend, error, parse};
use serde_json::{Value, json};
use tabfold::chain::{CallOutcome, Header};

/// How an endpoint runs calls. The default is geth's way.
#[derive(Clone, Debug, Default)]
pub struct Evm {
    /// It refuses a call with no `to`, as zkSync does.
    pub needs_to: bool,
    /// `NUMBER` is that of another chain, as on Arbitrum.
    pub foreign_numbers: bool,
    /// It takes any hash for `latest`, and minds only numbers.
    pub ignores_hashes: bool,
    /// What it makes of a block that it lacks.
    pub unknown_block: UnknownBlock,
    /// It answers for blocks below this from its latest state.
    pub latest_below: u64,
    /// It gives a call no more gas than this.
    pub gas_cap: Option<u64>,
    /// It refuses a call that names more gas than its cap.
    pub refuses_gas: bool,
    /// What a contract uses. With less it runs out.
    pub gas_needed: u64,
    /// Its error for any failure inside the EVM.
    pub failure: Option<Value>,
}

/// How an endpoint answers a call at a block that it lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum UnknownBlock {
    #[default]
    Refused,
    Latest,
    /// `0x`.
    Empty,
}

impl Backend<'_> {
    pub fn call(&self, params: &Value) -> Result<Value, Value> {
        let evm = &self.profile.evm;
        let Some(header) = self.block_of_call(&params[1])? else { return Ok("0x".into()) };
        let named_gas = params[0]["gas"].as_str().map(|gas| u64::from_str_radix(&gas[2..], 16).unwrap());
        let cap = evm.gas_cap.unwrap_or(50_000_000);
        if evm.refuses_gas && named_gas > Some(cap) {
            return error(-32000, "gas limit is too high");
        }
        let gas = named_gas.unwrap_or(cap).min(cap);
        let data = const_hex::decode(params[0]["data"].as_str().unwrap()).unwrap();
        let contract = self.world.contract.borrow().clone();
        let run = |to, data: &[u8], gas| (gas >= evm.gas_needed).then(|| contract(to, data, &header));

        if params[0]["to"].is_null() {
            if evm.needs_to {
                return error(-32602, "missing field `to`");
            }
            let number = if evm.foreign_numbers { 19_000_000 + header.number / 48 } else { header.number };
            let machine = init_code::Machine { number, timestamp: header.timestamp, gas, call: &run };
            return Ok(const_hex::encode_prefixed(machine.run(&data)).into());
        }
        match (run(parse(&params[0]["to"]), &data, gas), &evm.failure) {
            (Some(CallOutcome::Returned(data)), _) => Ok(const_hex::encode_prefixed(data).into()),
            (_, Some(failure)) => Err(failure.clone()),
            (Some(CallOutcome::Reverted(data)), None) => {
                Err(json!({ "code": 3, "message": "the call reverted", "data": const_hex::encode_prefixed(data) }))
            }
            (None, None) => error(-32000, "out of gas"),
        }
    }

    /// The block whose state it uses. `None` where it answers `0x` and runs nothing.
    fn block_of_call(&self, block: &Value) -> Result<Option<Header>, Value> {
        let evm = &self.profile.evm;
        let bare_hash = Some(block).filter(|block| block.as_str().is_some_and(|text| text.len() == 66));
        let header = match block.get("blockHash").or(bare_hash) {
            Some(_) if !self.profile.calls_by_hash => return error(-32602, "the second parameter must be a number"),
            Some(_) if evm.ignores_hashes => self.header(self.head),
            Some(hash) => self.chain.header_by_hash(parse(hash)).filter(|header| header.number <= self.head),
            None => self.header(self.number(block)?),
        };
        match (header, evm.unknown_block) {
            (Some(header), _) if header.number < self.profile.state_from => error(-32000, "that state was pruned"),
            (Some(header), _) if header.number >= evm.latest_below => Ok(Some(header)),
            (Some(_), _) | (None, UnknownBlock::Latest) => Ok(self.header(self.head)),
            (None, UnknownBlock::Refused) => error(-32000, "unknown block"),
            (None, UnknownBlock::Empty) => Ok(None),
        }
    }
}
