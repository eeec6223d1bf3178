//! What the platform provides: a way to send text and get bytes back.

use crate::runtime::{Pending, Signal};
use futures::future::LocalBoxFuture;
use std::rc::Rc;

/// A larger answer is abandoned, and asked for in parts.
pub const MAX_RESPONSE_BYTES: usize = 32 << 20;

pub struct Response {
    pub status: u16,
    pub retry_after_ms: Option<f64>,
    pub body: Vec<u8>,
    /// What follows `body`, where the answer is still arriving.
    pub rest: Option<Box<dyn Chunks>>,
}

impl Response {
    /// A whole answer from a transport that has no status: a wallet or a socket.
    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Self { status: 200, retry_after_ms: None, body: body.into(), rest: None }
    }
}

pub trait Chunks {
    /// Appends the next bytes to `buffer`. False at the end.
    fn read<'a>(&'a mut self, buffer: &'a mut Vec<u8>) -> LocalBoxFuture<'a, Result<bool, TransportError>>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TransportError {
    Unreachable(String),
    TooLarge,
}

pub trait Transport {
    /// Dropping the result cancels the request.
    fn send(&self, request: String) -> Pending<Result<Response, TransportError>>;

    /// Changes when a connection is lost: the next one may reach another node.
    fn connection(&self) -> u64 {
        0
    }
}

pub trait Network {
    /// `url` is http(s) or ws(s). A socket raises `new_head` when it hears of a block, and when it has reconnected.
    fn connect(&self, url: &str, headers: &[(String, String)], new_head: Signal) -> Rc<dyn Transport>;

    /// A plain GET of at most `most` bytes, which starts at once. `sha256` is the hash that they must have, in hex.
    /// A failure gives its cause and cure, in words that follow the file's name.
    fn download(&self, url: &str, sha256: Option<&str>, largest_answer: usize) -> Pending<Result<Vec<u8>, String>>;
}
