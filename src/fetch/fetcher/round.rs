//! One look at the head, and all that follows from it.

use super::Fetcher;
use super::delivery::{Parcel, Proof};
use crate::chain::{B256, Header};
use crate::error::{Error, Result};
use crate::fetch::scan;
use crate::stream::{Anchor, Tip};
use futures::StreamExt;
use futures::future::{join, try_join};
use std::cell::Cell;

#[derive(Default)]
pub struct Memory {
    /// The node's `finalized` block. The outer `None`: not asked yet.
    finalized: Cell<Option<Option<u64>>>,
    /// The head, the stream's revision and the `finality` setting that were last dealt with in full.
    level_with: Cell<Option<(B256, u64, Option<u64>)>>,
}

impl Fetcher {
    /// False if the receiver wanted something else than was fetched.
    pub(super) async fn round(&self) -> Result<bool> {
        if self.around.pool.is_empty() {
            return self.take_seeds(None).await;
        }
        let round = self.rounds_begun.get();
        let first = self.memory.finalized.get().is_none();
        let (head, finalized) = join(self.around.pool.latest(), self.read_finalized(first)).await;
        let head = head?;
        if let Some(finalized) = finalized? {
            self.pace.measure(&finalized, &head);
        }
        let state = || (head.hash, self.stream.revision(), self.around.conditions.get().finality);
        if self.memory.level_with.get() != Some(state()) || self.stream.is_searching() {
            if !self.follow(&head, first).await? {
                return Ok(false);
            }
            self.memory.level_with.set(Some(state()));
        }
        self.round_done.set(round);
        self.around.changed.raise();
        // The head is followed whatever happens here, so no failure here is a halt.
        self.review(self.tip(&head)).await.map_err(|error| Error { retryable: true, ..error })
    }

    async fn follow(&self, head: &Header, finalized_is_fresh: bool) -> Result<bool> {
        let stream = &self.stream;
        stream.begin(head.number).await?;
        self.find_fork(head).await?;
        let lagging = stream.top().is_some_and(|top| head.number < top.number);
        // Coverage that a witness has yet to vouch for is not current, however low the head is.
        if !lagging || (stream.head_header().is_none() && !stream.awaits_witness()) {
            self.pace.see(head);
            stream.see_head(head.clone());
        }
        if lagging {
            return Ok(true);
        }
        if !self.take_seeds(Some(head)).await? {
            return Ok(false);
        }

        let (from, goal) = (stream.next(), stream.goal(head.number));
        let history_end = self.tip(head).window().min(goal);
        if from < history_end && !self.begin_history(head, history_end - 1).await? {
            return Ok(false);
        }
        let split = (from < history_end && history_end < goal).then(|| history_end - 1);
        let fetching = self.extend(head, from, goal, history_end, split);
        match try_join(self.read_finalized(!finalized_is_fresh), fetching).await? {
            (_, Some(parcel)) => self.deliver(parcel, Proof::Headers(head), self.tip(head)).await,
            (_, None) => Ok(false),
        }
    }

    /// Takes back what a stream that has not been fetched for a while has missed, and fetches no logs.
    pub async fn align(&self) -> Result<()> {
        let head = self.around.pool.latest().await?;
        if let Some(top) = self.stream.top().filter(|top| top.number < head.number) {
            self.check(top.number).await?;
        }
        self.find_fork(&head).await
    }

    /// Cuts the stream where it leaves the chain, if it is known to, or if a low head shows it.
    async fn find_fork(&self, head: &Header) -> Result<()> {
        if self.stream.top().is_some_and(|top| head.number <= top.number)
            && let Some(number) = self.stream.check_low_head(head).await
        {
            self.check(number).await?;
        }
        while let Some(number) = self.stream.next_probe().await? {
            self.check(number).await?;
        }
        Ok(())
    }

    async fn check(&self, number: u64) -> Result<bool> {
        Ok(self.stream.check((&self.header(number).await?).into()).await == Some(true))
    }

