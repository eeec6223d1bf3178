//! The list of endpoints, and the requests on the side that keep track of those which are not in use.

use super::lag::{ComparisonSchedule, compare_heads};
use crate::rpc::upstream::{Endpoint, Upstream};
use crate::rpc::wire::Network;
use crate::runtime::{Runtime, Signal};
use std::cell::RefCell;
use std::rc::Rc;

/// The endpoints of one indexer, in the app's order of preference.
pub struct Upstreams {
    pub runtime: Rc<dyn Runtime>,
    network: Rc<dyn Network>,
    /// `None` while it is being discovered.
    chain_id: Option<u64>,
    list: RefCell<Vec<Rc<Upstream>>>,
    /// Raised when the list has changed, or cool-downs have been ended early.
    availability_changed: Signal,
    new_head: Signal,
    comparisons: ComparisonSchedule,
}

impl Upstreams {
    pub fn new(runtime: Rc<dyn Runtime>, network: Rc<dyn Network>, chain_id: Option<u64>, new_head: Signal) -> Self {
        Self {
            comparisons: ComparisonSchedule::new(runtime.now()),
            runtime,
            network,
            chain_id,
            list: RefCell::default(),
            availability_changed: Signal::default(),
            new_head,
        }
    }

    pub fn chain_id(&self) -> Option<u64> {
        self.chain_id
    }

    /// A copy, since the list can change during an await.
    pub fn list(&self) -> Vec<Rc<Upstream>> {
        self.list.borrow().clone()
    }

    pub fn count(&self) -> usize {
        self.list.borrow().len()
    }

    /// The highest head that any endpoint has named.
    pub fn highest_head(&self) -> Option<u64> {
        self.list.borrow().iter().filter_map(|upstream| upstream.head()).max()
    }

    /// What was learned about the endpoints that stay is kept, and requests to the others move on.
    pub fn set_endpoints(&self, endpoints: Vec<Endpoint>) {
        let mut old = self.list.take();
        let mut new: Vec<Rc<Upstream>> = Vec::new();
        for endpoint in endpoints {
            if let Some(at) = old.iter().position(|upstream| upstream.endpoint == endpoint) {
                new.push(old.remove(at));
            } else if !new.iter().any(|upstream| upstream.endpoint == endpoint) {
                new.push(self.connect(endpoint));
            }
        }
        self.list.replace(new);
        old.iter().for_each(Upstream::close);
        self.availability_changed.raise();
    }

    pub fn end_unreachable_cooldowns(&self) {
        for upstream in self.list.borrow().iter() {
            upstream.health.borrow_mut().end_unreachable_cooldowns();
        }
        self.availability_changed.raise();
    }

    /// Waits for `ms`, or until an endpoint may have become available early.
    pub async fn wait_for_change(&self, ms: f64) {
        self.runtime.within(ms, self.availability_changed.next()).await;
    }

    /// Tries the endpoints that are down while `in_use` serves, so that no request has to wait for one that hangs.
    pub fn recheck_others(&self, in_use: &Rc<Upstream>) {
        for upstream in self.list() {
            if !Rc::ptr_eq(&upstream, in_use) && upstream.health.borrow_mut().begin_recheck(self.runtime.now()) {
                self.runtime.spawn(Box::pin(async move {
                    let _noted_in_its_health = upstream.request_head().await;
                    upstream.health.borrow_mut().end_recheck();
                }));
            }
        }
    }

    /// The comparison runs on the side.
    pub fn compare_heads_if_due(&self) {
        let now = self.runtime.now();
        if self.count() > 1 && self.comparisons.is_due(now) {
            self.comparisons.schedule_next(now);
            self.runtime.spawn(Box::pin(compare_heads(self.list(), now, self.new_head.clone())));
        }
    }

    fn connect(&self, endpoint: Endpoint) -> Rc<Upstream> {
        let transport = match &endpoint {
            Endpoint::Url { url, headers } => self.network.connect(url.trim(), headers, self.new_head.clone()),
            Endpoint::Wallet { transport, .. } => transport.clone(),
        };
        Upstream::new(self.runtime.clone(), endpoint, transport, self.chain_id)
    }
}

impl Drop for Upstreams {
    fn drop(&mut self) {
        self.list.take().iter().for_each(Upstream::close);
    }
}
