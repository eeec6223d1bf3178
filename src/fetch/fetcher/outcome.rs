//! How a step of a fetcher has ended, when it has not failed.

#[derive(Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Outcome {
    Done,
    /// It stopped early, and can go on at once.
    Partial,
    /// The receiver wants other blocks than were fetched, as after a reorg. The next round asks it again.
    Redirected,
}

impl Outcome {
    pub fn done_if(is_accepted: bool) -> Self {
        if is_accepted { Self::Done } else { Self::Redirected }
    }

    pub fn is_redirected(self) -> bool {
        self == Self::Redirected
    }
}
