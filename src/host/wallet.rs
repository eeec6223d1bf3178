//! A tab's EIP-1193 providers, lent over its port.

use crate::hub::Port;
use crate::protocol::Message;
use crate::rpc::{Response, Transport, TransportError};
use crate::runtime::Pending;
use futures::channel::oneshot;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub struct Wallets {
    port: Rc<Port>,
    calls: RefCell<Vec<(u32, oneshot::Sender<Vec<u8>>)>>,
    calls_made: Cell<u32>,
}

struct Lent {
    wallets: Rc<Wallets>,
    wallet: u32,
}

impl Wallets {
    pub fn new(port: Rc<Port>) -> Rc<Self> {
        Rc::new(Self { port, calls: RefCell::default(), calls_made: Cell::new(0) })
    }

    pub fn transport(self: &Rc<Self>, wallet: u32) -> Rc<dyn Transport> {
        Rc::new(Lent { wallets: self.clone(), wallet })
    }

    pub fn answer(&self, call: u32, response: Vec<u8>) {
        let waiting = self.calls.borrow_mut().extract_if(.., |(number, _)| *number == call).next();
        let _given_up = waiting.map(|(_, caller)| caller.send(response));
    }

    /// The tab has gone: calls under way fail now, rather than time out.
    pub fn withdraw(&self) {
        self.calls.take();
    }
}

impl Transport for Lent {
    fn send(&self, request: String) -> Pending<Result<Response, TransportError>> {
        let (wallets, (caller, answer)) = (&self.wallets, oneshot::channel());
        let call = wallets.calls_made.replace(wallets.calls_made.get().wrapping_add(1));
        wallets.calls.borrow_mut().retain(|(_, caller)| !caller.is_canceled());
        wallets.calls.borrow_mut().push((call, caller));
        wallets.port.push(&Message::Wallet { call, wallet: self.wallet, request: &request });
        wallets.port.flush();
        Box::pin(async move {
            answer.await.map(Response::ok).map_err(|_| TransportError::Unreachable("its tab has closed".into()))
        })
    }
}
