//! Keeps an answer that was under way while answers were being forgotten from being used or stored.

use crate::runtime::{Guard, Lock};
use std::cell::Cell;

/// Counts the times that answers were forgotten.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct CacheVersion(u64);

/// An answer may be kept only if the version is still the one under which it was looked up or asked for.
#[derive(Default)]
pub struct CacheVersions {
    current: Cell<CacheVersion>,
    forgetting: Lock,
}

impl CacheVersions {
    /// Waits while answers are being forgotten.
    pub async fn current(&self) -> CacheVersion {
        let _not_forgetting = self.forgetting.acquire().await;
        self.current.get()
    }

    pub fn is_stale(&self, version: CacheVersion) -> bool {
        self.current.get() != version
    }

    /// Makes every version stale. The next one is given out once the guard is dropped.
    pub async fn advance(&self) -> Guard {
        let forgetting = self.forgetting.acquire().await;
        self.current.update(|CacheVersion(number)| CacheVersion(number + 1));
        forgetting
    }
}
