//! One endpoint in use: its queue of calls, its pace, and what has been learned about it.

use super::call::CallSupport;
use super::endpoint::EndpointInfo;
use super::health::{Health, explain};
use super::limits::Limits;
use super::pace::Pace;
use super::parse::Outcome;
use super::redact::Redactor;
use super::refusal::{Cause, Refusal};
use super::retention::Retention;
use super::{Endpoint, Method, Transport};
use crate::error::Error;
use crate::runtime::{Lock, Runtime, Signal};
use futures::channel::oneshot;
use futures::future::select;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

const MAX_BATCH: usize = 50;
const MAX_BATCH_BYTES: usize = 256 << 10;
/// Ranges share a request to get past the browser's limit on connections. Any of them may turn out full, so few do.
const MAX_LOG_BATCH: usize = 4;

pub type Answer = Result<Outcome, Refusal>;

pub struct Call {
    pub method: Method,
    pub params: String,
    answer: oneshot::Sender<Answer>,
}

pub struct Link {
    pub endpoint: Endpoint,
    pub runtime: Rc<dyn Runtime>,
    pub transport: Rc<dyn Transport>,
    /// `None` while it is being discovered.
    pub chain_id: Option<u64>,
    pub learned: RefCell<Learned>,
    pub requests: Cell<u64>,
    pub last_id: Cell<u64>,
    /// Ranges that are asked for together share one look at how far back its logs go.
    pub probing: Lock,
    redactor: Redactor,
    traffic: RefCell<Traffic>,
    closed: Signal,
}

#[derive(Default)]
pub struct Learned {
    /// Of the endpoint as a whole, and of each method.
    pub health: Health,
    pub methods: [Health; Method::NAMES.len()],
    pub pruned_logs: Pruned,
    pub pruned_state: Pruned,
    pub limits: Limits,
    /// The connection on which the chain id was right.
    pub checked_on: Option<u64>,
    pub head: Option<u64>,
    pub surveyed_head: Option<u64>,
    /// Another endpoint is clearly ahead.
    pub lags: bool,
    pub is_probed: bool,
    pub no_finalized_until: f64,
    pub calls: CallSupport,
    pub has_served_logs: bool,
    pub retention: Retention,
    pub is_development_node: Option<bool>,
}

#[derive(Default)]
pub struct Pruned {
    pub below: u64,
    pub health: Health,
}

#[derive(Default)]
struct Traffic {
    /// Logs have their own lane, so that a catch-up never holds back a look at the head.
    lanes: [Lane; 2],
    calls: usize,
    pace: Pace,
    /// A lowered batch size, and when that lapses.
    max_batch: (usize, f64),
    is_due: bool,
    is_closed: bool,
}

#[derive(Default)]
struct Lane {
    waiting: VecDeque<Call>,
    requests: usize,
}

fn lane_of(method: Method) -> usize {
    usize::from(method == Method::Logs)
}

impl Link {
    pub fn new(
        runtime: Rc<dyn Runtime>,
        endpoint: Endpoint,
        transport: Rc<dyn Transport>,
        chain_id: Option<u64>,
    ) -> Rc<Self> {
        Rc::new(Self {
            redactor: Redactor::new(&endpoint),
            endpoint,
            runtime,
            transport,
            chain_id,
            learned: RefCell::default(),
            requests: Cell::new(0),
            last_id: Cell::new(0),
            probing: Lock::default(),
            traffic: RefCell::default(),
            closed: Signal::default(),
        })
    }

    /// Calls that are made in one turn share requests.
    pub async fn call(self: &Rc<Self>, method: Method, params: String) -> Answer {
        let (answer, answered) = oneshot::channel();
        self.traffic.borrow_mut().lanes[lane_of(method)].waiting.push_back(Call { method, params, answer });
        self.dispatch_soon();
        answered.await.unwrap_or_else(|_| Err(Refusal::new(Cause::Deferred, "")))
    }

    /// Defers every call, waiting or in flight.
    pub fn close(self: &Rc<Self>) {
        self.traffic.borrow_mut().is_closed = true;
        self.closed.raise();
        self.dispatch();
    }

    pub fn ease(&self) {
        let traffic = &mut *self.traffic.borrow_mut();
        traffic.pace.ease(traffic.pace.max_calls().min(self.max_requests() * MAX_LOG_BATCH), self.runtime.now());
    }

    pub fn explain(&self, refusal: &Refusal, method: Method) -> Error {
        explain(refusal, method, &self.redactor, self.chain_id.unwrap_or_default())
    }

    /// How many `eth_getLogs` calls can be in flight.
    pub fn log_capacity(&self) -> usize {
        let traffic = self.traffic.borrow();
        traffic.pace.max_calls().min(self.max_requests() * self.max_batch(&traffic).min(MAX_LOG_BATCH))
    }

    pub fn inspect(&self) -> EndpointInfo {
        let learned = self.learned.borrow();
        let mut healths = [&learned.health, &learned.pruned_logs.health].into_iter().chain(&learned.methods);
        EndpointInfo {
            label: self.redactor.label.clone(),
            requests: self.requests.get(),
            concurrency: self.log_capacity() as u32,
            max_blocks: learned.limits.width.cap(),
            max_results: learned.limits.max_results,
            max_addresses: learned.limits.max_addresses,
            pruned_below: Some(learned.pruned_logs.below).filter(|below| *below > 0),
            error: healths.find_map(|health| health.error.clone()),
        }
    }

