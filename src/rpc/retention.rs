//! Finds out whether an endpoint still has the logs of old blocks. Many answer `[]` for what they have pruned.

use super::found::{Ask, LogRange, RangeLogs};
use super::headers::heights_below;
use super::link::{Link, concerns_endpoint};
use super::reads::is_about_block;
use super::refusal::{Cause, Refusal};
use super::{Method, Pool, exchange};
use crate::chain::{Filter, Header};
use crate::runtime::try_all;
use std::rc::Rc;

/// Every node keeps so many of the newest blocks.
const ALWAYS_KEPT: u64 = 128;
/// A backend that lags has no logs for a block either, so an endpoint gets so many tries, so many milliseconds apart.
const TRIES: usize = 4;
const TRY_INTERVAL: f64 = 400.0;
const MOST_REFUSALS: u32 = 4;

/// The oldest of what an endpoint is known to have. History is pruned from its start, so it has all that came later.
pub struct Retention {
    logs_from: u64,
    headers_from: u64,
    /// The lowest block whose header showed that it has logs.
    first_with_logs: u64,
    /// The highest block that it was found to have pruned, though it answers for it with success.
    pruned_at: Option<u64>,
    /// Some look has ended in a refusal, so the next ones come before their requests.
    has_failed: bool,
    /// How often in a row it has refused to give all the logs of a block.
    refusals: u32,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            logs_from: u64::MAX,
            headers_from: u64::MAX,
            first_with_logs: u64::MAX,
            pruned_at: None,
            has_failed: false,
            refusals: 0,
        }
    }
}

impl Retention {
    pub fn note_header(&mut self, header: &Header) {
        self.headers_from = self.headers_from.min(header.number);
        if header.has_logs {
            self.first_with_logs = self.first_with_logs.min(header.number);
        }
    }
}

enum Finding {
    /// It has the logs of this block.
    Kept(u64),
    Pruned(String),
    Unknown,
}

impl Pool {
    /// The answer of `link`, unless it has pruned the start of the range. The first look at that runs on the side, and
    /// leaves the answer in doubt meanwhile, so that an endpoint which has everything loses no time to it.
    pub(super) async fn kept_logs(&self, link: &Rc<Link>, ask: Ask<'_>) -> Result<RangeLogs, Refusal> {
        link.check_head(ask).await?;
        let (from, has_others) = (ask.wanted.from, self.links().len() > 1);
        if !link.keeps(from) {
            let check = Box::pin(link.clone().check_retention(from, has_others));
            if link.learned.borrow().retention.has_failed {
                check.await?;
            } else {
                self.runtime.spawn(Box::pin(async move { drop(check.await) }));
            }
        }
        let logs = link.logs(ask).await?;
        if let Some(first) = logs.blocks.first().filter(|first| first.number >= ask.from) {
            let retention = &mut link.learned.borrow_mut().retention;
            retention.logs_from = retention.logs_from.min(first.number);
        }
        Ok(RangeLogs::answered(link, ask, logs))
    }
}

impl Link {
    /// Waits for the look that is under way, and says what it found.
    pub(super) async fn is_shown_to_keep(&self, block: u64) -> bool {
        let _after_the_others = self.probing.acquire().await;
        self.keeps(block)
    }

    async fn check_retention(self: Rc<Self>, from: u64, has_others: bool) -> Result<(), Refusal> {
        let _alone = self.probing.acquire().await;
        if self.keeps(from) {
            return Ok(());
        }
        // Some chains have no block 0, and none has logs in it.
        let from = from.max(1);
        let outcome = self.probe_retention(from).await.and_then(|finding| self.conclude(from, finding, has_others));
        self.learned.borrow_mut().retention.has_failed |= outcome.is_err();
        outcome
    }

    fn conclude(&self, from: u64, finding: Finding, has_others: bool) -> Result<(), Refusal> {
        let retention = &mut self.learned.borrow_mut().retention;
        // A backend that was in trouble looks pruned for a while. A better finding for the same blocks clears its name.
        if !matches!(finding, Finding::Pruned(_)) || retention.logs_from <= from {
            retention.pruned_at.take_if(|pruned| from <= *pruned);
        }
        // Where another endpoint can serve, one that is known to prune gets no benefit of the doubt.
        let needs_proof = retention.pruned_at.is_some() && has_others;
        let cause = match finding {
            _ if retention.logs_from <= from => return Ok(()),
            Finding::Pruned(cause) => {
                retention.pruned_at = retention.pruned_at.max(Some(from));
                cause
            }
            Finding::Kept(block) if block > from && needs_proof => {
                retention.logs_from = retention.logs_from.min(block);
                format!("its logs begin somewhere before block {block}")
            }
            Finding::Unknown if needs_proof => "it has pruned old logs".into(),
            Finding::Kept(_) | Finding::Unknown => {
                retention.logs_from = from;
                return Ok(());
            }
        };
        Err(Refusal::new(Cause::Pruned, cause))
    }

