//! Deletes what no slot needs, and counts what is stored.

use super::Generations;
use crate::{fold, stream};
use serde::Serialize;

/// What `generations.reclaim()` has deleted, and what it has not.
#[derive(Clone, Debug, PartialEq, Default, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ReclaimReport {
    pub generations: Vec<String>,
    pub streams: Vec<String>,
    pub declined: Vec<Declined>,
    pub bytes_freed: u64,
}

/// A generation or a stream that was not deleted, and why.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct Declined {
    pub id: String,
    pub reason: String,
}

impl Generations {
    /// Each goes in a commit of its own, so that one failure declines only that one.
    pub async fn reclaim(&self) -> ReclaimReport {
        let _changing = self.changing.acquire().await;
        let mut report = ReclaimReport::default();
        let unslotted = self.registry.borrow().unslotted();
        for id in unslotted {
            let code = self.registry.borrow().find(&id).map_or(0, |record| record.bytes);
            let bytes = code + fold::stored_fold(&self.database, &id).await.bytes;
            let gone = self.delete(id, bytes, &mut report).await;
            report.generations.extend(gone);
        }
        let unused = self.registry.borrow().unused_streams();
        for digest in unused {
            let bytes = stream::stored_bytes(&self.database, &digest).await;
            let gone = self.delete(digest, bytes, &mut report).await;
            report.streams.extend(gone);
        }
        let reason = "It is the predecessor, which is the way back.";
        report.declined.extend(self.slots().predecessor.map(|id| Declined { id, reason: reason.into() }));
        report
    }

    pub fn can_reclaim(&self) -> bool {
        let registry = self.registry.borrow();
        !registry.unslotted().is_empty() || !registry.unused_streams().is_empty()
    }

    /// What is stored but not open: generations' ids, then streams' digests.
    pub fn unopened(&self) -> (Vec<String>, Vec<String>) {
        let (registry, streams) = (self.registry.borrow(), self.streams.borrow());
        let ids = registry.generations.iter().map(|record| &record.id).filter(|id| self.fold(id).is_none());
        let digests = registry.streams.iter().filter(|digest| streams.iter().all(|open| open.digest() != *digest));
        (ids.cloned().collect(), digests.cloned().collect())
    }

    pub async fn measure_unopened(&self) {
        let ((ids, digests), mut bytes) = (self.unopened(), 0);
        for id in ids {
            bytes += fold::stored_fold(&self.database, &id).await.bytes;
        }
        for digest in digests {
            bytes += stream::stored_bytes(&self.database, &digest).await;
        }
        self.idle_bytes.set(bytes);
        self.changed.raise();
    }

    async fn delete(&self, id: String, bytes: u64, report: &mut ReclaimReport) -> Option<String> {
        let next = self.registry.borrow().without(std::slice::from_ref(&id));
        if let Err(error) = self.change(next, Vec::new(), Vec::new()).await {
            report.declined.push(Declined { id, reason: error.message });
            return None;
        }
        report.bytes_freed += bytes;
        Some(id)
    }
}
