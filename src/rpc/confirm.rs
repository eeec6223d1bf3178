//! Asks again for the parts of answers that the audit doubts.

use super::audit::{Asks, Audit, Doubt, Part};
use super::cuts::Suspicion;
use super::found::{Answer, Ask, LogRange, RangeLogs, longest_list};
use super::get_logs::{LogsOutcome, Step, Stop};
use super::refusal::{Cause, Refusal};
use super::{Method, Pool};
use crate::chain::lacking;
use crate::error::Result;
use crate::runtime::try_all;
use std::rc::Rc;

/// A backend that lacks only so many of the newest blocks is ordinary, and those are read again in any case.
const ORDINARY_LAG: u64 = 128;
/// For a block with fewer logs, a mere suspicion is not worth a call for the receipt of each transaction.
const WORTH_EACH_RECEIPT: u64 = 500;
/// After so many more checks that confirm nothing, the whole range is asked for again.
const MOST_VOID_CHECKS: usize = 4;

impl Pool {
    /// Settles the doubts of what [`Pool::logs`] found for `wanted`.
    pub async fn confirm(&self, found: RangeLogs, wanted: LogRange, audit: &Audit) -> Result<LogsOutcome> {
        match self.settle(found, wanted, audit).await {
            Ok(found) => Ok(LogsOutcome::Logs(Box::new(found))),
            // A check can go to another endpoint than its answer came from. The range must then fit that one's cap too.
            Err(Stop::Narrow(too_wide @ LogsOutcome::TooWide(_))) => Ok(too_wide),
            Err(Stop::Narrow(LogsOutcome::Unusable) | Stop::Conflict(_)) => Ok(LogsOutcome::Unusable),
            Err(Stop::Narrow(_)) if wanted.from < wanted.to => Ok(LogsOutcome::TooManyLogs(None)),
            Err(Stop::Narrow(_)) => Ok(LogsOutcome::Unusable),
            Err(Stop::Failed(error)) => Err(error),
        }
    }

    async fn settle(&self, mut found: RangeLogs, wanted: LogRange, audit: &Audit) -> Step {
        while found.is_in_doubt() && found.cut_at.is_none() {
            let doubts = std::mem::take(&mut found.doubts);
            let checks = try_all(doubts.iter().map(|doubt| self.check(doubt))).await?;
            for (doubt, checks) in doubts.iter().zip(checks) {
                found = take_news(found, doubt, checks, audit)?;
            }
            doubts.iter().for_each(|doubt| doubt.answer.is_checked.set(true));
        }
        let Some(cut_at) = found.cut_at else { return Ok(found) };
        // Other filters have doubts and highest blocks of their own, so only a lone answer's start can be kept.
        if cut_at <= wanted.from || found.is_of_several {
            return Err(Stop::Narrow(LogsOutcome::TooManyLogs(None)));
        }
        found.blocks.retain(|block| block.number < cut_at);
        found.highest_blocks.retain(|(number, _)| *number < cut_at);
        found.highest_blocks.extend(found.blocks.last().map(|block| (block.number, block.hash)));
        found.silences.clear();
        found.doubts.clear();
        Ok(found)
    }

    async fn check(&self, Doubt { answer, part }: &Doubt) -> Step<Vec<RangeLogs>> {
        let (wanted, asks) = match *part {
            Part::Start(wanted) => (wanted, Asks::AtOnce(1)),
            Part::End(wanted, asks) => (wanted, asks),
            Part::Retention if answer.link.is_shown_to_keep(answer.wanted.from).await => return Ok(Vec::new()),
            Part::Retention => return Err(Stop::Narrow(LogsOutcome::Unusable)),
            Part::Block(number) => return Ok(self.whole_block(answer, number).await?.into_iter().collect()),
        };
        let (at_once, least) = match asks {
            Asks::AtOnce(asks) => (asks, asks),
            Asks::InTurn(asks) => (1, asks),
        };
        // A check that lacks even the logs that are known has come from a backend without those blocks.
        let is_wanted = |block| (wanted.from..=wanted.to).contains(&block);
        let must_have_logs = answer.ends.is_some_and(|(first, last)| is_wanted(first) || is_wanted(last));
        let last_known = answer.ends.map(|(_, last)| last);
        let mut checks: Vec<RangeLogs> = Vec::new();
        while checks.len() < least + MOST_VOID_CHECKS {
            let count = if checks.is_empty() { at_once } else { 1 };
            checks.extend(try_all((0..count).map(|_| self.ask_again(answer, wanted))).await?);
            let last_found = checks.iter().filter_map(|check| check.blocks.last()).map(|block| block.number).max();
            if last_found > last_known || (checks.len() >= least && (last_found.is_some() || !must_have_logs)) {
                return Ok(checks);
            }
        }
        Err(Stop::Narrow(LogsOutcome::Unusable))
    }

