//! The one error type that users see. It crosses the port as JSON and is never stored.

use serde::Serialize;
use std::fmt::Display;

/// An error is boxed because it is moved through every `Result`, and the code that moves it is part of the download.
pub type Error = Box<ErrorData>;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What kind of failure an error is. Codes are stable between releases, so match on them and not on the message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "ErrorCode"))]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    // What the app passed in.
    InvalidOptions,
    InvalidProcessor,
    InvalidAbi,
    InvalidQuery,
    InvalidCursor,
    InvalidBatch,
    InvalidMessage,
    LimitExceeded,

    // The app's code.
    ModuleLoadFailed,
    HandlerFailed,
    ReadReverted,

    // Nodes and wallets.
    NoEndpoint,
    WrongChain,
    RpcUnreachable,
    RpcInvalidResponse,
    RpcRateLimited,
    RpcRefused,
    RpcUnauthorized,
    RpcUnsupported,
    HistoryPruned,
    NodeBehind,
    SeedFailed,

    // Reads and subscriptions.
    BlockUnavailable,
    SubscriptionLost,
    FinalityViolated,

    // Generations.
    NoGeneration,
    UnknownGeneration,
    GenerationFrozen,
    Superseded,
    AwaitingPromotion,
    Outdated,
    CapReached,
    NoWriter,
    ForeignStream,

    // The browser.
    StorageFull,
    StorageFailed,
    WorkerFailed,
    WriterReplaced,
    Closed,
    Destroyed,
}

impl Code {
    /// Whether the same call can succeed later with no change by the app.
    pub fn retryable(self) -> bool {
        use Code::*;
        matches!(
            self,
            NoEndpoint
                | RpcUnreachable
                | RpcInvalidResponse
                | RpcRateLimited
                | RpcRefused
                | NodeBehind
                | SeedFailed
                | SubscriptionLost
                | NoWriter
                | StorageFull
                | StorageFailed
                | WorkerFailed
                | WriterReplaced
        )
    }

    /// An error of this kind. `message` names the cause and the cure. Add the values that it names with the `with_`
    /// methods of [`ErrorData`].
    pub fn error(self, message: impl Into<String>) -> Error {
        ErrorData::new(self, message.into())
    }
}

/// A failure as plain data, as in `status.error` and from `TabfoldError.toJSON()`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[error("{message}")]
pub struct ErrorData {
    /// What kind of failure it is. Codes are stable, so match on this.
    pub code: Code,
    /// The cause and the cure, for a person to read. The wording may change between releases.
    pub message: String,
    /// Whether the same call can succeed later with no change by the app.
    pub retryable: bool,
    #[serde(flatten)]
    pub details: Details,
}

/// The values that an error's message names, so that a program need not parse the message.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(optional_fields))]
pub struct Details {
    /// The number of the block that the failure concerns. Of a range, it is the first block.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block: Option<u64>,
    /// The hash of the transaction that the failure concerns, in lower case.
    #[cfg_attr(not(target_arch = "wasm32"), ts(optional, type = "`0x${Lowercase<string>}`"))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transaction: Option<String>,
    /// The name of the entity that the failure concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entity: Option<String>,
    /// The endpoint that failed, named as in `inspect()`. The name never holds a key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    /// The limit that was passed: a count, a size in bytes, or a time in milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u64>,
    /// The underlying failure as text, such as what a handler threw or a node said. It never holds an endpoint's key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<String>,
}

impl ErrorData {
    /// This is apart from the generic `Code::error`, so that the download holds it only once.
    fn new(code: Code, message: String) -> Error {
        Box::new(Self { code, message, retryable: code.retryable(), details: Details::default() })
    }

    /// Says where in the user's input the cause lies.
    pub fn at(mut self: Box<Self>, place: &str) -> Error {
        self.message = format!("{place}: {}", self.message);
        self
    }

    /// The same message and details as another kind of failure, which is retryable if that kind is.
    pub fn with_code(mut self: Box<Self>, code: Code) -> Error {
        self.code = code;
        self.retryable = code.retryable();
        self
    }

    /// Overrides what the code says about trying again.
    pub fn with_retryable(mut self: Box<Self>, retryable: bool) -> Error {
        self.retryable = retryable;
        self
    }

    /// For a range, pass its first block.
    pub fn with_block(mut self: Box<Self>, number: u64) -> Error {
        self.details.block = Some(number);
        self
    }

    /// Takes a `B256`, or its text as lower-case hex with `0x`.
    pub fn with_transaction(mut self: Box<Self>, hash: impl Display) -> Error {
        self.details.transaction = Some(hash.to_string());
        self
    }

    pub fn with_entity(mut self: Box<Self>, name: &str) -> Error {
        self.details.entity = Some(name.into());
        self
    }

    /// Takes the endpoint's redacted name. Never pass its URL, which may hold a key.
    pub fn with_endpoint(mut self: Box<Self>, redacted_name: &str) -> Error {
        self.details.endpoint = Some(redacted_name.into());
        self
    }

    /// Takes a count, bytes or milliseconds, even where the message speaks of MiB or seconds.
    pub fn with_limit(mut self: Box<Self>, limit: u64) -> Error {
        self.details.limit = Some(limit);
        self
    }

    /// Takes the text of the underlying failure. Redact whatever came from a node first.
    pub fn with_cause(mut self: Box<Self>, cause: &str) -> Error {
        self.details.cause = Some(cause.into());
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloy_primitives::B256;
    use serde_json::{json, to_value};

    #[test]
    fn details_that_are_not_set_are_absent_in_json() {
        let error = Code::BlockUnavailable.error("Wait.");
        let mut expected = json!({ "code": "BLOCK_UNAVAILABLE", "message": "Wait.", "retryable": false });
        assert_eq!(to_value(&error).unwrap(), expected);

        expected["block"] = json!(0);
        assert_eq!(to_value(error.with_block(0)).unwrap(), expected);
    }

    #[test]
    fn details_are_kept_when_an_error_gets_a_place_and_another_code() {
        let error = Code::HandlerFailed
            .error("It failed.")
            .with_block(7)
            .with_transaction(B256::repeat_byte(0xab))
            .with_entity("balance")
            .with_endpoint("https://*.node.example")
            .with_limit(100)
            .with_cause("Busy");
        let expected = json!({
            "code": "RPC_REFUSED",
            "message": "rpc: It failed.",
            "retryable": true,
            "block": 7,
            "transaction": format!("0x{}", "ab".repeat(32)),
            "entity": "balance",
            "endpoint": "https://*.node.example",
            "limit": 100,
            "cause": "Busy",
        });
        assert_eq!(to_value(error.at("rpc").with_code(Code::RpcRefused)).unwrap(), expected);
    }
}
