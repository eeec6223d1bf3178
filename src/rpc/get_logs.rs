//! All the logs of one range, or the reason to ask for a narrower one.

use super::audit::Audit;
use super::exchange::{aside, invalid};
use super::found::{Ask, LogRange, RangeLogs, longest_list, split};
use super::health::Health;
use super::limits::{FEWEST_OVER_CAP, Limits, RequestLimits};
use super::link::Link;
use super::parse::{Logs, Outcome};
use super::refusal::{Cause, Refusal};
use super::route::Route;
use super::{Method, Pool};
use crate::chain::Filter;
use crate::error::{Code, Error, Result};
use crate::runtime::try_all;
use futures::future::LocalBoxFuture;
use std::rc::Rc;

/// A node that says it lacks a block of a range this wide may mean that the range is too wide.
const PLAUSIBLE_LAG: u64 = 128;

pub enum LogsOutcome {
    Logs(Box<RangeLogs>),
    /// The endpoint takes no more than this many blocks, which is fewer than were asked for.
    TooWide(u64),
    /// The range has several blocks and too many logs. The node may have named a smaller width that will do.
    TooManyLogs(Option<u64>),
    /// Its answers cannot be used, but nothing was wrong with the range.
    Unusable,
}

pub(super) enum Stop {
    Narrow(LogsOutcome),
    /// Two answers gave this block different hashes.
    Conflict(u64),
    Failed(Error),
}

pub(super) type Step<T = RangeLogs> = Result<T, Stop>;

impl Pool {
    /// What the endpoint that would be asked for logs from this block allows.
    pub fn request_limits(&self, from: u64) -> RequestLimits {
        let (route, now) = (Route::new(self, Method::Logs, Some(from)), self.runtime.now());
        match route.ready().or_else(|| route.soonest()) {
            Some(link) => link.learned.borrow().limits.request_limits(now, link.log_capacity()),
            None => Limits::default().request_limits(now, 1),
        }
    }

    /// What the answers leave in doubt is still to be confirmed: see [`Pool::confirm`].
    pub async fn logs(&self, filters: &[Filter], wanted: LogRange, audit: &Audit) -> Result<LogsOutcome> {
        let mut conflicts = 0;
        loop {
            match self.all(filters.iter().map(|filter| Ask::new(filter, wanted)).collect()).await {
                Ok(mut found) => {
                    found.is_of_several = found.answers.len() > 1;
                    audit.judge(&mut found);
                    return Ok(LogsOutcome::Logs(Box::new(found)));
                }
                Err(Stop::Narrow(narrow)) => return Ok(narrow),
                Err(Stop::Failed(error)) => return Err(error),
                Err(Stop::Conflict(block)) if conflicts == 4 => {
                    return Err(Code::RpcInvalidResponse.error(format!(
                        "Answers keep giving block {block} different hashes. If it lasts, use another endpoint in `rpc`."
                    )));
                }
                Err(Stop::Conflict(_)) => conflicts += 1,
            }
            self.runtime.sleep(self.runtime.backoff(conflicts, 50.0, 1000.0)).await;
        }
    }

    pub(super) fn all<'a>(&'a self, asks: Vec<Ask<'a>>) -> LocalBoxFuture<'a, Step> {
        Box::pin(async move {
            let parts = try_all(asks.into_iter().map(|ask| self.one(ask))).await?;
            parts.into_iter().try_fold(RangeLogs::default(), RangeLogs::join).map_err(Stop::Conflict)
        })
    }

