//! Time, randomness and tasks, from the JavaScript global of a worker or of Node.

use crate::runtime::{Pending, Runtime};
use futures::channel::oneshot;
use gloo_timers::future::TimeoutFuture;
use js_sys::{Date, Math, Promise};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{MessageChannel, MessagePort};

#[wasm_bindgen]
extern "C" {
    /// Timers that do not keep the process alive, as a browser's timers and ports would.
    pub type NodeTimers;
    #[wasm_bindgen(method)]
    fn sleep(this: &NodeTimers, ms: u32) -> Promise;
    #[wasm_bindgen(method)]
    fn pause(this: &NodeTimers) -> Promise;
}

pub struct WebRuntime {
    random: RefCell<fastrand::Rng>,
    waits: Waits,
}

enum Waits {
    Worker(Echo),
    Node(NodeTimers),
}

fn ended(promise: Promise) -> Pending<()> {
    let ending = JsFuture::from(promise);
    Box::pin(async move { drop(ending.await) })
}

/// A message to oneself is a new task, with none of a timer's minimum delay.
struct Echo {
    sender: MessagePort,
    receiver: MessagePort,
    paused: Rc<RefCell<VecDeque<oneshot::Sender<()>>>>,
    _on_message: Closure<dyn FnMut()>,
}

impl Echo {
    fn new() -> Self {
        let channel = MessageChannel::new().unwrap_throw();
        let paused = Rc::<RefCell<VecDeque<oneshot::Sender<()>>>>::default();
        let waiting = paused.clone();
        let on_message = Closure::<dyn FnMut()>::new(move || {
            if let Some(first) = waiting.borrow_mut().pop_front() {
                let _cancelled = first.send(());
            }
        });
        channel.port2().set_onmessage(Some(on_message.as_ref().unchecked_ref()));
        Self { sender: channel.port1(), receiver: channel.port2(), paused, _on_message: on_message }
    }
}

impl Drop for Echo {
    fn drop(&mut self) {
        self.receiver.set_onmessage(None);
    }
}

impl WebRuntime {
    pub fn new(node: Option<NodeTimers>) -> Self {
        let half = || (Math::random() * f64::from(u32::MAX)) as u64;
        let waits = node.map_or_else(|| Waits::Worker(Echo::new()), Waits::Node);
        Self { random: fastrand::Rng::with_seed(half() << 32 | half()).into(), waits }
    }
}

impl Runtime for WebRuntime {
    /// Not `performance.now()`, which stands still on some systems while they sleep.
    fn now(&self) -> f64 {
        Date::now()
    }

    fn sleep(&self, ms: f64) -> Pending<()> {
        // A longer delay would overflow the timer, which then fires at once.
        let ms = (ms.ceil() as u32).min(i32::MAX as u32);
        match &self.waits {
            Waits::Worker(_) => Box::pin(TimeoutFuture::new(ms)),
            Waits::Node(timers) => ended(timers.sleep(ms)),
        }
    }

    fn pause(&self) -> Pending<()> {
        let echo = match &self.waits {
            Waits::Worker(echo) => echo,
            Waits::Node(timers) => return ended(timers.pause()),
        };
        let (resume, resumed) = oneshot::channel();
        echo.paused.borrow_mut().push_back(resume);
        echo.sender.post_message(&JsValue::NULL).unwrap_throw();
        Box::pin(async move { resumed.await.unwrap_or_default() })
    }

    fn random(&self) -> u64 {
        self.random.borrow_mut().u64(..)
    }

    fn spawn(&self, task: Pending<()>) {
        spawn_local(task);
    }
}
