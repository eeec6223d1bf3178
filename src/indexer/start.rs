//! Where a subscription starts: at the first block that came after the call that made it.

use super::moment::Moment;
use super::{Indexer, Session};
use crate::error::Result;
use crate::fold::Fold;
use crate::hub::Confirmations;
use crate::protocol::Called;
use crate::timeline::{Position, Timeline};
use std::rc::Rc;

/// Milliseconds before a node that has failed is asked again.
const RETRY_INTERVAL: f64 = 2_000.0;

/// What was known of the chain when a subscription was asked for.
pub struct Call {
    at: Moment,
    confirmations: Confirmations,
    timeline: Rc<dyn Timeline>,
    /// The first block that the subscription may need. A reorg moves it down.
    earliest: Position,
    /// The head was known, so the subscription starts at `earliest`.
    is_exact: bool,
}

impl Indexer {
    /// `None` if there is no generation to say anything of the chain.
    pub(super) fn note_call(&self, called: &Called, confirmations: Confirmations) -> Option<Call> {
        let folds: Vec<_> = self.generations.canonical().into_iter().chain(self.generations.successor()).collect();
        let informed = folds.iter().find(|fold| self.knows_head(fold));
        let fold = informed.or(folds.first())?;
        let after =
            |head: Option<u64>| first_held_back(&**fold.timeline(), head.map_or(0, |head| head + 1), confirmations);
        let was_delayed = called.age > 0;
        let earliest = if was_delayed {
            // The worker may have seen later blocks while the call was on its way.
            after(called.head)
        } else if self.as_of(fold).caught_up {
            confirmations.gate(fold)
        } else {
            after(fold.timeline().progress().head)
        };
        Some(Call {
            at: Moment::ago(&*self.database.runtime, called.age as f64),
            confirmations,
            timeline: fold.timeline().clone(),
            earliest: fold.timeline().position(earliest),
            is_exact: informed.is_some() && !was_delayed,
        })
    }

    /// The first block that is news to the subscriber. If no head was known at the call, this waits for a node.
    pub(super) async fn first_block(&self, session: &Session, call: Option<&Call>) -> Result<u64> {
        let Some(call) = call else { return Ok(0) };
        let earliest = || call.timeline.valid_until(&call.earliest);
        while !call.is_exact && !self.around.pool.is_empty() {
            self.signals.status.until(|| self.may_ask_node(session).transpose()).await?;
            match Box::pin(self.block_times.first_block_since(&self.around.pool, call.at, earliest())).await {
                Ok(first) => return Ok(first_held_back(&*call.timeline, first, call.confirmations).max(earliest())),
                Err(_shown_by_the_fetcher) => self.database.runtime.sleep(RETRY_INTERVAL).await,
            }
        }
        Ok(earliest())
    }

    fn knows_head(&self, fold: &Fold) -> bool {
        // With no node to ask, the last head that was stored or pushed is all that there is.
        self.around.pool.is_empty() || self.running_fetcher(fold).is_some_and(|running| running.knows_head())
    }

    /// The fetcher finds out when a node is back, so a subscription adds no request to a stall.
    fn may_ask_node(&self, session: &Session) -> Result<Option<()>> {
        let Some(fold) = self.own_fold(session).ok().flatten().or(self.generations.canonical()) else {
            return Err(self.no_generation());
        };
        let has_answered = || self.running_fetcher(&fold).is_some_and(|running| running.fetcher.trouble().is_none());
        match self.halt_of(&fold) {
            Some(halt) => Err(halt),
            None => Ok((self.around.pool.is_empty() || has_answered()).then_some(())),
        }
    }
}

/// The first block that `confirmations` held back when the chain ended before block `end`.
fn first_held_back(timeline: &dyn Timeline, end: u64, confirmations: Confirmations) -> u64 {
    end.saturating_sub(match confirmations {
        Confirmations::Depth(depth) => depth,
        Confirmations::Final => timeline.progress().heights.map_or(0, |tip| tip.head + 1 - tip.unsettled),
    })
}
