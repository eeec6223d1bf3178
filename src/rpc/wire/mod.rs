//! JSON-RPC as text. Nothing here remembers anything about an endpoint.
//!
//! A *request* is one JSON-RPC call. A [`Payload`] is what is sent in one go: one request, or a JSON-RPC batch of them.
//! The [`Response`] to a payload has a *reply* for each request, and a reply becomes an [`Answer`]: a result, or a
//! [`Refusal`].

pub mod decode;
mod method;
pub mod params;
pub mod parse;
mod payload;
pub mod refusal;
mod response;
mod transport;

pub use method::Method;
pub use payload::Payload;
pub use refusal::{Answer, Cause, Refusal};
pub use response::{read_response, transport_answer};
pub use transport::{Chunks, MAX_RESPONSE_BYTES, Network, Response, Transport, TransportError};
