//! The tab's end of the port protocol.

use super::{App, Rows, rows_of};
use serde_json::{Value, json};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use tabfold::host::Host;
use tabfold::runtime::Simulated;

/// A failure is the error: `{ code, message, retryable }`.
pub type Answer = Result<Value, Value>;

/// One port to the worker. Dropping it closes the tab.
pub struct Tab {
    runtime: Rc<Simulated>,
    host: Rc<Host>,
    session: u32,
    sent: Cell<u32>,
    inbox: Rc<RefCell<Inbox>>,
}

#[derive(Default)]
struct Inbox {
    answers: HashMap<u32, Answer>,
    items: HashMap<u32, Vec<Value>>,
    /// Each message, with the number of its frame.
    log: Vec<(u64, Value)>,
    frames: u64,
    closed: Option<Value>,
}

impl Tab {
    pub(super) fn new(runtime: Rc<Simulated>, host: Rc<Host>) -> Self {
        let inbox = Rc::new(RefCell::new(Inbox::default()));
        let own = inbox.clone();
        let session = host.open(Box::new(move |frame| {
            let inbox = &mut *own.borrow_mut();
            inbox.frames += 1;
            for message in serde_json::from_str::<Vec<Value>>(frame).unwrap() {
                let id = message["id"].as_u64().unwrap_or(0) as u32;
                match message["type"].as_str().unwrap() {
                    "reply" => drop(inbox.answers.insert(id, Ok(message["value"].clone()))),
                    "failed" => drop(inbox.answers.insert(id, Err(message["error"].clone()))),
                    "item" => inbox.items.entry(id).or_default().push(message["value"].clone()),
                    "closed" => inbox.closed = Some(message["error"].clone()),
                    _ => {}
                }
                inbox.log.push((inbox.frames, message));
            }
        }));
        Self { runtime, host, session, sent: Cell::new(0), inbox }
    }

    /// Gives the request's id.
    pub fn send(&self, mut request: Value) -> u32 {
        self.sent.update(|sent| sent + 1);
        request["id"] = self.sent.get().into();
        self.send_text(&text_of(request));
        self.sent.get()
    }

    pub fn send_text(&self, text: &str) {
        self.host.receive(self.session, text.into());
    }

    /// The answer so far. For a subscription, an `Err` is its failure.
    pub fn answer(&self, id: u32) -> Option<Answer> {
        let inbox = self.inbox.borrow();
        inbox.answers.get(&id).cloned().or_else(|| inbox.closed.clone().map(Err))
    }

    /// Runs the world until the answer comes.
    #[track_caller]
    pub fn wait(&self, id: u32) -> Answer {
        self.runtime.run_until(600_000.0, || self.answer(id).is_some());
        self.answer(id)
            .unwrap_or_else(|| panic!("no answer to request {id} within ten virtual minutes: {}", self.status()))
    }

    #[track_caller]
    pub fn call(&self, request: Value) -> Answer {
        self.wait(self.send(request))
    }

    /// For a request with no arguments.
    #[track_caller]
    pub fn op(&self, op: &str) -> Value {
        self.call(json!({ "op": op })).unwrap()
    }

    pub fn subscribe(&self, topic: Value) -> u32 {
        self.send(json!({ "op": "subscribe", "topic": topic }))
    }

    /// The items that have come since the last call. Their credit goes back.
    pub fn take(&self, subscription: u32) -> Vec<Value> {
        let items = self.inbox.borrow_mut().items.remove(&subscription).unwrap_or_default();
        if !items.is_empty() {
            self.send(json!({ "op": "credit", "subscription": subscription, "items": items.len() }));
        }
        items
    }

    /// Takes items until a second passes with none.
    pub fn drain(&self, subscription: u32) -> Vec<Value> {
        let mut all = Vec::new();
        while self.runtime.run_until(1_000.0, || self.inbox.borrow().items.contains_key(&subscription)) {
            all.extend(self.take(subscription));
        }
        all
    }

    /// Every message so far, with the number of the frame that it came in.
    pub fn log(&self) -> Vec<(u64, Value)> {
        self.inbox.borrow().log.clone()
    }

    /// Why the worker ended the session.
    pub fn closed(&self) -> Option<Value> {
        self.inbox.borrow().closed.clone()
    }

    /// The value that a subscription to it is given at once.
    pub fn latest(&self, topic: Value) -> Value {
        let subscription = self.subscribe(topic);
        let value = self.inbox.borrow_mut().items.remove(&subscription).and_then(|mut items| items.pop());
        self.send(json!({ "op": "cancel", "subscription": subscription }));
        value.unwrap_or_default()
    }

    pub fn status(&self) -> Value {
        self.latest(json!({ "kind": "status" }))
    }

    #[track_caller]
    pub fn synced(&self) -> Answer {
        self.call(json!({ "op": "synced" }))
    }

    /// Sends `account.list(query)`.
    pub fn ask_list(&self, query: Value) -> u32 {
        self.send(json!({ "op": "read", "read": { "entity": "account", "kind": "list", "query": query } }))
    }

    #[track_caller]
    pub fn list(&self, query: Value) -> Answer {
        self.wait(self.ask_list(query))
    }

    #[track_caller]
    pub fn rows(&self) -> Rows {
        rows_of(&self.list(json!({})).unwrap()["rows"])
    }

    /// The id that the slot names, or null.
    pub fn slot(&self, name: &str) -> Value {
        self.op("slots")[name].clone()
    }

    /// Its entry in the list of generations.
    #[track_caller]
    pub fn generation(&self, id: &Value) -> Value {
        self.op("generations").as_array().unwrap().iter().find(|info| info["id"] == *id).unwrap().clone()
    }

    #[track_caller]
    pub fn add(&self, app: &App) -> Answer {
        self.call(json!({ "op": "addGeneration", "processor": app.processor(), "own": false }))
    }

    #[track_caller]
    pub fn promote(&self, generation: &Value) -> Answer {
        self.call(json!({ "op": "promote", "generation": generation }))
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.host.close(self.session);
        }
    }
}

/// A member named `bulk` follows the rest, as it is.
pub fn text_of(mut request: Value) -> String {
    let bulk = request.as_object_mut().and_then(|members| members.remove("bulk"));
    format!("{request}\n{}", bulk.as_ref().and_then(Value::as_str).unwrap_or_default())
}
