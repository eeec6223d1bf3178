//! Fetches a long range as many requests at once, and hands the answers on in the order of their blocks.

use super::planner::{Plan, Planner};
use crate::chain::{B256, Block, Filter};
use crate::error::{Code, Error, Result};
use crate::rpc::{Audit, LogRange, LogsOutcome, Pool, RangeLogs, RequestLimits, Silence};
use crate::runtime::{Pending, Signal};
use futures::future::{Either, select};
use futures::stream::{self, FuturesUnordered, LocalBoxStream, StreamExt};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::task::Poll;

/// Memory is counted in logs of ordinary size. A log counts once more for each so many bytes of its data.
const DATA_BYTES_A_LOG: usize = 256;
/// The most logs that are held or expected, which is about 16 MB. Nothing more is asked for until some are taken.
const MOST_BUFFERED_LOGS: usize = 50_000;
/// Answers that are ready together are handed on together, up to so many logs.
const MOST_JOINED_LOGS: usize = 10_000;
const MOST_RANGES: usize = 512;
/// A range whose answers are unusable so many times in a row is reported, so that it is not asked for without end.
const MOST_UNUSABLE_ANSWERS: u32 = 8;

/// Called when a range is about to be asked for. Gives its filters, and a tag that comes back with its logs.
pub type Selector = Rc<dyn Fn(u64, u64) -> (Vec<Filter>, usize)>;

/// All the logs of the blocks `from..=to`, from one answer or from several in a row.
#[derive(Debug)]
pub struct ScannedRange {
    pub from: u64,
    pub to: u64,
    pub blocks: Vec<Block>,
    pub tag: usize,
    /// The number and hash of the highest block in each of the answers.
    pub highest_blocks: Vec<(u64, B256)>,
    pub silences: Vec<Silence>,
}

impl ScannedRange {
    fn append(&mut self, next: &mut Self) {
        self.to = next.to;
        self.blocks.append(&mut next.blocks);
        self.highest_blocks.append(&mut next.highest_blocks);
        self.silences.append(&mut next.silences);
    }
}

/// Covers `from..=to` with no gap. No item holds both the block `split` and the one after it. The first error is the
/// last item. Fetching runs ahead of the reader, and stops when the result is dropped.
pub fn scan(
    pool: Rc<Pool>,
    planner: Rc<Planner>,
    audit: Rc<Audit>,
    from: u64,
    to: u64,
    split: Option<u64>,
    selector: Selector,
) -> LocalBoxStream<'static, Result<ScannedRange>> {
    planner.begin_scan();
    let scan = Rc::new(Scan {
        pool,
        planner,
        audit,
        first_block: from,
        last_block: to,
        split,
        selector,
        queue: RefCell::new((from <= to).then(|| QueuedRange::open(from, to)).into_iter().collect()),
        buffer_limit: Cell::new(MOST_BUFFERED_LOGS),
        answered: Signal::default(),
        taken: Signal::default(),
    });
    let task = scan.pool.runtime.start(Box::pin(scan.clone().run()));
    Box::pin(stream::unfold((scan, task), async |(scan, task)| {
        scan.adjust_buffer_limit();
        loop {
            match scan.take() {
                Poll::Ready(item) => return Some((item?, (scan, task))),
                Poll::Pending => scan.answered.next().await,
            }
        }
    }))
}

struct Scan {
    pool: Rc<Pool>,
    planner: Rc<Planner>,
    audit: Rc<Audit>,
    first_block: u64,
    last_block: u64,
    split: Option<u64>,
    selector: Selector,
    /// All the blocks that the reader has not taken yet, in order and with no gap.
    queue: RefCell<VecDeque<QueuedRange>>,
    /// How many logs may be held or expected for now.
    buffer_limit: Cell<usize>,
    /// Wakes the reader when a request has ended.
    answered: Signal,
    /// Wakes `run` when the reader has made room.
    taken: Signal,
}

struct QueuedRange {
    from: u64,
    to: u64,
    /// How many logs it holds, or is expected to.
    logs: usize,
    /// How often in a row the answers for its first blocks could not be used.
    unusable_answers: u32,
    stage: RangeStage,
}

enum RangeStage {
    /// Still to be asked for. `max_width` limits only the first request that is cut from it.
    Open {
        max_width: u64,
    },
    InFlight {
        requests: usize,
    },
    /// Its answers are being checked, which holds up no other range.
    InDoubt,
    Done(ScannedRange),
    Failed(Error),
}

const OPEN: RangeStage = RangeStage::Open { max_width: u64::MAX };

impl QueuedRange {
    fn open(from: u64, to: u64) -> Self {
        Self { from, to, logs: 0, unusable_answers: 0, stage: OPEN }
    }

