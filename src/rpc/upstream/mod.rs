//! One endpoint in use.
//!
//! A request waits in the `queue` until the `throttle` lets it go, and the `sender` sends it with the others of its
//! payload. What comes back is noted in `health`, which says whether to ask this endpoint at all, and in
//! `capabilities`, which says what to ask of it.

pub mod capabilities;
mod cooldown;
mod endpoint;
mod explain;
mod health;
mod info;
mod queue;
mod redact;
mod sender;
mod throttle;

use crate::chain::Header;
use crate::error::Error;
use crate::rpc::wire::parse::ReplyResult;
use crate::rpc::wire::{Answer, Cause, Method, Refusal, Transport, decode, params};
use crate::runtime::{Runtime, Signal};
use capabilities::{Capabilities, RequestLimits};
use futures::channel::oneshot;
use futures::future::select;
use queue::{QueuedRequest, RequestQueue};
use redact::Redactor;
use sender::{PayloadSender, read_chain_id};
use serde_json::Value;
use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;

pub use cooldown::FailedRequest;
pub use endpoint::Endpoint;
pub use health::{Availability, Health, Requirement};
pub use info::EndpointInfo;

/// An endpoint with its queue, and with all that has been learned about it. It makes each request once: to retry, or to
/// ask another endpoint, is the job of a `Failover`.
pub struct Upstream {
    pub endpoint: Endpoint,
    pub runtime: Rc<dyn Runtime>,
    pub health: RefCell<Health>,
    pub capabilities: Capabilities,
    head: Cell<Option<u64>>,
    redactor: Redactor,
    sender: PayloadSender,
    queue: RefCell<RequestQueue>,
    is_dispatch_scheduled: Cell<bool>,
    is_closed: Cell<bool>,
    closed: Signal,
}

impl Upstream {
    /// `chain_id` is `None` while the chain is being discovered.
    pub fn new(
        runtime: Rc<dyn Runtime>,
        endpoint: Endpoint,
        transport: Rc<dyn Transport>,
        chain_id: Option<u64>,
    ) -> Rc<Self> {
        Rc::new(Self {
            redactor: Redactor::new(&endpoint),
            sender: PayloadSender::new(runtime.clone(), transport, endpoint.is_wallet(), chain_id),
            queue: RefCell::new(RequestQueue::new(&endpoint)),
            endpoint,
            runtime,
            health: RefCell::default(),
            capabilities: Capabilities::default(),
            head: Cell::new(None),
            is_dispatch_scheduled: Cell::new(false),
            is_closed: Cell::new(false),
            closed: Signal::default(),
        })
    }

    /// Requests that are made in one turn share payloads.
    pub async fn request(self: &Rc<Self>, method: Method, params: String) -> Answer {
        let (answer, answered) = oneshot::channel();
        self.queue.borrow_mut().push(QueuedRequest { method, params, answer });
        self.schedule_dispatch();
        answered.await.unwrap_or_else(|_dropped| Err(Refusal::bare(Cause::Deferred)))
    }

    /// For any method but `eth_getLogs`.
    pub async fn request_json(self: &Rc<Self>, method: Method, params: String) -> Answer<Value> {
        match self.request(method, params).await? {
            ReplyResult::Json(value) => Ok(value),
            ReplyResult::Logs(_) => Err(Refusal::mismatch()),
        }
    }

    pub async fn request_chain_id(self: &Rc<Self>) -> Answer<u64> {
        read_chain_id(self.request(Method::ChainId, params::NONE.into()).await?)
    }

    /// `tag` is a name such as `finalized`, or a `params::block_tag`. `None` if the node has no such block.
    pub async fn request_header(self: &Rc<Self>, tag: &str) -> Answer<Option<Header>> {
        let block = self.request_json(Method::Block, params::header(tag)).await?;
        if block.is_null() {
            return Ok(None);
        }
        let header = decode::header(&block).ok_or_else(Refusal::mismatch)?;
        self.capabilities.retention.borrow_mut().note_header(&header);
        Ok(Some(header))
    }

    pub async fn request_head(self: &Rc<Self>) -> Answer<Header> {
        let header = self.request_header("latest").await?.ok_or_else(|| Refusal::invalid("it has no latest block"))?;
        self.head.set(Some(header.number));
        Ok(header)
    }

    /// The head that it last named. It is forgotten when the endpoint fails.
    pub fn head(&self) -> Option<u64> {
        self.head.get()
    }

    pub fn has_reached(&self, block: u64) -> bool {
        self.head() >= Some(block)
    }

    /// A number that grows with each request that is sent.
    pub fn last_request_id(&self) -> u64 {
        self.sender.last_id()
    }

    pub fn request_limits(&self) -> RequestLimits {
        let now = self.runtime.now();
        self.capabilities.log_caps.borrow().request_limits(now, self.queue.borrow().log_capacity(now))
    }

    /// Slows down, after a refusal in unknown words that may have been a rate limit.
    pub fn note_suspected_rate_limit(&self) {
        self.queue.borrow_mut().note_suspected_rate_limit(self.runtime.now());
    }