    /// Sets a witness, so that the blocks up to it need no headers.
    pub(super) async fn begin_history(&self, head: &Header, last: u64) -> Result<bool> {
        let stream = &self.stream;
        // What an earlier visit left provisional is put right while it is still in the undo window.
        // If that fails, it is tried again after the head is reached.
        if matches!(self.review(self.tip(head)).await, Ok(false)) {
            return Ok(false);
        }
        let (revision, top) = (stream.revision(), stream.top());
        let numbers = [last, stream.start()];
        let mut headers = self.around.pool.headers(&numbers[..if top.is_some() { 1 } else { 2 }]).await?.into_iter();
        let witness = headers.next().flatten().ok_or_else(|| super::delivery::behind(last))?;
        if let Some(top) = top
            && !self.check(top.number).await?
        {
            return Ok(false);
        }
        self.pace.measure(&witness, head);
        let base = headers.next().flatten().as_ref().map(Anchor::from);
        stream.set_witness((&witness).into(), base, revision).await
    }

    /// Delivers all up to `goal` but the last batch, which it returns.
    async fn extend(
        &self,
        head: &Header,
        from: u64,
        goal: u64,
        history_end: u64,
        split: Option<u64>,
    ) -> Result<Option<Parcel>> {
        let revision = self.stream.revision();
        let mut gathered = Parcel::empty(from, revision);
        if from >= goal {
            return Ok(Some(gathered));
        }
        let mut pieces = self.scan(from, goal, split);
        while let Some(piece) = pieces.next().await {
            gathered.add(piece?)?;
            let proof = match gathered.end {
                end if end <= history_end => Proof::Witness,
                end if end < goal && gathered.is_full() => Proof::Headers(head),
                _ => continue,
            };
            self.stream.give_way().await;
            let next = Parcel::empty(gathered.end, revision);
            if !self.deliver(std::mem::replace(&mut gathered, next), proof, self.tip(head)).await? {
                return Ok(None);
            }
            if self.stream.next() < gathered.end && self.stream.revision() == revision {
                // New children had so many logs that the batch was cut short.
                self.planner.take_density_of(&self.children.planner);
                gathered = Parcel::empty(self.stream.next(), revision);
                pieces = self.scan(gathered.end, goal, split);
            }
        }
        Ok(Some(gathered))
    }

    /// Fetches damaged segments again, and reads again what is provisional and due.
    async fn review(&self, tip: Tip) -> Result<bool> {
        loop {
            let hole = self.stream.hole();
            // A node that lacks a block cannot confirm it.
            let due = || {
                self.stream.due(tip).map(|(from, end)| (from, end.min(tip.head + 1))).filter(|(from, end)| from < end)
            };
            let Some((from, end)) = hole.or_else(due) else { return Ok(true) };
            let revision = self.stream.revision();
            let mut gathered = Parcel::empty(from, revision);
            let mut pieces = self.scan(from, end, None);
            while let Some(piece) = pieces.next().await {
                gathered.add(piece?)?;
                if hole.is_none() && gathered.is_full() {
                    break;
                }
            }
            drop(pieces);
            if !self.deliver(gathered, Proof::OnRequest, tip).await? || self.stream.revision() != revision {
                return Ok(false);
            }
        }
    }

    fn scan(
        &self,
        from: u64,
        end: u64,
        split: Option<u64>,
    ) -> futures::stream::LocalBoxStream<'static, Result<crate::fetch::Piece>> {
        scan(self.around.pool.clone(), self.planner.clone(), from, end - 1, split, self.children.selector(&self.stream))
    }

    async fn read_finalized(&self, wanted: bool) -> Result<Option<Header>> {
        if !wanted || self.around.conditions.get().finality.is_some() {
            return Ok(None);
        }
        let header = self.around.pool.finalized().await?;
        self.memory.finalized.set(Some(header.as_ref().map(|header| header.number)));
        Ok(header)
    }

    pub(super) fn tip(&self, head: &Header) -> Tip {
        self.around.conditions.get().tip(head.number, self.memory.finalized.get().flatten())
    }
}
