//! One look at the head, and all that follows from it.

use super::Fetcher;
use super::delivery::{Parcel, Proof};
use crate::chain::{B256, Header};
use crate::error::Result;
use crate::fetch::scan;
use crate::stream::Anchor;
use crate::timeline::ChainHeights;
use futures::StreamExt;
use futures::future::{join, try_join};
use std::cell::Cell;

#[derive(Default)]
pub struct Memory {
    /// The node's `finalized` block. The outer `None`: not asked yet.
    finalized: Cell<Option<Option<u64>>>,
    /// It was read together with this round's head.
    finalized_is_fresh: Cell<bool>,
    /// The head, the stream's revision and the `finality` setting that were last dealt with in full.
    level_with: Cell<Option<(B256, u64, Option<u64>)>>,
}

/// How a round, or a part of one, has ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Done,
    /// It stopped early, and can go on at once.
    Partial,
    /// The receiver wanted something else than was fetched, as after a reorg.
    Redirected,
}

impl Fetcher {
    /// `None` where there is no node to ask.
    pub(super) async fn read_head(&self) -> Result<Option<Header>> {
        if self.around.pool.is_empty() {
            return Ok(None);
        }
        let first = self.memory.finalized.get().is_none();
        let (head, finalized) = join(self.around.pool.latest(), self.read_finalized(first)).await;
        let head = head?;
        if let Some(finalized) = finalized? {
            self.pace.measure(&finalized, &head);
        }
        self.memory.finalized_is_fresh.set(first);
        Ok(Some(head))
    }

    /// Brings the stream level with the head, or with no head takes what the seeds have.
    pub(super) async fn round(&self, head: Option<&Header>) -> Result<Progress> {
        let Some(head) = head else {
            return Ok(if self.take_seeds(None).await? { Progress::Done } else { Progress::Redirected });
        };
        if !self.is_ahead_of(head) {
            self.low_head_since.take();
        }
        let state = || (head.hash, self.stream.revision(), self.around.conditions.get().finality);
        if self.memory.level_with.get() == Some(state()) && !self.stream.is_searching() && !self.is_ahead_of(head) {
            return Ok(Progress::Done);
        }
        let progress = self.follow(head).await?;
        self.memory.level_with.set((progress == Progress::Done).then(state));
        Ok(progress)
    }

    async fn follow(&self, head: &Header) -> Result<Progress> {
        let stream = &self.stream;
        self.find_fork(head).await?;
        Box::pin(self.judge_low_head(head)).await?;
        stream.begin(head.number).await?;
        let lagging = self.is_ahead_of(head);
        // Coverage that a witness has yet to vouch for is not current, however low the head is.
        if !lagging || (stream.head_header().is_none() && !stream.awaits_witness()) {
            self.pace.see(head);
            stream.see_head(head.clone());
        }
        if lagging {
            return Ok(Progress::Done);
        }
        if !self.take_seeds(Some(head)).await? {
            return Ok(Progress::Redirected);
        }
        let (from, level) = (stream.next(), stream.goal(head.number));
        let goal = level.min(from.saturating_add(self.head_stall.most_blocks()));
        let history_end = self.tip(head).undo_window_start().min(goal);
        if from < history_end && !self.begin_history(head, history_end - 1).await? {
            return Ok(Progress::Redirected);
        }
        let split = (from < history_end && history_end < goal).then(|| history_end - 1);
        let fetching = self.extend(head, from, goal, history_end, split);
        let (_, Some(last)) = try_join(self.read_finalized(!self.memory.finalized_is_fresh.get()), fetching).await?
        else {
            return Ok(Progress::Redirected);
        };
        // The last batch makes the stream current, so whatever is known to be wrong is put right before it.
        let is_sound =
            Box::pin(self.read_discredited(self.tip(head))).await? && self.audit.take_discredited(goal).is_none();
        if !is_sound || !self.deliver(last, Proof::Headers(head), self.tip(head)).await? {
            return Ok(Progress::Redirected);
        }
        if goal < level {
            return Ok(Progress::Partial);
        }
        self.pace.end_history();
        Ok(Progress::Done)
    }

    /// Sets a witness, so that the blocks up to it need no headers.
    pub(super) async fn begin_history(&self, head: &Header, last: u64) -> Result<bool> {
        let stream = &self.stream;
        // What an earlier visit left provisional is put right while it is still in the undo window.
        // What fails or takes long is left until the head has been reached.
        if matches!(Box::pin(self.review(self.tip(head), &mut || true)).await, Ok(Progress::Redirected)) {
            return Ok(false);
        }
        let (revision, top) = (stream.revision(), stream.top());
        let start = [stream.start()];
        let base = self.around.pool.blocks(if top.is_some() { &[] } else { &start });
        let (witness, base) = try_join(self.header(last), base).await?;
        if let Some(top) = top
            && !self.check(top.number).await?
        {
            return Ok(false);
        }
        self.pace.begin_history(stream.next(), &witness, head);
        let base = base.iter().flatten().next().map(Anchor::from);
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
            self.stream.wait_for_readers().await;
            let next = Parcel::empty(gathered.end, revision);
            if !self.deliver(std::mem::replace(&mut gathered, next), proof, self.tip(head)).await? {
                return Ok(None);
            }
            self.note_discredited().await?;
            if self.stream.next() < gathered.end && self.stream.revision() == revision {
                // New children had so many logs that the batch was cut short.
                self.planner.take_density_of(&self.children.planner);
                gathered = Parcel::empty(self.stream.next(), revision);
                pieces = self.scan(gathered.end, goal, split);
            }
        }
        Ok(Some(gathered))
    }

    pub(super) fn scan(
        &self,
        from: u64,
        end: u64,
        split: Option<u64>,
    ) -> futures::stream::LocalBoxStream<'static, Result<crate::fetch::ScannedRange>> {
        scan(
            self.around.pool.clone(),
            self.planner.clone(),
            self.audit.clone(),
            from,
            end - 1,
            split,
            self.children.selector(&self.stream),
        )
    }

    async fn read_finalized(&self, wanted: bool) -> Result<Option<Header>> {
        if !wanted || self.around.conditions.get().finality.is_some() {
            return Ok(None);
        }
        let header = self.around.pool.finalized().await?;
        self.memory.finalized.set(Some(header.as_ref().map(|header| header.number)));
        Ok(header)
    }

    pub(super) fn tip(&self, head: &Header) -> ChainHeights {
        self.around.conditions.get().tip(head.number, self.memory.finalized.get().flatten())
    }
}
