//! Reads segments back, through a small cache, and notices the damaged ones.

use super::claim::SegmentRef;
use super::{SEGMENT, SUMMARY, Stream, Summary, segment};
use crate::chain::Block;
use crate::runtime::{Pending, Signal};
use crate::store::record;
use crate::timeline::{Chunk, Damaged, Direction, SummaryFilter};
use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::rc::Rc;

/// Enough that a fold just behind the fetcher reads nothing from storage.
const CACHED_BYTES: u32 = 4 << 20;
const CACHED_SEGMENTS: usize = 32;
/// How much may be stored and not yet read before a fetcher gives way: less than a usual answer.
const LEAD_BYTES: u64 = 600 << 10;
/// Milliseconds after its last read at which a reader no longer counts as working.
const READER_PATIENCE: f64 = 60.0;

type Reading = Pending<Option<Vec<u8>>>;

#[derive(Default)]
pub struct Reader {
    /// Least recently used first.
    cache: RefCell<VecDeque<(SegmentRef, Rc<Vec<Block>>)>>,
    ahead: RefCell<Option<(SegmentRef, Reading)>>,
    /// By the checksum of their segments; loaded when first asked for.
    summaries: RefCell<Option<HashMap<u64, Summary>>>,
    damaged: RefCell<Vec<SegmentRef>>,
    /// The end of the segment that was last read forwards, and when.
    last_read: Cell<(u64, f64)>,
    on_read: Signal,
}

impl Reader {
    pub fn remember(&self, segment: SegmentRef, blocks: Rc<Vec<Block>>) {
        let mut cache = self.cache.borrow_mut();
        cache.retain(|(known, _)| known.first != segment.first);
        cache.push_back((segment, blocks));
        let mut bytes: u32 = cache.iter().map(|(segment, _)| segment.bytes).sum();
        while cache.len() > CACHED_SEGMENTS || (cache.len() > 2 && bytes > CACHED_BYTES) {
            bytes -= cache.pop_front().map_or(0, |(segment, _)| segment.bytes);
        }
    }

    pub fn written(&self, segment: SegmentRef, blocks: Vec<Block>, summary: Option<Summary>) {
        self.remember(segment, Rc::new(blocks));
        self.damaged.borrow_mut().retain(|damaged| *damaged != segment);
        self.ahead.borrow_mut().take_if(|(ahead, _)| *ahead == segment);
        if let (Some(summaries), Some(summary)) = (&mut *self.summaries.borrow_mut(), summary) {
            summaries.insert(segment.checksum, summary);
        }
    }

    pub fn removed(&self, segment: SegmentRef) {
        self.cache.borrow_mut().retain(|(known, _)| *known != segment);
        self.damaged.borrow_mut().retain(|damaged| *damaged != segment);
        self.ahead.borrow_mut().take_if(|(ahead, _)| *ahead == segment);
        if let Some(summaries) = &mut *self.summaries.borrow_mut() {
            summaries.remove(&segment.checksum);
        }
    }
}

impl Stream {
    /// The start of `range`, or going backward its end, as far as one segment reaches. `range` must be covered.
    /// Segments whose summary `wanted` turns down count as empty.
    pub async fn read(
        &self,
        range: Range<u64>,
        direction: Direction,
        wanted: Option<SummaryFilter<'_>>,
    ) -> Result<Chunk, Damaged> {
        let backwards = direction == Direction::Backward;
        if wanted.is_some() {
            self.load_summaries().await;
        }
        loop {
            let (first, second) = self.first_two(&range, backwards, wanted);
            let Some(segment) = first else {
                return Ok(Chunk { buffer: Rc::default(), within: 0..0, from: range.start, end: range.end });
            };
            let Some(blocks) = self.load(segment).await else {
                // A commit may have replaced the record in the meantime.
                let _no_commit_under_way = self.writing.acquire().await;
                if self.note_damage(segment) {
                    return Err(Damaged);
                }
                continue;
            };
            if self.first_two(&range, backwards, wanted).0 != first {
                continue;
            }
            self.read_ahead(second);
            if !backwards {
                self.reader.last_read.set((segment.last, self.database.runtime.now()));
                self.reader.on_read.raise();
            }
            let within = blocks.partition_point(|block| block.number < range.start)
                ..blocks.partition_point(|block| block.number < range.end);
            let from = if backwards { segment.first.max(range.start) } else { range.start };
            let end = if backwards { range.end } else { range.end.min(segment.last + 1) };
            return Ok(Chunk { buffer: blocks, within, from, end });
        }
    }