    /// The refusal as an error for the user, with no key in it.
    pub fn explain(&self, refusal: &Refusal, method: Method) -> Error {
        explain::explain(refusal, method, &self.redactor, self.sender.chain_id().unwrap_or_default())
    }

    pub fn inspect(&self) -> EndpointInfo {
        let (health, caps) = (self.health.borrow(), self.capabilities.log_caps.borrow());
        EndpointInfo {
            label: self.redactor.label().into(),
            requests: self.sender.payloads_sent(),
            concurrency: self.queue.borrow().log_capacity(self.runtime.now()) as u32,
            max_blocks: caps.width.known_cap(),
            max_results: caps.known_result_cap(),
            max_addresses: caps.known_address_cap(),
            pruned_below: health.logs_pruned_below(),
            error: health.lasting_error().cloned(),
        }
    }

    /// Defers every request, waiting or in flight.
    pub fn close(self: &Rc<Self>) {
        self.is_closed.set(true);
        self.closed.raise();
        self.dispatch();
    }

    /// The dispatch is a task of its own, so that the requests of this turn have all been queued when it runs.
    fn schedule_dispatch(self: &Rc<Self>) {
        if self.is_dispatch_scheduled.replace(true) {
            return;
        }
        let upstream = self.clone();
        self.runtime.spawn(Box::pin(async move {
            let wait_ms = upstream.queue.borrow().next_send_at() - upstream.runtime.now();
            if wait_ms > 0.0 {
                upstream.runtime.sleep(wait_ms).await;
            }
            upstream.dispatch();
        }));
    }

    /// Sends all that may be sent. During a cool-down, requests are deferred instead, so that they can go elsewhere.
    fn dispatch(self: &Rc<Self>) {
        self.is_dispatch_scheduled.set(false);
        let now = self.runtime.now();
        let defers_all = self.is_closed.get() || self.health.borrow().is_cooling_down(now);
        let mut queue = self.queue.borrow_mut();
        queue.drop_waiting(defers_all);
        while let Some(requests) = queue.take_payload(now) {
            self.runtime.spawn(Box::pin(self.clone().send_payload(requests)));
        }
    }

    /// The payload is cancelled if nobody waits for any of its answers, or if the endpoint is closed.
    async fn send_payload(self: Rc<Self>, mut requests: Vec<QueuedRequest>) {
        let (method, count, sent_at) = (requests[0].method, requests.len(), self.runtime.now());
        let payload = self.sender.payload(&mut requests.iter().map(|request| (request.method, &*request.params)));
        let mut answers = None;
        if !self.is_closed.get() {
            let abandoned = poll_fn(|context| {
                let is_awaited = requests.iter_mut().any(|request| request.answer.poll_canceled(context).is_pending());
                if is_awaited { Poll::Pending } else { Poll::Ready(()) }
            });
            let answered = pin!(async { answers = Some(self.sender.send(method, payload).await) });
            select(answered, select(abandoned, self.closed.next())).await;
        }
        if let Some(answers) = answers {
            self.deliver(requests, answers, sent_at);
        }
        self.queue.borrow_mut().finish_payload(method, count);
        self.schedule_dispatch();
    }

    /// Hands out the answers. Requests that may have failed only for being in a batch wait for a smaller one.
    fn deliver(&self, requests: Vec<QueuedRequest>, answers: Vec<Answer>, sent_at: f64) {
        let (batch_size, now) = (requests.len(), self.runtime.now());
        let mut to_send_again = Vec::new();
        for (request, answer) in requests.into_iter().zip(answers) {
            match &answer {
                Err(refusal) if refusal.cause == Cause::BatchTooLarge && batch_size > 1 => {
                    self.queue.borrow_mut().note_batch_refused(batch_size, refusal, now);
                    to_send_again.push(request);
                    continue;
                }
                Err(refusal) if refusal.cause.concerns_endpoint() => {
                    let error = &self.explain(refusal, request.method);
                    self.note_endpoint_failure(&FailedRequest { sent_at, refusal, error }, batch_size);
                }
                _ => {
                    self.health.borrow_mut().note_endpoint_success(sent_at);
                    self.queue.borrow_mut().note_answer(now);
                }
            }
            let _abandoned = request.answer.send(answer);
        }
        self.queue.borrow_mut().put_back(to_send_again);
    }

    fn note_endpoint_failure(&self, failure: &FailedRequest, batch_size: usize) {
        let is_new = self.health.borrow_mut().note_endpoint_failure(&*self.runtime, failure);
        let (mut queue, now) = (self.queue.borrow_mut(), self.runtime.now());
        if failure.refusal.cause == Cause::RateLimited {
            if is_new {
                queue.note_rate_limit(now);
            }
            return;
        }
        self.sender.forget_chain_check();
        self.head.set(None);
        if batch_size > 1 {
            queue.note_batch_lost(batch_size, now);
        }
    }
}
