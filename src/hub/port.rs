//! Sends messages to one session's tab.

use crate::error::{Code, Error, Result};
use crate::protocol::{CREDIT_WINDOW, Message};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// Collects messages into a frame, which the tab handles in one task.
pub struct Port {
    post: Box<dyn Fn(&str)>,
    frame: RefCell<Vec<u8>>,
}

/// The tab's end of one subscription. A port has no backpressure, so each item costs one credit, and the tab returns
/// credit as it takes items.
pub struct Subscriber {
    port: Rc<Port>,
    id: u32,
    credit: Cell<u32>,
    /// The error that the tab was told of, if no item has followed it.
    suspended_by: Cell<Option<Code>>,
}

impl Port {
    pub fn new(post: Box<dyn Fn(&str)>) -> Rc<Self> {
        Rc::new(Self { post, frame: RefCell::default() })
    }

    /// Adds a message to the frame. Nothing is sent until [`Port::flush`].
    pub fn push(&self, message: &Message) {
        let frame = &mut *self.frame.borrow_mut();
        frame.push(if frame.is_empty() { b'[' } else { b',' });
        message.write(frame);
    }

    /// Sends the frame, with the reply to request `id` at its end.
    pub fn reply(&self, id: u32, result: Result<String>) {
        match &result {
            Ok(value) => self.push(&Message::Reply { id, value }),
            Err(error) => self.push(&Message::Failed { id, error }),
        }
        self.flush();
    }

    pub fn flush(&self) {
        let mut frame = self.frame.take();
        if !frame.is_empty() {
            frame.push(b']');
            (self.post)(str::from_utf8(&frame).expect("only JSON is written"));
        }
    }
}

impl Subscriber {
    pub fn new(port: Rc<Port>, id: u32) -> Rc<Self> {
        Rc::new(Self { port, id, credit: Cell::new(CREDIT_WINDOW), suspended_by: Cell::new(None) })
    }

    /// The id of the request that opened the subscription.
    pub fn id(&self) -> u32 {
        self.id
    }

    pub fn has_credit(&self) -> bool {
        self.credit.get() > 0
    }

    pub fn add_credit(&self, items: u32) {
        self.credit.update(|credit| credit.saturating_add(items).min(CREDIT_WINDOW));
    }

    /// Tells the tab that the subscription is in force. `value` is the JSON of the reply.
    pub fn confirm(&self, value: &str) {
        self.port.push(&Message::Reply { id: self.id, value });
    }

    pub fn send(&self, item: &str) {
        self.credit.update(|credit| credit.saturating_sub(1));
        self.suspended_by.set(None);
        self.port.push(&Message::Item { id: self.id, value: item });
    }

    /// Tells the tab that a live query has no result for now. An error with the same code as the last is not repeated.
    pub fn suspend(&self, error: &Error) {
        if self.suspended_by.get() != Some(error.code) {
            self.suspended_by.set(Some(error.code));
            self.port.push(&Message::Suspended { id: self.id, error });
        }
    }

    /// A suspended tab is owed the next result even if it is the same as the last.
    pub fn is_suspended(&self) -> bool {
        self.suspended_by.get().is_some()
    }

    /// Tells the tab that the subscription has ended.
    pub fn fail(&self, error: &Error) {
        self.port.push(&Message::Failed { id: self.id, error });
    }

    pub fn flush(&self) {
        self.port.flush();
    }
}