    /// Waits while a reader is at work just behind. A writer shares its thread, and so would gain nothing by going on,
    /// but would push out of the cache what the reader needs next.
    pub async fn wait_for_readers(&self) {
        let (reader, runtime) = (&self.reader, &self.database.runtime);
        loop {
            let (reached, when) = reader.last_read.get();
            let lead = {
                let claim = self.claim.borrow();
                let unread = &claim.segments[claim.segment_from(reached + 1)..];
                let is_cached = |first| reader.cache.borrow().iter().any(|(known, _)| known == first);
                unread
                    .first()
                    .filter(|first| is_cached(*first))
                    .map_or(0, |_| unread.iter().map(|segment| u64::from(segment.bytes)).sum())
            };
            let patience = (when + READER_PATIENCE - runtime.now()).min(READER_PATIENCE);
            if lead <= LEAD_BYTES || patience <= 0.0 || runtime.within(patience, reader.on_read.next()).await.is_none()
            {
                return;
            }
        }
    }

    /// The first segment that must be fetched again.
    pub fn damaged_range(&self) -> Option<Range<u64>> {
        self.first_damaged().map(|segment| segment.first..segment.last + 1)
    }

    pub(super) fn first_damaged(&self) -> Option<SegmentRef> {
        self.reader.damaged.borrow().iter().min_by_key(|segment| segment.first).copied()
    }

    /// For the holder of the write lock, who knows that the record is not being replaced.
    pub(super) async fn load_or_note_damage(&self, segment: SegmentRef) -> Option<Rc<Vec<Block>>> {
        let blocks = self.load(segment).await;
        if blocks.is_none() {
            self.note_damage(segment);
        }
        blocks
    }

    pub(super) async fn load(&self, segment: SegmentRef) -> Option<Rc<Vec<Block>>> {
        let cached =
            self.reader.cache.borrow().iter().find(|(known, _)| *known == segment).map(|entry| entry.1.clone());
        let blocks = match cached {
            Some(blocks) => blocks,
            None if self.reader.damaged.borrow().contains(&segment) => return None,
            None => {
                let ahead = self.reader.ahead.borrow_mut().take_if(|(ahead, _)| *ahead == segment);
                let stored =
                    ahead.map_or_else(|| self.database.get(self.logs_key(segment.first)), |(_, read)| read).await;
                let stored = stored.filter(|stored| record::checksum(stored) == segment.checksum)?;
                Rc::new(segment::unpack(&SEGMENT.open(&stored)?)?)
            }
        };
        self.reader.remember(segment, blocks.clone());
        Some(blocks)
    }

    pub(super) fn logs_key(&self, first: u64) -> String {
        format!("{}logs/{first:014x}", self.prefix)
    }

    pub(super) fn summary_key(&self, first: u64) -> String {
        format!("{}summary/{first:014x}", self.prefix)
    }

    fn first_two(
        &self,
        range: &Range<u64>,
        backwards: bool,
        wanted: Option<SummaryFilter>,
    ) -> (Option<SegmentRef>, Option<SegmentRef>) {
        if range.is_empty() {
            return (None, None);
        }
        let (claim, summaries) = (self.claim.borrow(), self.reader.summaries.borrow());
        let end = claim.segments.partition_point(|segment| segment.first < range.end);
        let mut segments = claim.segments[claim.segment_from(range.start)..end].iter().copied().filter(|segment| {
            let summary = summaries.as_ref().and_then(|summaries| summaries.get(&segment.checksum));
            wanted.zip(summary).is_none_or(|(wanted, summary)| wanted(summary))
        });
        if backwards { (segments.next_back(), segments.next_back()) } else { (segments.next(), segments.next()) }
    }

    fn read_ahead(&self, segment: Option<SegmentRef>) {
        let Some(segment) = segment else { return };
        let mut ahead = self.reader.ahead.borrow_mut();
        let at_hand = ahead.as_ref().is_some_and(|(ahead, _)| *ahead == segment)
            || self.reader.cache.borrow().iter().any(|(known, _)| *known == segment);
        if !at_hand {
            *ahead = Some((segment, self.database.get(self.logs_key(segment.first))));
        }
    }

    /// False if the segment is no longer part of the stream.
    fn note_damage(&self, segment: SegmentRef) -> bool {
        let listed = self.claim.borrow().segments.contains(&segment);
        if listed && !self.reader.damaged.borrow().contains(&segment) {
            self.reader.damaged.borrow_mut().push(segment);
            self.changed.raise();
        }
        listed
    }

    /// A summary that is missing or damaged only costs the reading of its segment.
    async fn load_summaries(&self) {
        if self.reader.summaries.borrow().is_none() {
            let stored = self.database.scan(format!("{}summary/", self.prefix)).await;
            self.reader
                .summaries
                .replace(Some(stored.iter().filter_map(|(_, stored)| SUMMARY.decode(stored)).collect()));
        }
    }
}