    async fn ask_again(&self, answer: &Answer, wanted: LogRange) -> Step {
        let check = self.all(vec![Ask::new(&answer.filter, wanted)]).await?;
        for answer in &check.answers {
            if !answer.link.is_shown_to_keep(wanted.from).await {
                return Err(Stop::Narrow(LogsOutcome::Unusable));
            }
        }
        Ok(check)
    }

    /// `None` if there is no other way to the block's logs, and no more than a suspicion.
    async fn whole_block(&self, answer: &Answer, number: u64) -> Step<Option<RangeLogs>> {
        let ask = Ask::new(&answer.filter, LogRange::exactly(number, number));
        let is_caught = answer.suspicion == Suspicion::Caught;
        let most_calls = if is_caught || answer.size.logs >= WORTH_EACH_RECEIPT { usize::MAX } else { 0 };
        if let Some(found) = self.read_receipts(ask, most_calls).await {
            return Ok(Some(found));
        }
        if longest_list(ask.filter) > 1 {
            return self.halves(ask).await.map(Some);
        }
        if !answer.link.learned.borrow().limits.cuts.is_at_cap(answer.size) {
            return Ok(None);
        }
        let said = format!("it cuts block {number} at {} logs", answer.size.logs);
        Err(Stop::Failed(answer.link.explain(&Refusal::new(Cause::TooManyResults, said), Method::Logs)))
    }
}

/// Adds the best of the checks, if it has logs that `found` lacks, and notes what that shows.
fn take_news(found: RangeLogs, Doubt { answer, part }: &Doubt, checks: Vec<RangeLogs>, audit: &Audit) -> Step {
    let counts: Vec<u64> = checks.iter().map(RangeLogs::count).collect();
    let Some(best) = checks.into_iter().max_by_key(RangeLogs::count) else { return Ok(found) };
    let Some(first_missed) = lacking(&found.blocks, &best.blocks).first().map(|block| block.number) else {
        // A check that is about as large as the answer may have been cut at the same log.
        let is_as_large = |check: &Rc<Answer>| check.size.may_be_cut() && check.size.reaches(answer.size.with_slack());
        let is_narrower = |check: &Rc<Answer>| check.ends != answer.ends || check.filter != answer.filter;
        let proves_nothing = best.answers.iter().any(|check| is_as_large(check) && is_narrower(check));
        return if proves_nothing { judged(found, best, audit) } else { Ok(found) };
    };

    if answer.size.may_be_cut() {
        audit.note_cut(answer.size);
        let limits = &mut answer.link.learned.borrow_mut().limits;
        if limits.cuts.note_cut(answer.size) {
            limits.max_results = Some(answer.size.logs);
        }
    }
    let head = answer.link.learned.borrow().head.unwrap_or(0);
    let backends_differ = counts.iter().any(|count| *count != counts[0]);
    if (!answer.size.may_be_cut() || backends_differ) && first_missed + ORDINARY_LAG <= head {
        audit.note_lag(first_missed, head);
    }

    match (part, &best.answers[..]) {
        (Part::Start(_), _) => Err(Stop::Narrow(LogsOutcome::TooManyLogs(None))),
        // The rest is planned afresh: taking it here, one answer after another, would hold it all in memory.
        (Part::End(wanted, _), [next]) if next.size.may_be_cut() && next.size.reaches(answer.size.with_slack()) => {
            let cut_at = next.ends.map(|(_, last)| last).filter(|last| *last <= wanted.to && *last > wanted.from);
            match cut_at.filter(|_| answer.size.may_be_cut()) {
                Some(_) => Ok(RangeLogs { cut_at, ..found.join(best).map_err(Stop::Conflict)? }),
                None => judged(found, best, audit),
            }
        }
        _ => judged(found, best, audit),
    }
}

/// The new answers have silences of their own.
fn judged(found: RangeLogs, more: RangeLogs, audit: &Audit) -> Step {
    let mut found = found.join(more).map_err(Stop::Conflict)?;
    audit.judge(&mut found);
    Ok(found)
}
