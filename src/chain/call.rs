//! The result of a contract call.

use serde::{Deserialize, Serialize};

/// What a contract did with an `eth_call`. A failure of the node is an error, and never an outcome.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CallOutcome {
    Returned(Vec<u8>),
    /// Any failure inside the EVM. Only a `REVERT` leaves data.
    Reverted(Vec<u8>),
}
