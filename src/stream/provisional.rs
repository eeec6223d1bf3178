//! Which covered blocks must be read again, and when.
//!
//! A node answers "success" for blocks that it does not have yet, so nothing near the head is believed at once.

use serde::{Deserialize, Serialize};

/// Milliseconds from one reading of a block to the next. The last also waits until the block is settled.
const DELAYS: [f64; 3] = [1_500.0, 12_000.0, 60_000.0];
const LAST_PASS: u8 = DELAYS.len() as u8 - 1;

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
    /// When the first and the last of its blocks were last read, by the wall clock.
    first_read: f64,
    last_read: f64,
}

impl Span {
    fn delay(&self) -> f64 {
        DELAYS[usize::from(self.pass.min(LAST_PASS))]
    }

    /// Zero when it is due. A clock that was set back must not put it off.
    fn wait(&self, now: f64) -> f64 {
        if now < self.last_read - self.delay() { 0.0 } else { (self.last_read + self.delay() - now).max(0.0) }
    }

    /// The end of the part that its pass may read.
    fn readable_end(&self, unsettled: u64) -> u64 {
        if self.pass == LAST_PASS { self.end.min(unsettled) } else { self.end }
    }
}

impl Provisional {
    pub fn first(&self) -> Option<u64> {
        self.spans.first().map(|span| span.from)
    }

    pub fn add(&mut self, from: u64, end: u64, now: f64) {
        if from < end {
            self.spans.push(Span { from, end, pass: 0, first_read: now, last_read: now });
            self.join(now);
        }
    }

    pub fn truncate(&mut self, end: u64) {
        self.spans.retain_mut(|span| {
            span.end = span.end.min(end);
            span.from < span.end
        });
    }

    /// The first run of blocks to read again now, as a start and an exclusive end.
    pub fn due(&self, now: f64, unsettled: u64) -> Option<(u64, u64)> {
        let mut due = self.readable(unsettled).filter(|span| span.wait(now) == 0.0);
        let first = due.next()?;
        let mut end = first.readable_end(unsettled);
        for span in due {
            if span.from == end {
                end = span.readable_end(unsettled);
            }
        }
        Some((first.from, end))
    }

    /// Milliseconds until something is due.
    pub fn wait(&self, now: f64, unsettled: u64) -> Option<f64> {
        self.readable(unsettled).map(|span| span.wait(now)).reduce(f64::min)
    }

    pub fn covers(&self, block: u64) -> bool {
        self.spans.iter().any(|span| (span.from..span.end).contains(&block))
    }

    /// The blocks from `from` up to `end` were read again.
    pub fn note_read(&mut self, from: u64, end: u64, now: f64) {
        let mut spans = Vec::with_capacity(self.spans.len() + 2);
        for span in &self.spans {
            let (start, stop) = (from.clamp(span.from, span.end), end.clamp(span.from, span.end));
            spans.push(Span { end: start, ..*span });
            if span.pass < LAST_PASS {
                spans.push(Span { from: start, end: stop, pass: span.pass + 1, first_read: now, last_read: now });
            }
            spans.push(Span { from: stop, ..*span });
        }
        spans.retain(|span| span.from < span.end);
        self.spans = spans;
        self.join(now);
    }

    fn readable(&self, unsettled: u64) -> impl Iterator<Item = &Span> {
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