    pub(super) fn keeps(&self, block: u64) -> bool {
        let learned = self.learned.borrow();
        learned.retention.logs_from <= block.max(1) || learned.head.is_some_and(|head| block + ALWAYS_KEPT > head)
    }

    /// Looks for a block at or soon after `from` that must have logs, and asks for all of them.
    async fn probe_retention(self: &Rc<Self>, from: u64) -> Result<Finding, Refusal> {
        let first_with_logs = || self.learned.borrow().retention.first_with_logs;
        let newest = self.learned.borrow().head.unwrap_or(0).saturating_sub(ALWAYS_KEPT).max(from);
        let mut samples = Vec::new();
        if first_with_logs() != from {
            // An earlier block may have been pruned though this one has not.
            self.learned.borrow_mut().retention.first_with_logs = u64::MAX;
            samples.push(from);
            let later = [from + 1, from + (newest - from) / 64, from + (newest - from) / 4];
            samples.extend(later.into_iter().filter(|block| *block > from));
            samples.dedup();
        }
        self.read_headers(samples).await?;

        // A height may have no block. Only if there is none below it either has history been pruned.
        let found = first_with_logs();
        let lacks_header = || self.learned.borrow().retention.headers_from > from;
        if lacks_header() {
            self.read_headers(heights_below(from)).await?;
        }
        match found {
            _ if lacks_header() => Ok(Finding::Pruned(format!("it has no header for block {from}"))),
            block if (from..=newest).contains(&block) => self.probe_logs(block).await,
            _ => Ok(Finding::Unknown),
        }
    }

    /// `block` has logs.
    async fn probe_logs(self: &Rc<Self>, block: u64) -> Result<Finding, Refusal> {
        let tries = if self.learned.borrow().retention.pruned_at.is_some() { 1 } else { TRIES };
        for tried in 0..tries {
            if tried > 0 {
                self.runtime.sleep(TRY_INTERVAL).await;
            }
            match self.has_any_log(block).await? {
                Some(true) => return Ok(Finding::Kept(block)),
                Some(false) => {}
                None => return Ok(Finding::Unknown),
            }
        }
        // The header may be from before a reorg.
        if self.header(&format!("{block:#x}")).await.is_ok_and(|header| header.is_some_and(|header| !header.has_logs)) {
            return Ok(Finding::Unknown);
        }
        self.learned.borrow_mut().retention.first_with_logs = u64::MAX;
        Ok(Finding::Pruned(format!("it gives no logs for block {block}, whose header shows some")))
    }

    /// `None` where it is refused every time, which may be in any words: some endpoints serve no request that names no
    /// address, and a block can have more logs than an answer may hold.
    async fn has_any_log(self: &Rc<Self>, block: u64) -> Result<Option<bool>, Refusal> {
        let refusals = || self.learned.borrow().retention.refusals;
        while refusals() < MOST_REFUSALS {
            let answer = self.logs(Ask::new(&Filter::default(), LogRange::exactly(block, block))).await;
            let retention = &mut self.learned.borrow_mut().retention;
            let Err(refusal) = answer else {
                retention.refusals = 0;
                return answer.map(|logs| Some(logs.sent > 0));
            };
            let is_wait = matches!(refusal.cause, Cause::RateLimited | Cause::Deferred | Cause::WalletAway);
            retention.refusals += u32::from(!is_wait);
            if is_wait || concerns_endpoint(refusal.cause) {
                return Err(refusal);
            }
        }
        Ok(None)
    }

    /// What they show is noted as they come.
    async fn read_headers(self: &Rc<Self>, numbers: Vec<u64>) -> Result<(), Refusal> {
        let asked = numbers.into_iter().map(async |number| {
            for tried in 1.. {
                match self.header(&format!("{number:#x}")).await {
                    // Within a batch, a rate limit may come in any words.
                    Err(refusal) if refusal.cause == Cause::Unknown && tried < TRIES => {
                        self.runtime.sleep(TRY_INTERVAL).await
                    }
                    Err(refusal) if !is_about_block(&refusal) => return Err(exchange::aside(refusal, Method::Block)),
                    _ => break,
                }
            }
            Ok(())
        });
        try_all(asked).await.map(drop)
    }
}
