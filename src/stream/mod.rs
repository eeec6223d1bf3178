//! A stream: the raw logs of one source, and the receiver that owns its cursor.

mod batch;
mod children;
mod claim;
mod edit;
mod fork;
mod provisional;
mod reader;
mod receiver;
mod review;
mod revise;
mod revisions;
pub mod segment;
mod summary;
mod timeline;

use crate::chain::Header;
use crate::runtime::{Lock, Signal};
use crate::source::{Children, Scope, Source};
use crate::store::Database;
use crate::timeline::{CatchUp, ChainHeights, MIN_UNDO_WINDOW, Position, Progress};
use claim::Claim;
use serde::Serialize;
use std::cell::{Cell, Ref, RefCell};
use std::rc::Rc;

pub use batch::{Asked, Batch, Lack, Origin, Verdict};
pub use children::CHILDREN;
pub use claim::{Anchor, CLAIM};
pub use provisional::Due;
pub use segment::SEGMENT;
pub use summary::{SUMMARY, Summary};

pub struct Stream {
    source: Rc<Source>,
    database: Rc<Database>,
    prefix: String,
    /// Always what is stored, or what a first commit will start from.
    claim: RefCell<Claim>,
    children: RefCell<Children>,
    /// Nothing is stored yet, so whatever lies under the prefix is left over.
    unwritten: Cell<bool>,
    writing: Lock,
    is_closed: Cell<bool>,
    reader: reader::Reader,
    search: Cell<Option<fork::Search>>,
    /// The newest head that a node has named, checked or not.
    seen: RefCell<Option<Header>>,
    catch_up: Cell<CatchUp>,
    changed: Signal,
}

/// What a stream covers, and what it takes up.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct StreamInfo {
    pub stream: String,
    pub from_block: u64,
    /// The last block covered.
    pub to_block: Option<u64>,
    /// The first block that will be read again.
    pub provisional_from: Option<u64>,
    pub logs: u64,
    pub segments: usize,
    pub children: usize,
    pub bytes: u64,
    pub fetching: bool,
}

/// Everything that belongs to a stream is stored under this.
pub fn prefix(digest: &str) -> String {
    format!("stream/{digest}/")
}

/// What a stream takes up, without opening it.
pub async fn stored_bytes(database: &Rc<Database>, digest: &str) -> u64 {
    database.get_mirrored::<Claim>(&claim_key(&prefix(digest)), &CLAIM).await.map_or(0, |claim| bytes(&claim))
}

/// As [`Stream::is_pushed`], without opening it.
pub async fn is_pushed(database: &Rc<Database>, digest: &str) -> bool {
    database.get_mirrored::<Claim>(&claim_key(&prefix(digest)), &CLAIM).await.is_some_and(|claim| claim.pushed)
}

fn claim_key(prefix: &str) -> String {
    format!("{prefix}claim")
}

fn bytes(claim: &Claim) -> u64 {
    claim.segments.iter().map(|segment| u64::from(segment.bytes)).sum::<u64>() + claim.children as u64 * children::BYTES
}

impl Stream {
    pub async fn open(database: Rc<Database>, source: Rc<Source>) -> Rc<Self> {
        let prefix = prefix(source.digest());
        let stored = database.get_mirrored::<Claim>(&claim_key(&prefix), &CLAIM).await;
        let stream = Rc::new(Self {
            unwritten: Cell::new(false),
            claim: RefCell::default(),
            children: RefCell::default(),
            writing: Lock::default(),
            is_closed: Cell::new(false),
            reader: reader::Reader::default(),
            search: Cell::default(),
            seen: RefCell::default(),
            catch_up: Cell::default(),
            changed: Signal::default(),
            source,
            database,
            prefix,
        });
        if let Some(mut claim) = stored {
            claim.revisions.note_opening(claim.next, stream.database.runtime.random());
            claim.provisional.note_opening(stream.database.runtime.now());
            stream.claim.replace(claim);
            if stream.load_children().await {
                return stream;
            }
        }
        let origin = (!stream.source.needs_origin()).then_some(0);
        let next = origin.map_or(0, |origin| stream.source.start(origin));
        stream.claim.replace(Claim { identity: stream.database.runtime.random(), origin, next, ..Claim::default() });
        stream.children.take();
        stream.unwritten.set(true);
        stream
    }

    /// Refuses all further writes, so that the stream can be deleted, or opened again with one writer.
    pub fn close(&self) {
        self.is_closed.set(true);
    }

