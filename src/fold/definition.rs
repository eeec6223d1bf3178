//! All that a processor says, apart from its code.

use crate::error::{Code, Result};
use crate::source::Contracts;
use crate::state::Schema;
use crate::value::{Integer, Options};
use serde_json::Value;
use std::rc::Rc;

pub struct Definition {
    pub chain_id: u64,
    pub contracts: Rc<Contracts>,
    pub schema: Rc<Schema>,
    /// For each route, its key in `on`.
    pub handler_of: Vec<Option<String>>,
    pub takes_undecodable: bool,
    /// How many blocks behind the head the state can be read at, where that is more than the undo window.
    pub history: u64,
}

impl Definition {
    /// `json` has the list of its keys in the place of `on`.
    pub fn parse(json: &Value) -> Result<Self> {
        let options = Options::of(Some(json), Code::InvalidProcessor)
            .only("A processor", &["chainId", "contracts", "entities", "on", "history"])?;
        let chain_id = options.count("chainId")?.ok_or_else(|| options.wrong("chainId", "the chain's id"))?;
        let contracts = options.get("contracts").ok_or_else(|| options.wrong("contracts", "an object"))?;
        let contracts = Rc::new(Contracts::parse(chain_id, contracts)?);
        let history = options.read("history", "true, false or a number of blocks", |value| match value {
            Value::Bool(all) => Some(if *all { u64::MAX } else { 0 }),
            blocks => Integer::count_of(blocks),
        })?;

        let (mut handler_of, mut takes_undecodable) = (vec![None; contracts.routes().len()], false);
        let expected = "absent here: handlers run in the worker, so pass their module or its URL as `processor`";
        for key in options.read("on", expected, Value::as_array)?.into_iter().flatten().filter_map(Value::as_str) {
            if key == "undecodable" {
                takes_undecodable = true;
                continue;
            }
            let place = format!("on['{key}']");
            let routes = contracts.find(key).map_err(|error| Code::InvalidProcessor.error(error.message).at(&place))?;
            for route in routes {
                if let Some(other) = handler_of[route].replace(key.to_string()) {
                    let message = format!("on['{other}'] handles the same event. Keep one of the two.");
                    return Err(Code::InvalidProcessor.error(message).at(&place));
                }
            }
        }
        let schema = Rc::new(Schema::parse(options.get("entities"))?);
        Ok(Self { chain_id, contracts, schema, handler_of, takes_undecodable, history: history.unwrap_or(0) })
    }

    /// The digest of its source, which names its stream.
    pub fn digest(&self) -> &str {
        self.contracts.source().digest()
    }

    pub fn has_handlers(&self) -> bool {
        self.takes_undecodable || self.handler_of.iter().any(Option::is_some)
    }
}
