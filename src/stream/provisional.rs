//! Which covered blocks must be read again, and when.
//!
//! A node answers "success" for blocks that it does not have yet, so nothing near the head is believed at once, and
//! neither is a silence further back that a lagging backend could explain.

use crate::timeline::ChainHeights;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// One reading of a block, so many milliseconds after the one before.
struct Pass {
    delay: f64,
    is_last: bool,
}

const fn pass(delay: f64, is_last: bool) -> Pass {
    Pass { delay, is_last }
}

/// A span stores its place in this list, and moves on to the next place unless its pass is a last one.
const PASSES: [Pass; 7] = [
    // Near the head: over two minutes in all.
    pass(1_500.0, false),
    pass(12_000.0, false),
    pass(47_000.0, false),
    pass(60_000.0, true),
    // A silence in history.
    pass(1_500.0, false),
    pass(12_000.0, true),
    // What a backend said before it was caught out.
    pass(0.0, true),
];
const NEAR_HEAD: u8 = 0;
/// This pass also waits until its blocks are settled.
const WHEN_SETTLED: u8 = 3;
const SILENCE: u8 = 4;
const SILENCE_AGAIN: u8 = 5;
const DISCREDITED: u8 = 6;

/// Blocks to read again now.
pub struct Due {
    pub blocks: Range<u64>,
    /// They were read only a moment ago, near the head, where a late log is nothing unusual.
    pub is_fresh: bool,
    /// The first of them is about to be believed for good.
    pub is_settling: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Provisional {
    /// Ascending, and disjoint.
    spans: Vec<Span>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Span {
    from: u64,
    /// Exclusive.
    end: u64,
    pass: u8,
    /// When the first and the last of its blocks were last read, by the clock of that worker.
    first_read: f64,
    last_read: f64,
}

impl Span {
    fn delay(&self) -> f64 {
        PASSES[usize::from(self.pass)].delay
    }

    /// Zero when it is due.
    fn wait(&self, now: f64) -> f64 {
        (self.last_read + self.delay() - now).max(0.0)
    }

    /// The end of the part that its pass may read.
    fn readable_end(&self, unsettled: u64) -> u64 {
        if self.pass == WHEN_SETTLED { self.end.min(unsettled) } else { self.end }
    }
}

impl Provisional {
    pub fn first(&self) -> Option<u64> {
        self.spans.first().map(|span| span.from)
    }

    pub fn first_near_head(&self) -> Option<u64> {
        self.spans.iter().find(|span| span.pass <= WHEN_SETTLED).map(|span| span.from)
    }

    /// The first block of history that no two readings, some time apart, have agreed on.
    pub fn first_in_doubt(&self) -> Option<u64> {
        self.spans.iter().find(|span| matches!(span.pass, SILENCE | DISCREDITED)).map(|span| span.from)
    }

    /// The clock of the worker that stored them may have been ahead of this one's, or behind it.
    pub fn note_opening(&mut self, now: f64) {
        for span in &mut self.spans {
            (span.first_read, span.last_read) = (span.first_read.min(now), span.last_read.min(now));
            // A silence has only this one long wait, so it is sat out on one clock.
            if span.pass == SILENCE_AGAIN {
                (span.first_read, span.last_read) = (now, now);
            }
        }
    }

    pub fn add_near_head(&mut self, blocks: Range<u64>, now: f64) {
        self.add(blocks, NEAR_HEAD, now);
    }

    pub fn add_silence(&mut self, blocks: Range<u64>, now: f64) {
        self.add(blocks, SILENCE, now);
    }

    pub fn add_discredited(&mut self, blocks: Range<u64>, now: f64) {
        // They cannot wait for the turn of a silence among them.
        let is_within = |span: &Span| blocks.start <= span.from && span.end <= blocks.end;
        self.spans.retain(|span| !(matches!(span.pass, SILENCE | SILENCE_AGAIN) && is_within(span)));
        self.add(blocks, DISCREDITED, now);
    }

    /// Blocks that are provisional already keep their passes.
    fn add(&mut self, Range { start: mut from, end }: Range<u64>, pass: u8, now: f64) {
        let mut at = self.spans.partition_point(|span| span.end <= from);
        while from < end {
            let gap_end = self.spans.get(at).map_or(end, |next| next.from.min(end));
            if from < gap_end {
                self.spans.insert(at, Span { from, end: gap_end, pass, first_read: now, last_read: now });
            }
            (from, at) = (self.spans[at].end, at + 1);
        }
        self.join(now);
    }

    /// Forgets the blocks below `block`.
    pub fn release(&mut self, block: u64) {
        self.spans.retain_mut(|span| {
            span.from = span.from.max(block);
            span.from < span.end
        });
    }

    pub fn truncate(&mut self, end: u64) {
        self.spans.retain_mut(|span| {
            span.end = span.end.min(end);
            span.from < span.end
        });
    }

    /// The newest run of blocks that are due, up to `most` of them: an app cares most about the newest.
    pub fn due(&self, now: f64, tip: ChainHeights, most: u64) -> Option<Due> {
        let unsettled = tip.unconfirmed();
        // A node that lacks a block cannot confirm it.
        let mut due = self.readable(unsettled).rev().filter(|span| span.wait(now) == 0.0 && span.from <= tip.head);
        let newest = due.next()?;
        let end = newest.readable_end(unsettled).min(tip.head + 1);
        let (mut oldest, least) = (newest, end.saturating_sub(most));
        for span in due {
            if span.readable_end(unsettled) == oldest.from && oldest.from > least {
                oldest = span;
            }
        }
        let (is_fresh, is_settling) = (oldest.pass == NEAR_HEAD, oldest.pass == WHEN_SETTLED);
        Some(Due { blocks: oldest.from.max(least)..end, is_fresh, is_settling })
    }

    pub fn discredited(&self) -> Option<Due> {
        let span = self.spans.iter().find(|span| span.pass == DISCREDITED)?;
        Some(Due { blocks: span.from..span.end, is_fresh: false, is_settling: false })
    }

    /// Milliseconds until something is due.
    pub fn wait(&self, now: f64, unsettled: u64) -> Option<f64> {
        self.readable(unsettled).map(|span| span.wait(now)).reduce(f64::min)
    }

    /// The blocks from `from` up to `end` were read again, and `silences` were still not vouched for.
    pub fn note_read(&mut self, from: u64, end: u64, silences: &[Range<u64>], now: f64) {
        // Any other pass is itself one of the readings that a silence gets.
        let is_first = self.spans.iter().any(|span| span.pass == DISCREDITED && span.from < end && from < span.end);
        let mut spans = Vec::with_capacity(self.spans.len() + 2);
        for span in &self.spans {
            // A reading that only happens to cover a span does not use up its next pass.
            let end = if span.wait(now) == 0.0 { end } else { from };
            let (start, stop) = (from.clamp(span.from, span.end), end.clamp(span.from, span.end));
            if start == stop {
                spans.push(*span);
                continue;
            }
            spans.push(Span { end: start, ..*span });
            if !PASSES[usize::from(span.pass)].is_last {
                spans.push(Span { from: start, end: stop, pass: span.pass + 1, first_read: now, last_read: now });
            }
            spans.push(Span { from: stop, ..*span });
        }
        spans.retain(|span| span.from < span.end);
        self.spans = spans;
        for silence in silences.iter().filter(|_| is_first) {
            self.add_silence(silence.clone(), now);
        }
        self.join(now);
    }

    fn readable(&self, unsettled: u64) -> impl DoubleEndedIterator<Item = &Span> {
        self.spans.iter().filter(move |span| span.from < span.readable_end(unsettled))
    }

    /// Neighbours that were read at about the same time, or are both overdue, share a request.
    fn join(&mut self, now: f64) {
        self.spans.dedup_by(|later, earlier| {
            let close = (later.last_read - earlier.first_read).abs() < earlier.delay()
                || (earlier.wait(now) == 0.0 && later.wait(now) == 0.0);
            let joined = earlier.end == later.from && earlier.pass == later.pass && close;
            if joined {
                earlier.end = later.end;
                earlier.first_read = earlier.first_read.min(later.first_read);
                earlier.last_read = earlier.last_read.max(later.last_read);
            }
            joined
        });
    }
}
