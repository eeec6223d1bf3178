//! Questions to a fetcher that it answers with its next round.

use crate::fetch::{Fetcher, HeadRequest};
use crate::timeline::Timeline;
use std::rc::Rc;

/// Waits for a stream to catch up with a head that is read after the check began.
pub struct HeadCheck {
    fetcher: Rc<Fetcher>,
    request: HeadRequest,
}

/// Finds out whether the blocks that a stream holds are still on the chain.
pub struct ReorgCheck {
    head: HeadCheck,
    timeline: Rc<dyn Timeline>,
    /// Where the stream ended when the check began.
    stream_end: u64,
}

impl HeadCheck {
    pub(super) fn begin(fetcher: &Rc<Fetcher>) -> Self {
        Self { fetcher: fetcher.clone(), request: fetcher.ask_for_head() }
    }

    pub(super) fn is_by(&self, fetcher: &Rc<Fetcher>) -> bool {
        Rc::ptr_eq(&self.fetcher, fetcher)
    }

    pub fn is_done(&self) -> bool {
        self.fetcher.has_reached(self.request)
    }
}

impl ReorgCheck {
    pub(super) fn begin(fetcher: &Rc<Fetcher>, timeline: Rc<dyn Timeline>) -> Self {
        Self { head: HeadCheck::begin(fetcher), stream_end: timeline.progress().next, timeline }
    }

    pub fn head_check(&self) -> &HeadCheck {
        &self.head
    }

    /// Whether the stream has taken back all that was orphaned before the check began, or no node can be asked.
    pub fn is_done(&self) -> bool {
        // A batch is accepted only on top of blocks that are on the chain, so a long catch-up need not be waited for.
        let progress = self.timeline.progress();
        let history_has_grown = progress.is_behind() && progress.next > self.stream_end;
        self.head.is_done() || history_has_grown || self.head.fetcher.error().is_some()
    }
}
