//! Fetches a long range as many requests at once, and hands it on in order.

use super::planner::Planner;
use crate::chain::{B256, Block, Filter};
use crate::error::{Error, Result};
use crate::rpc::{Allowance, Audit, Fetched, Found, Pool, Silence, Wanted};
use crate::runtime::{Pending, Signal};
use futures::future::{Either, select};
use futures::stream::{self, FuturesUnordered, LocalBoxStream, StreamExt};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

/// Held or expected, in logs of ordinary size: about 16 MB. Nothing more is asked for until some is taken.
const MAX_WEIGHT: usize = 50_000;
const MAX_SPANS: usize = 512;
/// Answers that are ready together become one piece, up to this weight.
const PIECE_WEIGHT: usize = 10_000;

/// Called when a range is about to be asked for. Gives its filters, and a tag that comes back on the piece.
pub type Selector = Rc<dyn Fn(u64, u64) -> (Vec<Filter>, usize)>;

#[derive(Debug)]
pub struct Piece {
    pub from: u64,
    pub to: u64,
    pub blocks: Vec<Block>,
    pub tag: usize,
    /// The highest block of each answer that went into it.
    pub tops: Vec<(u64, B256)>,
    pub silences: Vec<Silence>,
}

/// Contiguous, whole pieces that cover `from..=to`, none of which holds both `split` and `split + 1`. Ends after the
/// first error. Fetching runs ahead of the reader, and stops when the stream is dropped.
pub fn scan(
    pool: Rc<Pool>,
    planner: Rc<Planner>,
    audit: Rc<Audit>,
    from: u64,
    to: u64,
    split: Option<u64>,
    selector: Selector,
) -> LocalBoxStream<'static, Result<Piece>> {
    planner.begin();
    let spans = (from <= to).then_some(Span { from, to, weight: 0, stage: Stage::Open { max_width: u64::MAX } });
    let spans = RefCell::new(spans.into_iter().collect());
    let (room, filled, taken) = (Cell::new(MAX_WEIGHT), Signal::default(), Signal::default());
    let scan = Rc::new(Scan { pool, planner, audit, bounds: (from, to), split, selector, spans, room, filled, taken });
    let task = scan.pool.runtime.start(Box::pin(scan.clone().run()));
    Box::pin(stream::unfold((scan, task), async |(scan, task)| {
        scan.fit_room();
        let piece = scan.filled.until(|| scan.take()).await?;
        Some((piece, (scan, task)))
    }))
}

struct Scan {
    pool: Rc<Pool>,
    planner: Rc<Planner>,
    audit: Rc<Audit>,
    /// The first and the last block. No margin goes beyond them.
    bounds: (u64, u64),
    split: Option<u64>,
    selector: Selector,
    /// Contiguous: all that has not been taken.
    spans: RefCell<VecDeque<Span>>,
    /// The most weight, for now.
    room: Cell<usize>,
    filled: Signal,
    taken: Signal,
}

struct Span {
    from: u64,
    to: u64,
    weight: usize,
    stage: Stage,
}

enum Stage {
    /// `max_width` bounds the first range that is cut from it.
    Open {
        max_width: u64,
    },
    Asked {
        calls: usize,
    },
    /// Its answers are being checked, which holds up no other range.
    InDoubt,
    Done(Piece),
    Failed(Error),
}

struct Answered {
    wanted: Wanted,
    tag: usize,
    /// `None` if there was nothing to ask.
    allowance: Option<Allowance>,
    fetched: Result<Fetched>,
}

impl Scan {
    async fn run(self: Rc<Self>) {
        let mut asked = FuturesUnordered::new();
        loop {
            let taken = self.taken.next();
            asked.extend(std::iter::from_fn(|| self.ask()));
            if asked.is_empty() {
                taken.await;
            } else if let Either::Left((Some(answered), _)) = select(asked.next(), taken).await {
                asked.extend(self.note(answered));
                self.filled.raise();
            }
        }
    }

    /// Starts on the first range that is still open, if there is room for it.
    fn ask(&self) -> Option<Pending<Answered>> {
        let spans = self.spans.borrow();
        let at = spans.iter().position(|span| matches!(span.stage, Stage::Open { .. } | Stage::Failed(_)))?;
        let Span { from, to: end, stage: Stage::Open { max_width }, .. } = spans[at] else { return None };
        let room = self.split.filter(|split| (from..end).contains(split)).unwrap_or(end) - from + 1;
        let allowance = self.pool.allowance(from);
        let plan = self.planner.plan(from, room.min(max_width), &allowance);

        let (mut ranges, mut calls, mut weight) = (0, 0, plan.expected_logs);
        for span in spans.iter() {
            weight += span.weight;
            if let Stage::Asked { calls: own } = span.stage {
                ranges += 1;
                calls += own;
            }
        }
        // The front is never held back: all that is held waits for it.
        if at > 0
            && (ranges >= plan.window
                || calls >= allowance.calls
                || weight > self.room.get()
                || spans.len() > MAX_SPANS)
        {
            return None;
        }
        drop(spans);

        let wanted = self.with_margins(from, plan.width, max_width, &allowance);
        let to = wanted.to;
        let (filters, tag) = (self.selector)(from, to);
        let calls =
            filters.iter().map(|filter| filter.addresses.len().max(1).div_ceil(allowance.addresses as usize)).sum();
        let mut spans = self.spans.borrow_mut();
        spans[at] = Span { from, to, weight: plan.expected_logs, stage: Stage::Asked { calls } };
        if to < end {
            spans.insert(at + 1, Span { from: to + 1, to: end, weight: 0, stage: Stage::Open { max_width: u64::MAX } });
        }
        let (pool, audit) = (self.pool.clone(), self.audit.clone());
        let allowance = (!filters.is_empty()).then_some(allowance);
        Some(Box::pin(async move {
            Answered { wanted, tag, allowance, fetched: pool.logs(&filters, wanted, &audit).await }
        }))
    }

