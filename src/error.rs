//! The one error type that users see.

use serde::Serialize;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Stable: programs match on these.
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

    /// `message` names the cause and the cure.
    pub fn error(self, message: impl Into<String>) -> Error {
        Error { code: self, message: message.into(), retryable: self.retryable() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(rename = "ErrorData"))]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub retryable: bool,
}

impl Error {
    /// Says where in the user's input the cause lies.
    pub fn at(mut self, place: &str) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }
}
