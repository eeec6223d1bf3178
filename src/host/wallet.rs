//! Sends JSON-RPC requests to a tab's EIP-1193 providers. A worker cannot hold one, so each request goes over the port.

use crate::hub::Port;
use crate::protocol::Message;
use crate::rpc::{Response, Transport, TransportError};
use crate::runtime::Pending;
use futures::channel::oneshot;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// The requests that one tab's wallets have yet to answer.
pub struct Wallets {
    port: Rc<Port>,
    pending: RefCell<Vec<WalletRequest>>,
    next_number: Cell<u32>,
}

struct WalletRequest {
    number: u32,
    response: oneshot::Sender<Vec<u8>>,
}

/// One of the tab's wallets, by the number that the tab has given it.
struct WalletTransport {
    wallets: Rc<Wallets>,
    wallet: u32,
}

impl Wallets {
    pub fn new(port: Rc<Port>) -> Rc<Self> {
        Rc::new(Self { port, pending: RefCell::default(), next_number: Cell::new(0) })
    }

    pub fn transport(self: &Rc<Self>, wallet: u32) -> Rc<dyn Transport> {
        Rc::new(WalletTransport { wallets: self.clone(), wallet })
    }

    /// Takes the tab's response to request `number`.
    pub fn receive(&self, number: u32, response: Vec<u8>) {
        let request = self.pending.borrow_mut().extract_if(.., |request| request.number == number).next();
        if let Some(request) = request {
            let _caller_gave_up = request.response.send(response);
        }
    }

    /// Call this when the tab has gone, so that its pending requests fail now and do not have to time out.
    pub fn fail_pending(&self) {
        self.pending.take();
    }

    fn send(&self, wallet: u32, request: &str) -> oneshot::Receiver<Vec<u8>> {
        let (number, (response, receiver)) = (self.next_number.get(), oneshot::channel());
        self.next_number.set(number.wrapping_add(1));
        // A wallet may never answer, so the requests that nobody waits for any more are dropped here.
        self.pending.borrow_mut().retain(|request| !request.response.is_canceled());
        self.pending.borrow_mut().push(WalletRequest { number, response });
        self.port.push(&Message::Wallet { call: number, wallet, request });
        self.port.flush();
        receiver
    }
}

impl Transport for WalletTransport {
    fn send(&self, request: String) -> Pending<Result<Response, TransportError>> {
        let response = self.wallets.send(self.wallet, &request);
        Box::pin(async move {
            response.await.map(Response::ok).map_err(|_| TransportError::Unreachable("its tab has closed".into()))
        })
    }
}