    /// The margins count against the caps, so they may leave less room for the range itself.
    fn with_margins(&self, from: u64, width: u64, max_width: u64, allowance: &Allowance) -> Wanted {
        let (margin, (first, last)) = (self.audit.margin(width), self.bounds);
        let before = margin.min(from - first);
        let room = max_width.min(allowance.blocks) - before;
        // The last range needs no margin after it, and is not worth splitting to make room for one.
        let to = if last - from < width.min(room) { last } else { from + width.min(room - margin) - 1 };
        Wanted { from, to, before, after: margin.min(last - to) }
    }

    /// Gives the check of what is in doubt, if any is.
    #[inline(never)]
    fn note(&self, Answered { wanted, tag, allowance, fetched }: Answered) -> Option<Pending<Answered>> {
        let (Wanted { from, to, before, .. }, mut check) = (wanted, None);
        let mut spans = self.spans.borrow_mut();
        let at = spans.iter().position(|span| span.from == from)?;
        let is_checked = matches!(spans[at].stage, Stage::InDoubt);
        spans[at].weight = 0;
        spans[at].stage = match fetched {
            Ok(Fetched::Whole(found)) => {
                let found = *found;
                let end = found.cut_at.unwrap_or(to + 1);
                if !is_checked || end <= to {
                    self.planner.served(from, end - 1, &found, &allowance.unwrap_or_else(|| self.pool.allowance(from)));
                }
                if end <= to {
                    spans[at].to = end - 1;
                    spans.insert(at + 1, Span { from: end, to, weight: 0, stage: Stage::Open { max_width: u64::MAX } });
                }
                let logs = found.blocks.iter().flat_map(|block| &block.logs);
                spans[at].weight = logs.map(|log| 1 + log.data.len() / 256).sum();
                if found.is_in_doubt() {
                    check = Some(self.confirm(found, wanted, tag));
                    Stage::InDoubt
                } else {
                    let Found { blocks, tops, silences, .. } = found;
                    Stage::Done(Piece { from, to: end - 1, blocks, tag, tops, silences })
                }
            }
            Ok(Fetched::TooWide(max_width)) => Stage::Open { max_width },
            Ok(Fetched::TooFull(hint)) => {
                self.planner.too_full(from, to, hint.is_some());
                Stage::Open { max_width: hint.map_or(to - from, |hint| hint.saturating_sub(before)).max(1) }
            }
            Ok(Fetched::Again) => Stage::Open { max_width: u64::MAX },
            Err(error) => Stage::Failed(error),
        };
        // Open neighbours become one, so that what a narrower range leaves over needs no call of its own.
        for left in [at + 1, at, at.wrapping_sub(1)] {
            let is_open = |at: usize| spans.get(at).is_some_and(|span| matches!(span.stage, Stage::Open { .. }));
            if is_open(left)
                && is_open(left + 1)
                && let Some(right) = spans.remove(left + 1)
            {
                spans[left].to = right.to;
            }
        }
        check
    }

    fn confirm(&self, found: Found, wanted: Wanted, tag: usize) -> Pending<Answered> {
        let (pool, audit) = (self.pool.clone(), self.audit.clone());
        Box::pin(async move {
            Answered { wanted, tag, allowance: None, fetched: pool.confirm(found, wanted, &audit).await }
        })
    }

    /// Answers that come faster than they are taken only lie about in memory, so less is then asked for ahead.
    fn fit_room(&self) {
        let is_ready = self.spans.borrow().front().is_some_and(|span| matches!(span.stage, Stage::Done(_)));
        let room = if is_ready { self.room.get() - PIECE_WEIGHT } else { self.room.get() + PIECE_WEIGHT };
        self.room.set(room.clamp(2 * PIECE_WEIGHT, MAX_WEIGHT));
    }

    /// `None` to wait, and `Some(None)` at the end.
    fn take(&self) -> Option<Option<Result<Piece>>> {
        let mut spans = self.spans.borrow_mut();
        let mut taken: Option<Piece> = None;
        let mut weight = 0;
        while let Some(span) = spans.front_mut() {
            weight += span.weight;
            match (&mut span.stage, &mut taken) {
                (Stage::Failed(error), None) => {
                    let error = error.clone();
                    spans.clear();
                    return Some(Some(Err(error)));
                }
                (Stage::Done(next), taken) => {
                    let empty = || Piece { blocks: Vec::new(), tops: Vec::new(), silences: Vec::new(), ..*next };
                    let follows = |piece: &Piece| piece.tag == next.tag && Some(piece.to) != self.split;
                    if taken.as_ref().is_some_and(|piece| !follows(piece) || weight > PIECE_WEIGHT) {
                        break;
                    }
                    let piece = taken.get_or_insert_with(empty);
                    piece.to = next.to;
                    piece.blocks.append(&mut next.blocks);
                    piece.tops.append(&mut next.tops);
                    piece.silences.append(&mut next.silences);
                    spans.pop_front();
                }
                (_, None) => return None,
                (_, Some(_)) => break,
            }
        }
        self.taken.raise();
        Some(taken.map(Ok))
    }
}
