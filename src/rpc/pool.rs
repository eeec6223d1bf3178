//! The endpoints of one indexer, and the watch that is kept on those not in use.

use super::endpoint::EndpointInfo;
use super::exchange::chain_id;
use super::link::Link;
use super::route::Route;
use super::{Endpoint, Method, Network};
use crate::error::{Code, Result};
use crate::runtime::{Runtime, Signal, try_all};
use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::rc::Rc;

/// The heads of several endpoints are compared soon after the start, and then at longer and longer intervals.
const FIRST_SURVEY_MS: f64 = 2000.0;
const LONGEST_SURVEY_MS: f64 = 20_000.0;
/// A head that is this much older than another endpoint's is not just slow to hear of a block.
const LAG_SECONDS: u64 = 15;

/// Every call waits out rate limits, retries briefly and fails over by itself, and fails once no endpoint could serve
/// it. A caller may then call again at once: cool-downs keep the endpoints from being hammered.
pub struct Pool {
    pub(crate) runtime: Rc<dyn Runtime>,
    /// Raised when a cool-down may have been cut short.
    pub(super) changed: Signal,
    network: Rc<dyn Network>,
    pub(super) chain_id: Option<u64>,
    new_head: Signal,
    /// No endpoint finds a transaction by its hash in the blocks below this.
    pub(super) unindexed_below: Cell<u64>,
    links: RefCell<Vec<Rc<Link>>>,
    /// When the next survey is due, and the interval before it.
    survey: Cell<(f64, f64)>,
}

impl Pool {
    /// `new_head` is raised when a look at the head is likely to find something new.
    pub fn new(runtime: Rc<dyn Runtime>, network: Rc<dyn Network>, chain_id: u64, new_head: Signal) -> Rc<Self> {
        Rc::new(Self::for_chain(runtime, network, Some(chain_id), new_head))
    }

    fn for_chain(runtime: Rc<dyn Runtime>, network: Rc<dyn Network>, chain_id: Option<u64>, new_head: Signal) -> Self {
        let survey = Cell::new((runtime.now() + FIRST_SURVEY_MS, FIRST_SURVEY_MS));
        Self {
            runtime,
            changed: Signal::default(),
            network,
            chain_id,
            new_head,
            unindexed_below: Cell::new(0),
            links: RefCell::default(),
            survey,
        }
    }

    /// The chain of the first endpoint that answers.
    pub async fn discover_chain_id(
        runtime: Rc<dyn Runtime>,
        network: Rc<dyn Network>,
        endpoints: Vec<Endpoint>,
    ) -> Result<u64> {
        let pool = Self::for_chain(runtime, network, None, Signal::default());
        pool.set_endpoints(endpoints);
        let mut route = Route::new(&pool, Method::ChainId, None);
        loop {
            let link = route.next().await?;
            match link.call(Method::ChainId, "[]".into()).await.and_then(chain_id) {
                Ok(found) => return Ok(found),
                Err(refusal) => route.failed(&link, &refusal),
            };
        }
    }

    /// In order of preference. What was learned about those that stay is kept, and calls on the others move on.
    pub fn set_endpoints(&self, endpoints: Vec<Endpoint>) {
        let mut old = self.links.take();
        let mut links: Vec<Rc<Link>> = Vec::new();
        for endpoint in endpoints {
            if let Some(at) = old.iter().position(|link| link.endpoint == endpoint) {
                links.push(old.remove(at));
            } else if !links.iter().any(|link| link.endpoint == endpoint) {
                let transport = match &endpoint {
                    Endpoint::Url { url, headers } => self.network.connect(url.trim(), headers, self.new_head.clone()),
                    Endpoint::Wallet { transport, .. } => transport.clone(),
                };
                links.push(Link::new(self.runtime.clone(), endpoint, transport, self.chain_id));
            }
        }
        self.links.replace(links);
        old.iter().for_each(Link::close);
        self.changed.raise();
    }

    pub fn is_empty(&self) -> bool {
        self.links.borrow().is_empty()
    }

    /// Ends the cool-downs that were for being unreachable.
    pub fn wake(&self) {
        for link in self.links() {
            let learned = &mut *link.learned.borrow_mut();
            for health in learned.methods.iter_mut().chain([&mut learned.health]) {
                if health.error.as_ref().is_some_and(|error| error.code == Code::RpcUnreachable) {
                    *health = Default::default();
                }
            }
        }
        self.changed.raise();
    }

    pub fn inspect(&self) -> Vec<EndpointInfo> {
        self.links.borrow().iter().map(|link| link.inspect()).collect()
    }

    pub(super) fn links(&self) -> Vec<Rc<Link>> {
        self.links.borrow().clone()
    }

    /// Tries failing endpoints on the side while `in_use` serves, so that no call has to wait for one that hangs.
    pub(super) fn probe_failing(&self, in_use: &Rc<Link>) {
        for link in self.links().into_iter().filter(|link| !Rc::ptr_eq(link, in_use)) {
            let mut learned = link.learned.borrow_mut();
            if learned.health.error.is_some() && learned.health.until <= self.runtime.now() && !learned.is_probed {
                learned.is_probed = true;
                drop(learned);
                self.runtime.spawn(Box::pin(async move {
                    let _noted_by_the_link = link.latest().await;
                    link.learned.borrow_mut().is_probed = false;
                }));
            }
        }
    }

    /// Compares heads on the side, when that is due, and ranks the endpoints that lag after the others.
    pub(super) fn survey(&self) {
        let (now, (due, interval), links) = (self.runtime.now(), self.survey.get(), self.links());
        if now < due || links.len() < 2 {
            return;
        }
        let interval = LONGEST_SURVEY_MS.min(interval * 2.0);
        self.survey.set((now + interval, interval));
        let new_head = self.new_head.clone();
        self.runtime.spawn(Box::pin(async move {
            let heads = try_all(links.iter().map(async |link| {
                let learned_enough = {
                    let learned = link.learned.borrow();
                    learned.health.error.is_some() || now < learned.methods[Method::Block as usize].until
                };
                Ok::<_, Infallible>(if learned_enough { None } else { link.latest().await.ok() })
            }));
            let Ok(heads) = heads.await;
            let Some(best) = heads.iter().flatten().max_by_key(|head| head.number) else { return };
            for (link, head) in links.iter().zip(&heads) {
                let Some(head) = head else { continue };
                let mut learned = link.learned.borrow_mut();
                let is_stuck = learned.surveyed_head.replace(head.number) == Some(head.number);
                let is_old = best.timestamp.saturating_sub(head.timestamp) > LAG_SECONDS;
                let lags = head.number < best.number && (is_stuck || is_old);
                if !std::mem::replace(&mut learned.lags, lags) && lags {
                    new_head.raise();
                }
            }
        }));
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.links.take().iter().for_each(Link::close);
    }
}