    fn is_open(&self) -> bool {
        matches!(self.stage, RangeStage::Open { .. })
    }

    /// Its stage after answers that could not be used.
    fn retry(&mut self) -> RangeStage {
        self.unusable_answers += 1;
        if self.unusable_answers < MOST_UNUSABLE_ANSWERS {
            return OPEN;
        }
        let message = format!(
            "The answers for the blocks from {} on could not be shown to be complete. If this lasts, use another endpoint.",
            self.from
        );
        RangeStage::Failed(Code::NodeBehind.error(message).with_block(self.from))
    }
}

/// How the requests for one range have ended.
struct Completion {
    wanted: LogRange,
    tag: usize,
    /// What the range was planned under. It is absent if the range had no filters, and after a check.
    limits: Option<RequestLimits>,
    fetched: Result<LogsOutcome>,
}

impl Scan {
    async fn run(self: Rc<Self>) {
        let mut in_flight = FuturesUnordered::new();
        loop {
            let taken = self.taken.next();
            in_flight.extend(std::iter::from_fn(|| self.start_next_range()));
            if in_flight.is_empty() {
                taken.await;
            } else if let Either::Left((Some(completion), _)) = select(in_flight.next(), taken).await {
                in_flight.extend(self.complete(completion));
                self.answered.raise();
            }
        }
    }

    /// Asks for the first blocks that are still open, if there is room for them. Nothing after a failure is asked for.
    fn start_next_range(&self) -> Option<Pending<Completion>> {
        let queue = &mut *self.queue.borrow_mut();
        let index = queue.iter().position(|range| range.is_open() || matches!(range.stage, RangeStage::Failed(_)))?;
        let QueuedRange { from, to, stage: RangeStage::Open { max_width }, .. } = queue[index] else { return None };
        let last = self.split.filter(|split| (from..to).contains(split)).unwrap_or(to);
        let limits = self.pool.request_limits(from);
        let plan = self.planner.plan(from, max_width.min(last - from + 1), &limits);
        // The first range in the queue is never held back, since all the others wait for it.
        if index > 0 && !self.has_room(queue, &plan, &limits) {
            return None;
        }

        let wanted = self.with_margins(from, plan.width, max_width.min(limits.max_blocks));
        let (filters, tag) = (self.selector)(from, wanted.to);
        let requests_for = |filter: &Filter| filter.addresses.len().max(1).div_ceil(limits.max_addresses as usize);
        reopen_after(queue, index, wanted.to);
        queue[index].logs = plan.expected_logs;
        queue[index].stage = RangeStage::InFlight { requests: filters.iter().map(requests_for).sum() };

        let (pool, audit) = (self.pool.clone(), self.audit.clone());
        let limits = (!filters.is_empty()).then_some(limits);
        Some(Box::pin(
            async move { Completion { wanted, tag, limits, fetched: pool.logs(&filters, wanted, &audit).await } },
        ))
    }

    fn has_room(&self, queue: &VecDeque<QueuedRange>, plan: &Plan, limits: &RequestLimits) -> bool {
        let (mut ranges_in_flight, mut requests_in_flight, mut logs) = (0, 0, plan.expected_logs);
        for range in queue {
            logs += range.logs;
            if let RangeStage::InFlight { requests } = range.stage {
                ranges_in_flight += 1;
                requests_in_flight += requests;
            }
        }
        ranges_in_flight < plan.max_in_flight
            && requests_in_flight < limits.max_in_flight
            && logs <= self.buffer_limit.get()
            && queue.len() <= MOST_RANGES
    }

    /// The margins count towards `max_width`, so they may leave room for fewer than `width` blocks. They never reach
    /// outside the scan.
    fn with_margins(&self, from: u64, width: u64, max_width: u64) -> LogRange {
        let margin = self.audit.margin(width);
        let before = margin.min(from - self.first_block);
        let room = max_width - before;
        // The last range needs no margin after it, and is not worth splitting to make room for one.
        let is_last = self.last_block - from < width.min(room);
        let to = if is_last { self.last_block } else { from + width.min(room - margin) - 1 };
        LogRange { from, to, before, after: margin.min(self.last_block - to) }
    }