    async fn one(&self, ask: Ask<'_>) -> Step {
        let (width, longest) = (ask.to - ask.from + 1, longest_list(ask.filter));
        let mut route = Route::new(self, Method::Logs, Some(ask.from));
        let (mut may_be_full, mut excuses) = (None::<Rc<Link>>, 2);
        loop {
            let link = match route.next().await {
                Ok(link) => link,
                Err(error) => {
                    let Some(link) = may_be_full else { return Err(Stop::Failed(error)) };
                    // Receipts must not stand in for a method that is out of order, one block at a time.
                    let found = self
                        .read_receipts(ask, usize::MAX)
                        .await
                        .filter(|found| found.largest_answer >= FEWEST_OVER_CAP);
                    let found = found.ok_or(Stop::Failed(error))?;
                    // The refusals were about this block, and must not keep the rest from being asked for.
                    link.learned.borrow_mut().methods[Method::Logs as usize] = Health::default();
                    return Ok(found);
                }
            };
            let allowed = link.learned.borrow().limits.request_limits(self.runtime.now(), 0);
            if width > allowed.max_blocks {
                return Err(Stop::Narrow(LogsOutcome::TooWide(allowed.max_blocks)));
            }
            if longest > allowed.max_addresses {
                let parts = split(ask.filter, allowed.max_addresses);
                return self.all(parts.iter().map(|filter| Ask { filter, ..ask }).collect()).await;
            }
            let mut refusal = match self.kept_logs(&link, ask).await {
                Ok(found) => {
                    route.served(&link);
                    return Ok(found);
                }
                Err(refusal) => refusal,
            };

            let is_vague = matches!(refusal.cause, Cause::Unknown | Cause::TimedOut);
            match refusal.cause {
                Cause::TooManyAddresses if longest > 1 => {
                    let limits = &mut link.learned.borrow_mut().limits;
                    let max = refusal.number.filter(|max| *max < longest).unwrap_or(longest / 2);
                    limits.max_addresses = Some(max.min(limits.max_addresses.unwrap_or(max)));
                    limits.guessed_addresses = (0, 0.0);
                }
                Cause::TooManyResults => {
                    link.learned.borrow_mut().limits.too_many_results(refusal.number);
                    if width > 1 {
                        let hint =
                            refusal.suggested.filter(|(from, to)| *from == ask.from && (*from..ask.to).contains(to));
                        return Err(Stop::Narrow(LogsOutcome::TooManyLogs(hint.map(|(from, to)| to - from + 1))));
                    } else if longest > 1 {
                        return self.halves(ask).await;
                    } else if let Some(found) = self.read_receipts(ask, usize::MAX).await {
                        return Ok(found);
                    }
                    refusal.said = format!("block {}: {}", ask.from, refusal.said);
                    route.failed(&link, &refusal);
                }
                // Of a width that has been served, unknown words more likely mean a rate limit.
                Cause::Unknown
                    if excuses > 0
                        && !ask.is_part
                        && width.max(longest) > 1
                        && link.learned.borrow().limits.width.is_proven(width) =>
                {
                    excuses -= 1;
                    link.ease();
                    self.runtime.sleep(self.runtime.backoff(2 - excuses, 100.0, 200.0)).await;
                }
                cause if width > 1 && (is_vague || cause == Cause::TooManyBlocks) => {
                    return Err(link.narrow(width, &refusal));
                }
                Cause::Unavailable if link.learned.borrow().limits.width.is_untried(width) => {
                    return Err(link.narrow(width, &refusal));
                }
                // Only the age of the block can be wrong with a range of one.
                Cause::TooManyBlocks => {
                    link.learned.borrow_mut().limits.width.doubt();
                    route.failed(&link, &Refusal { cause: Cause::Pruned, number: None, ..refusal });
                }
                // Only the smallest request counts as a failure: a cool-down would keep the halves from being tried.
                _ if is_vague && longest > 1 => {
                    link.learned.borrow_mut().limits.width.doubt();
                    let found = self.halves(ask).await?;
                    // With so few logs, it was the list that was too long.
                    if found.count() < FEWEST_OVER_CAP || (longest >= 32 && !ask.is_part) {
                        link.learned.borrow_mut().limits.guess_addresses(longest.div_ceil(2), self.runtime.now());
                    }
                    return Ok(found);
                }
                _ if is_vague => {
                    link.learned.borrow_mut().limits.width.doubt();
                    // Some nodes switch the method off with the words of a limit.
                    if !link.learned.borrow().has_served_logs && refusal.said.eq_ignore_ascii_case("limit exceeded") {
                        refusal.cause = Cause::Unsupported;
                    }
                    route.failed(&link, &refusal);
                    if refusal.cause != Cause::Unsupported {
                        may_be_full = Some(link);
                    }
                }
                cause => {
                    // A gateway that gives up on a heavy request looks like one that is down.
                    let failures = route.failed(&link, &refusal);
                    let may_be_too_wide = match cause {
                        Cause::Silent => true,
                        Cause::Unavailable | Cause::Unreachable | Cause::Invalid => failures >= 2,
                        Cause::Behind => failures >= 2 && width > PLAUSIBLE_LAG && link.has(ask.to),
                        _ => false,
                    };
                    if may_be_too_wide && width > 1 {
                        link.narrow(width, &refusal);
                    }
                }
            }
        }
    }

    /// One half of the filter after the other, so that a refusal that splitting cannot cure costs few requests.
    pub(super) async fn halves(&self, ask: Ask<'_>) -> Step {
        let mut found = RangeLogs::default();
        for filter in &split(ask.filter, longest_list(ask.filter).div_ceil(2)) {
            found = found.join(self.all(vec![Ask { filter, is_part: true, ..ask }]).await?).map_err(Stop::Conflict)?;
        }
        Ok(found)
    }
}

impl Link {
    /// Many nodes answer for blocks that they do not have with an empty success.
    pub(super) async fn check_head(self: &Rc<Self>, ask: Ask<'_>) -> Result<(), Refusal> {
        if !self.has(ask.to) {
            let head = self.latest().await.map_err(|refusal| aside(refusal, Method::Block))?.number;
            if head < ask.to {
                return Err(Refusal::new(Cause::Behind, format!("its head is {head}, and {} is wanted", ask.to)));
            }
        }
        Ok(())
    }

    pub(super) async fn logs(self: &Rc<Self>, ask: Ask<'_>) -> Result<Logs, Refusal> {
        let mut params = ask.filter.to_json();
        params.insert("fromBlock".into(), format!("{:#x}", ask.from).into());
        params.insert("toBlock".into(), format!("{:#x}", ask.to).into());
        match self.call(Method::Logs, crate::value::json(&[params])).await? {
            Outcome::Logs(logs) => logs.map_err(invalid),
            Outcome::Json(_) => Err(invalid("the result is not a list of logs")),
        }
    }

    fn has(&self, block: u64) -> bool {
        self.learned.borrow().head >= Some(block)
    }

    fn narrow(&self, width: u64, refusal: &Refusal) -> Stop {
        let limit = &mut self.learned.borrow_mut().limits.width;
        limit.refuse(width, refusal);
        Stop::Narrow(LogsOutcome::TooWide(limit.next().0.min(width - 1)))
    }
}
