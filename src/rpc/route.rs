//! The way of one call through the endpoints: which to try next, how long to wait, and when to give up.

use super::health::Health;
use super::link::{Learned, Link, Pruned};
use super::refusal::{Cause, Refusal};
use super::{Method, Pool};
use crate::error::{Code, Error, Result};
use std::rc::Rc;

/// When every endpoint is known to be failing, a call waits this long for a cool-down to end before it says so.
const GRACE_MS: f64 = 1000.0;
/// Other calls' successes end a cool-down, so a call that alone keeps failing needs a bound of its own.
const MAX_FAILURES: usize = 12;

pub struct Route<'a> {
    pool: &'a Pool,
    method: Method,
    /// The oldest block whose logs or state the call needs.
    oldest: Option<u64>,
    began_at: f64,
    asked_at: f64,
    failures: usize,
    /// Endpoints that are out, with no error if they simply lack the thing asked for.
    passed: Vec<(Rc<Link>, Option<Error>)>,
}

/// How an endpoint stands for one call.
struct Standing {
    until: f64,
    error: Option<Error>,
    /// Lower is better. Ties go by the app's order.
    rank: u8,
}

impl<'a> Route<'a> {
    pub fn new(pool: &'a Pool, method: Method, oldest: Option<u64>) -> Self {
        let now = pool.runtime.now();
        Self { pool, method, oldest, began_at: now, asked_at: now, failures: 0, passed: Vec::new() }
    }

    /// Waits for an endpoint to try. Fails when none is left.
    pub async fn next(&mut self) -> Result<Rc<Link>> {
        loop {
            let now = self.pool.runtime.now();
            if let Some(link) = self.ready() {
                self.pool.probe_failing(&link);
                self.asked_at = now;
                return Ok(link);
            }
            let deadline = if self.passed.is_empty() { self.began_at + GRACE_MS } else { now };
            let standings: Vec<_> = self.open().iter().map(|link| self.standing(link)).collect();
            let ends = standings.iter().filter_map(|standing| match standing.error {
                None => Some(standing.until),
                Some(_) => Some(standing.until.min(deadline)).filter(|end| *end > now),
            });
            let Some(end) = ends.reduce(f64::min) else {
                let errors = self.passed.iter().map(|(_, error)| error).chain(standings.iter().map(|s| &s.error));
                // What may pass by itself comes first: the indexer is not halted while one endpoint can recover.
                let error = errors.flatten().min_by_key(|error| (error.code == Code::NoEndpoint, !error.retryable));
                return Err(error.cloned().unwrap_or_else(|| {
                    Code::NoEndpoint.error("There is no endpoint to ask. Pass a URL or a wallet as `rpc`.")
                }));
            };
            self.pool.runtime.within(end - now, self.pool.changed.next()).await;
        }
    }

    /// The best endpoint that is not cooling down.
    pub fn ready(&self) -> Option<Rc<Link>> {
        let now = self.pool.runtime.now();
        let is_second_opinion = self.is_absent();
        let standings = self.open().into_iter().map(|link| (self.standing(&link), link));
        let ready = standings.filter(|(s, _)| s.until <= now && !(is_second_opinion && s.rank >= 4));
        ready.min_by_key(|(standing, _)| standing.rank).map(|(_, link)| link)
    }

    /// The endpoint whose cool-down ends first.
    pub fn soonest(&self) -> Option<Rc<Link>> {
        self.open().into_iter().min_by_key(|link| self.standing(link).until as u64)
    }

    pub fn served(&self, link: &Link) {
        let learned = &mut *link.learned.borrow_mut();
        learned.methods[self.method as usize].succeed(self.asked_at);
        let pruned = self.pruned(learned);
        if let Some(oldest) = self.oldest.filter(|oldest| *oldest < pruned.below) {
            *pruned = Pruned { below: oldest, health: Health::default() };
        }
    }

    /// The endpoint works, but does not have the thing.
    pub fn absent(&mut self, link: &Rc<Link>) {
        self.served(link);
        self.passed.push((link.clone(), None));
    }

    pub fn is_absent(&self) -> bool {
        self.passed.iter().any(|(_, error)| error.is_none())
    }

    /// Starts a cool-down, and gives the number of failures in a row.
    pub fn failed(&mut self, link: &Rc<Link>, refusal: &Refusal) -> u32 {
        if refusal.cause == Cause::Deferred {
            return 0;
        }
        // A rate limit may come in any words. A long scan must then leave room for the headers that it needs.
        if refusal.cause == Cause::Unknown && self.method != Method::Logs {
            link.ease();
        }
        let error = link.explain(refusal, self.method);
        let learned = &mut *link.learned.borrow_mut();
        let is_down = learned.health.error.is_some();
        let health = match (refusal.cause, self.oldest) {
            (Cause::Pruned, Some(oldest)) => {
                let pruned = self.pruned(learned);
                pruned.below = pruned.below.max(oldest + 1).max(refusal.number.unwrap_or(0));
                &mut pruned.health
            }
            // The link keeps these, for all methods at once.
            (Cause::WrongChain | Cause::WalletAway, _) => &mut Health::default(),
            (Cause::Unreachable, _) if is_down => &mut Health::default(),
            _ => &mut learned.methods[self.method as usize],
        };
        health.fail(&*self.pool.runtime, self.asked_at, refusal, error.clone());
        self.failures += usize::from(refusal.cause != Cause::RateLimited);
        if is_down || health.error.is_some() || self.failures >= MAX_FAILURES {
            self.passed.push((link.clone(), Some(error)));
        }
        health.failures
    }

    fn open(&self) -> Vec<Rc<Link>> {
        let mut links = self.pool.links();
        links.retain(|link| !self.passed.iter().any(|(passed, _)| Rc::ptr_eq(passed, link)));
        links
    }

    fn pruned<'l>(&self, learned: &'l mut Learned) -> &'l mut Pruned {
        if self.method == Method::Call { &mut learned.pruned_state } else { &mut learned.pruned_logs }
    }

    fn standing(&self, link: &Link) -> Standing {
        let learned = &*link.learned.borrow();
        let pruned = if self.method == Method::Call { &learned.pruned_state } else { &learned.pruned_logs };
        let is_below = |block| self.oldest.is_some_and(|oldest| oldest < block);
        let healths = [&learned.health, &learned.methods[self.method as usize], &pruned.health];
        let healths = &healths[..if is_below(pruned.below) { 3 } else { 2 }];
        // Where history begins is found by halving the way to the head, not by a refusal for every range.
        let may_be_pruned = pruned.below > 0 && is_below(pruned.below.midpoint(learned.head.unwrap_or(0)));
        let last = healths.iter().max_by_key(|health| (health.until as u64, health.error.is_some()));
        Standing {
            until: healths.iter().map(|health| health.until).fold(0.0, f64::max),
            error: last.and_then(|health| health.error.clone()),
            rank: 4 * u8::from(learned.health.error.is_some())
                + 2 * u8::from(may_be_pruned || is_below(pruned.below))
                + u8::from(learned.lags),
        }
    }
}
