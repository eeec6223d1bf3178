//! What the platform provides: a way to send text and get bytes back.

use crate::runtime::{Pending, Signal};
use futures::future::LocalBoxFuture;
use std::rc::Rc;

/// A larger response is abandoned, and its logs are asked for in parts.
pub const MAX_RESPONSE_BYTES: usize = 32 << 20;

/// What an endpoint sends back for one payload.
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// From the `Retry-After` header.
    pub retry_after_ms: Option<f64>,
    pub body: Vec<u8>,
    /// What follows `body`, where the response is still arriving.
    pub rest: Option<Box<dyn Chunks>>,
}

impl Response {
    /// A whole response from a transport that has no status: a wallet or a socket.
    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, retry_after_ms: None, body: body.into(), rest: None }
    }
}

/// The part of a response's body that has yet to arrive.
pub trait Chunks {
    /// Appends the next bytes to `buffer`. Gives false at the end of the body.
    fn read<'a>(&'a mut self, buffer: &'a mut Vec<u8>) -> LocalBoxFuture<'a, Result<bool, TransportError>>;
}

/// Why no response came.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TransportError {
    /// With what the platform reported.
    Unreachable(String),
    /// The response is over [`MAX_RESPONSE_BYTES`].
    TooLarge,
}

/// The way to one endpoint: HTTP, a WebSocket or a wallet.
pub trait Transport {
    /// Dropping the result cancels the payload.
    fn send(&self, payload: String) -> Pending<Result<Response, TransportError>>;

    /// A number that changes when a connection is lost, since the next one may reach another node.
    fn connection(&self) -> u64 {
        0
    }
}

/// Opens transports, and downloads files.
pub trait Network {
    /// `url` is http(s) or ws(s). A socket raises `new_head` when it hears of a block, and when it has reconnected.
    fn connect(&self, url: &str, headers: &[(String, String)], new_head: Signal) -> Rc<dyn Transport>;

    /// A plain GET of at most `max_bytes`, which starts at once. `sha256` is the hash that they must have, in hex.
    /// A failure gives its cause and cure, in words that follow the file's name.
    fn download(&self, url: &str, sha256: Option<&str>, max_bytes: usize) -> Pending<Result<Vec<u8>, String>>;
}
