//! JSON-RPC over a WebSocket, which also announces new blocks.
//!
//! It connects only when there is something to send. So the waits after an endpoint's errors also pace its reconnects.

use super::error::unreachable;
use crate::rpc::parse::reply_id;
use crate::rpc::{MAX_RESPONSE_BYTES, Response, Transport, TransportError};
use crate::runtime::{Pending, Signal};
use futures::channel::oneshot;
use gloo_timers::callback::Timeout;
use js_sys::{Date, Uint8Array};
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use wasm_bindgen::prelude::*;
use web_sys::{BinaryType, MessageEvent, WebSocket};

/// Its id is free, since the core numbers its requests from 1.
const SUBSCRIBE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"eth_subscribe","params":["newHeads"]}"#;
/// A connection that has been silent for this long, while a request was given up on, is dead without having closed.
const DEAD_MS: f64 = 9000.0;
/// The wait between losing a connection and having the core ask for the head, which opens the next.
const RECONNECT_MS: u32 = 250;

/// A request that waits for its answer.
struct Waiter {
    id: Option<u64>,
    answer: oneshot::Sender<Result<Response, TransportError>>,
}

impl Waiter {
    fn has_given_up(&self) -> bool {
        self.answer.is_canceled()
    }

    fn give(self, answer: Result<Response, TransportError>) {
        let _has_given_up = self.answer.send(answer);
    }
}

/// A WebSocket endpoint.
pub struct Socket {
    url: String,
    new_head: Signal,
    connections_lost: Cell<u64>,
    connection: RefCell<Option<SocketConnection>>,
    reconnect: Cell<Option<Timeout>>,
    /// Shared by all connections, so that none frees the closure that is running.
    listener: Closure<dyn Fn(MessageEvent)>,
}

struct SocketConnection {
    socket: WebSocket,
    /// Requests that were made before the socket opened.
    unsent: Vec<String>,
    waiting: Vec<Waiter>,
    /// When the first request since the last message was made.
    silent_since: Option<f64>,
    was_open: bool,
}

impl Socket {
    pub fn new(url: &str, new_head: Signal) -> Rc<Self> {
        Rc::new_cyclic(|this: &Weak<Self>| {
            let this = this.clone();
            let listener = Closure::new(move |event| {
                if let Some(this) = this.upgrade() {
                    this.on_event(&event);
                }
            });
            let (connections_lost, connection, reconnect) = Default::default();
            Self { url: url.into(), new_head, connections_lost, connection, reconnect, listener }
        })
    }

    fn enqueue(&self, request: String, waiter: Waiter) -> Result<(), JsValue> {
        let is_dead = |connection: &SocketConnection| {
            connection.silent_since.is_some_and(|since| Date::now() - since > DEAD_MS)
                && connection.waiting.iter().any(Waiter::has_given_up)
        };
        if self.connection.borrow().as_ref().is_some_and(is_dead) {
            self.drop_connection();
        }
        let connection = match &mut *self.connection.borrow_mut() {
            Some(connection) => return connection.send(request, waiter),
            None => SocketConnection::open(&self.url, self.listener.as_ref().unchecked_ref())?,
        };
        self.connection.borrow_mut().insert(connection).send(request, waiter)
    }

    fn on_event(&self, event: &MessageEvent) {
        let mut slot = self.connection.borrow_mut();
        let Some(connection) = &mut *slot else { return };
        let may_have_new_head = match event.type_().as_str() {
            "message" => connection.receive(event.data()),
            "open" => {
                connection.was_open = true;
                for request in connection.unsent.drain(..) {
                    let _reported_by_close = connection.socket.send_with_str(&request);
                }
                // Blocks may have been announced while there was no connection.
                self.connections_lost.get() > 0
            }
            _ => {
                drop(slot);
                return self.drop_connection();
            }
        };
        if may_have_new_head {
            self.new_head.raise();
        }
    }

    /// Fails the requests in flight. If the connection had worked, it has the core ask for the head, which reconnects.
    fn drop_connection(&self) {
        self.connections_lost.set(self.connections_lost.get() + 1);
        if self.connection.take().is_some_and(|connection| connection.was_open) {
            let new_head = self.new_head.clone();
            self.reconnect.set(Some(Timeout::new(RECONNECT_MS, move || new_head.raise())));
        }
    }
}

impl Transport for Socket {
    fn send(&self, request: String) -> Pending<Result<Response, TransportError>> {
        let (answer, answered) = oneshot::channel();
        let id = reply_id(request.as_bytes());
        let sent = self.enqueue(request, Waiter { id, answer }).map_err(unreachable);
        Box::pin(async move {
            sent?;
            answered.await.unwrap_or_else(|_| Err(TransportError::Unreachable("the WebSocket closed".into())))
        })
    }

    fn connection(&self) -> u64 {
        self.connections_lost.get()
    }
}

impl SocketConnection {
    fn open(url: &str, listener: &js_sys::Function) -> Result<Self, JsValue> {
        let socket = WebSocket::new(url)?;
        socket.set_binary_type(BinaryType::Arraybuffer);
        listen(&socket, Some(listener));
        Ok(Self { socket, unsent: vec![SUBSCRIBE.into()], waiting: Vec::new(), silent_since: None, was_open: false })
    }

    fn send(&mut self, request: String, waiter: Waiter) -> Result<(), JsValue> {
        self.silent_since.get_or_insert_with(Date::now);
        self.waiting.push(waiter);
        if self.was_open {
            return self.socket.send_with_str(&request);
        }
        self.unsent.push(request);
        Ok(())
    }

    /// Gives a message to the request that it answers. True if it announces a block instead.
    fn receive(&mut self, data: JsValue) -> bool {
        self.silent_since = None;
        self.waiting.retain(|waiter| !waiter.has_given_up());
        let length = match data.dyn_ref::<js_sys::JsString>() {
            Some(text) => text.length(),
            None => Uint8Array::new(&data).length(),
        };
        // Finding its id would mean copying it. So all the requests in flight fail, and each then asks for less.
        if length as usize > MAX_RESPONSE_BYTES {
            self.waiting.drain(..).for_each(|waiter| waiter.give(Err(TransportError::TooLarge)));
            return false;
        }
        let message = data.as_string().map_or_else(|| Uint8Array::new(&data).to_vec(), String::into_bytes);
        match reply_id(&message) {
            None if is_announcement(&message) => return true,
            // A refusal with no id, or something that is not JSON-RPC, is the answer to every request in flight.
            None => self.waiting.drain(..).for_each(|waiter| waiter.give(Ok(Response::ok(&*message)))),
            id => {
                if let Some(at) = self.waiting.iter().position(|waiter| waiter.id == id) {
                    self.waiting.remove(at).give(Ok(Response::ok(message)));
                }
            }
        }
        false
    }
}

impl Drop for SocketConnection {
    fn drop(&mut self) {
        listen(&self.socket, None);
        let _already_closed = self.socket.close();
    }
}

/// Whether a message with no id comes from the subscription to new heads.
fn is_announcement(message: &[u8]) -> bool {
    let method = b"\"eth_subscription\"";
    message.windows(method.len()).any(|window| window == method)
}

fn listen(socket: &WebSocket, listener: Option<&js_sys::Function>) {
    socket.set_onopen(listener);
    socket.set_onmessage(listener);
    socket.set_onerror(listener);
    socket.set_onclose(listener);
}