    /// Moves a range to its next stage. If its answers are in doubt, gives the check that settles them.
    #[inline(never)]
    fn complete(&self, Completion { wanted, tag, limits, fetched }: Completion) -> Option<Pending<Completion>> {
        let LogRange { from, to, before, .. } = wanted;
        let queue = &mut *self.queue.borrow_mut();
        let index = queue.iter().position(|range| range.from == from)?;
        let was_checked = matches!(queue[index].stage, RangeStage::InDoubt);
        let mut check = None;
        queue[index].logs = 0;
        queue[index].stage = match fetched {
            Ok(LogsOutcome::Logs(found)) => {
                let last = found.cut_at.map_or(to, |cut_at| cut_at - 1);
                // The planner has heard of a checked answer already, unless the check found it cut short.
                if !was_checked || last < to {
                    let limits = limits.unwrap_or_else(|| self.pool.request_limits(from));
                    self.planner.note_answer(from, last, &found, &limits);
                }
                reopen_after(queue, index, last);
                let logs = found.blocks.iter().flat_map(|block| &block.logs);
                queue[index].logs = logs.map(|log| 1 + log.data.len() / DATA_BYTES_A_LOG).sum();
                if found.is_in_doubt() {
                    check = Some(self.check(*found, wanted, tag));
                    RangeStage::InDoubt
                } else {
                    let RangeLogs { blocks, highest_blocks, silences, .. } = *found;
                    RangeStage::Done(ScannedRange { from, to: last, blocks, tag, highest_blocks, silences })
                }
            }
            Ok(LogsOutcome::TooWide(max_width)) => RangeStage::Open { max_width },
            Ok(LogsOutcome::TooManyLogs(suggested)) => {
                self.planner.note_refusal(from, to, suggested.is_some());
                let max_width = suggested.map_or(to - from, |width| width.saturating_sub(before));
                RangeStage::Open { max_width: max_width.max(1) }
            }
            Ok(LogsOutcome::Unusable) => queue[index].retry(),
            Err(error) => RangeStage::Failed(error),
        };
        join_open_neighbours(queue, index);
        check
    }

    fn check(&self, found: RangeLogs, wanted: LogRange, tag: usize) -> Pending<Completion> {
        let (pool, audit) = (self.pool.clone(), self.audit.clone());
        Box::pin(
            async move { Completion { wanted, tag, limits: None, fetched: pool.confirm(found, wanted, &audit).await } },
        )
    }

    /// Answers that come faster than the reader takes them only fill memory, so less is then asked for ahead.
    fn adjust_buffer_limit(&self) {
        let waits_for_reader =
            matches!(self.queue.borrow().front().map(|range| &range.stage), Some(RangeStage::Done(_)));
        let limit = self.buffer_limit.get();
        let limit = if waits_for_reader { limit - MOST_JOINED_LOGS } else { limit + MOST_JOINED_LOGS };
        self.buffer_limit.set(limit.clamp(2 * MOST_JOINED_LOGS, MOST_BUFFERED_LOGS));
    }

    /// Takes what is ready at the front of the queue. `Ready(None)` is the end of the scan.
    fn take(&self) -> Poll<Option<Result<ScannedRange>>> {
        let queue = &mut *self.queue.borrow_mut();
        if queue.front().is_some_and(|range| !matches!(range.stage, RangeStage::Done(_) | RangeStage::Failed(_))) {
            return Poll::Pending;
        }
        let (mut taken, mut logs) = match queue.pop_front() {
            Some(QueuedRange { stage: RangeStage::Done(first), logs, .. }) => (first, logs),
            Some(QueuedRange { stage: RangeStage::Failed(error), .. }) => {
                queue.clear();
                return Poll::Ready(Some(Err(error)));
            }
            _ => return Poll::Ready(None),
        };
        while let Some(QueuedRange { stage: RangeStage::Done(next), logs: next_logs, .. }) = queue.front_mut() {
            logs += *next_logs;
            if next.tag != taken.tag || self.split == Some(taken.to) || logs > MOST_JOINED_LOGS {
                break;
            }
            taken.append(next);
            queue.pop_front();
        }
        self.taken.raise();
        Poll::Ready(Some(Ok(taken)))
    }
}

/// Ends the range at `index` with the block `last`, and queues the rest of it as open.
fn reopen_after(queue: &mut VecDeque<QueuedRange>, index: usize, last: u64) {
    let old_last = std::mem::replace(&mut queue[index].to, last);
    if last < old_last {
        queue.insert(index + 1, QueuedRange::open(last + 1, old_last));
    }
}

/// Joins open ranges around `index`, so that the blocks which a narrower request leaves over need no request of their own.
fn join_open_neighbours(queue: &mut VecDeque<QueuedRange>, index: usize) {
    for left in (index.saturating_sub(1)..=index + 1).rev() {
        let both_are_open = [left, left + 1].iter().all(|at| queue.get(*at).is_some_and(QueuedRange::is_open));
        if both_are_open && let Some(right) = queue.remove(left + 1) {
            queue[left].to = right.to;
        }
    }
}