    /// In each lane. A browser opens six HTTP/1.1 connections to a host.
    fn max_requests(&self) -> usize {
        if self.endpoint.is_socket() { 24 } else { 6 }
    }

    fn max_batch(&self, traffic: &Traffic) -> usize {
        match traffic.max_batch {
            _ if self.endpoint.is_socket() || self.endpoint.is_wallet() => 1,
            (size, until) if self.runtime.now() < until => size,
            _ => MAX_BATCH,
        }
    }

    fn dispatch_soon(self: &Rc<Self>) {
        if !std::mem::replace(&mut self.traffic.borrow_mut().is_due, true) {
            let link = self.clone();
            self.runtime.spawn(Box::pin(async move {
                let wait_ms = link.traffic.borrow().pace.next_at - link.runtime.now();
                if wait_ms > 0.0 {
                    link.runtime.sleep(wait_ms).await;
                }
                link.dispatch();
            }));
        }
    }

    fn dispatch(self: &Rc<Self>) {
        let traffic = &mut *self.traffic.borrow_mut();
        traffic.is_due = false;
        let defers = traffic.is_closed || self.runtime.now() < self.learned.borrow().health.until;
        let max_batch = self.max_batch(traffic);
        for lane in &mut traffic.lanes {
            lane.waiting.retain(|call| !defers && !call.answer.is_canceled());
            // An idle lane may always send one call, or the other could starve it.
            while let Some(first) = lane.waiting.front()
                && lane.requests < self.max_requests()
                && (traffic.calls < traffic.pace.max_calls() || lane.requests == 0)
            {
                let share = match first.method {
                    Method::Logs => lane.waiting.len().div_ceil(self.max_requests() - lane.requests).min(MAX_LOG_BATCH),
                    _ => MAX_BATCH,
                };
                let room = traffic.pace.max_calls().saturating_sub(traffic.calls);
                let mut bytes = 0;
                let fitting = lane.waiting.iter().take(share.min(max_batch).min(room)).take_while(|call| {
                    bytes += call.params.len();
                    bytes <= MAX_BATCH_BYTES
                });
                let count = fitting.count().max(1);
                lane.requests += 1;
                traffic.calls += count;
                traffic.pace.sent(count, self.runtime.now());
                self.runtime.spawn(Box::pin(self.clone().serve(lane.waiting.drain(..count).collect())));
            }
        }
    }

    async fn serve(self: Rc<Self>, mut calls: Vec<Call>) {
        let (method, count, asked_at) = (calls[0].method, calls.len(), self.runtime.now());
        let request = self.request(calls.iter().map(|call| (call.method, call.params.as_str())));
        let mut answers = None;
        if !self.traffic.borrow().is_closed {
            let unwanted = poll_fn(|context| {
                let is_wanted = calls.iter_mut().any(|call| call.answer.poll_canceled(context).is_pending());
                if is_wanted { Poll::Pending } else { Poll::Ready(()) }
            });
            let exchange = pin!(async { answers = Some(self.exchange(method, request).await) });
            select(exchange, select(unwanted, self.closed.next())).await;
        }
        if let Some(answers) = answers {
            self.settle(calls, answers, asked_at);
        }
        let mut traffic = self.traffic.borrow_mut();
        traffic.lanes[lane_of(method)].requests -= 1;
        traffic.calls -= count;
        drop(traffic);
        self.dispatch_soon();
    }

    /// Hands out the answers. Calls that may have failed only for being in a batch wait for a smaller one.
    fn settle(&self, calls: Vec<Call>, answers: Vec<Answer>, asked_at: f64) {
        let traffic = &mut *self.traffic.borrow_mut();
        let learned = &mut *self.learned.borrow_mut();
        let count = calls.len();
        let mut again = Vec::new();
        for (call, answer) in calls.into_iter().zip(answers) {
            match &answer {
                Err(refusal) if refusal.cause == Cause::BatchTooLarge && count > 1 => {
                    let size =
                        refusal.number.filter(|size| *size < count as u64).map_or(count / 4, |size| size as usize);
                    let lapse_ms = if refusal.said.is_empty() { 10_000.0 } else { 600_000.0 };
                    traffic.max_batch = (size.clamp(1, self.max_batch(traffic)), self.runtime.now() + lapse_ms);
                    again.push(call);
                    continue;
                }
                Err(refusal) if concerns_endpoint(refusal.cause) => {
                    let error = self.explain(refusal, call.method);
                    let is_news = learned.health.fail(&*self.runtime, asked_at, refusal, error);
                    if refusal.cause != Cause::RateLimited {
                        (learned.checked_on, learned.head) = (None, None);
                        // Some gateways drop a batch with no answer that a page may read.
                        if count > 1 {
                            traffic.max_batch = (count / 2, self.runtime.now() + 10_000.0);
                        }
                    } else if is_news {
                        traffic.pace.slow_down(traffic.calls, self.runtime.now());
                    }
                }
                _ => {
                    learned.health.succeed(asked_at);
                    traffic.pace.speed_up(self.runtime.now());
                }
            }
            let _unwanted = call.answer.send(answer);
        }
        for call in again.into_iter().rev() {
            traffic.lanes[lane_of(call.method)].waiting.push_front(call);
        }
    }
}

/// Whether every other call would fare the same.
pub fn concerns_endpoint(cause: Cause) -> bool {
    matches!(cause, Cause::Unreachable | Cause::Silent | Cause::RateLimited | Cause::WrongChain | Cause::WalletAway)
}