    pub fn source(&self) -> &Rc<Source> {
        &self.source
    }

    pub fn digest(&self) -> &str {
        self.source.digest()
    }

    pub fn origin(&self) -> u64 {
        self.claim.borrow().origin.unwrap_or(0)
    }

    /// The first block that the source wants.
    pub fn start(&self) -> u64 {
        self.source.start(self.origin())
    }

    /// The first block that is not covered.
    pub fn next(&self) -> u64 {
        self.claim.borrow().next
    }

    /// Where coverage ends once it has all that the source wants of a chain with this head.
    pub fn goal(&self, head: u64) -> u64 {
        self.progress().goal(head)
    }

    pub fn chain_heights(&self) -> Option<ChainHeights> {
        self.claim.borrow().tip
    }

    pub fn top(&self) -> Option<Anchor> {
        self.claim.borrow().top()
    }

    /// The newest head known, which the coverage may not have reached.
    pub fn head(&self) -> Option<u64> {
        self.seen.borrow().as_ref().map(|header| header.number).or(self.chain_heights().map(|tip| tip.head))
    }

    pub fn head_header(&self) -> Ref<'_, Option<Header>> {
        self.seen.borrow()
    }

    pub fn see_head(&self, header: Header) {
        self.note_head(header.number);
        self.seen.replace(Some(header));
        self.changed.raise();
    }

    pub fn progress(&self) -> Progress {
        Progress {
            start: self.start(),
            next: self.next(),
            last_wanted: self.source.end(),
            head: self.head(),
            heights: self.chain_heights(),
            catch_up: self.catch_up.get(),
            is_pushed: self.is_pushed(),
            damaged_from: self.damaged_range().map(|damaged| damaged.start),
        }
    }

    /// Raised after each commit, and whenever the head or the damaged ranges change.
    pub fn changed(&self) -> &Signal {
        &self.changed
    }

    /// Where the coverage ends that is settled, and has had its readings near the head.
    pub fn settled_end(&self) -> u64 {
        let claim = self.claim.borrow();
        claim.provisional.first_near_head().unwrap_or(claim.next).min(claim.tip.map_or(0, |tip| tip.unsettled))
    }

    pub fn awaits_witness(&self) -> bool {
        self.claim.borrow().witness.is_some()
    }

    pub fn is_pushed(&self) -> bool {
        self.claim.borrow().pushed
    }

    pub fn children(&self) -> Ref<'_, Children> {
        self.children.borrow()
    }

    pub fn with_scope<T>(&self, work: impl FnOnce(Scope) -> T) -> T {
        work(Scope { origin: self.origin(), children: &self.children.borrow() })
    }

    /// For a reader that has seen the blocks below `next` as they are now.
    pub fn position(&self, next: u64) -> Position {
        let claim = self.claim.borrow();
        Position { identity: claim.identity, revision: claim.revisions.current, next }
    }

    /// The first block that a reader must see again, or its `next` if all that it saw still holds.
    pub fn valid_until(&self, position: &Position) -> u64 {
        let claim = self.claim.borrow();
        if position.identity != claim.identity {
            return 0;
        }
        claim.revisions.first_changed_since(position.revision).map_or(position.next, |block| block.min(position.next))
    }

    pub fn logs(&self) -> u64 {
        self.claim.borrow().segments.iter().map(|segment| u64::from(segment.logs)).sum()
    }

    pub fn bytes(&self) -> u64 {
        bytes(&self.claim.borrow())
    }

    pub fn info(&self, fetching: bool) -> StreamInfo {
        let claim = self.claim.borrow();
        StreamInfo {
            stream: self.digest().into(),
            from_block: self.start(),
            to_block: (claim.next > self.start()).then(|| claim.next - 1),
            provisional_from: claim.provisional.first(),
            logs: self.logs(),
            segments: claim.segments.len(),
            children: claim.children,
            bytes: bytes(&claim),
            fetching,
        }
    }

    fn note_head(&self, head: u64) {
        let missing = self.goal(head).saturating_sub(self.next());
        let was_caught_up = self.catch_up.get() == CatchUp::CaughtUp;
        self.set_caught_up(missing == 0 || (was_caught_up && missing <= MIN_UNDO_WINDOW));
    }

    fn set_caught_up(&self, is_caught_up: bool) {
        self.catch_up.set(if is_caught_up { CatchUp::CaughtUp } else { CatchUp::Behind });
    }
}
