//! Deletes what no slot needs, and counts what is stored.

use super::Generations;
use crate::protocol::{Declined, ReclaimReport};
use crate::{fold, stream};

impl Generations {
    /// Each goes in a commit of its own, so that one failure declines only that one.
    pub async fn reclaim(&self) -> ReclaimReport {
        let _changing = self.changing.acquire().await;
        let mut report = ReclaimReport::default();
        let unslotted = self.registry.borrow().unslotted();
        for id in unslotted {
            let code = self.registry.borrow().find(&id).map_or(0, |record| record.bytes);
            let bytes = code + fold::stored_progress(&self.database, &id).await.1;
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
    pub fn idle(&self) -> (Vec<String>, Vec<String>) {
        let (registry, streams) = (self.registry.borrow(), self.streams.borrow());
        let ids = registry.generations.iter().map(|record| &record.id).filter(|id| self.fold(id).is_none());
        let digests = registry.streams.iter().filter(|digest| streams.iter().all(|open| open.digest() != *digest));
        (ids.cloned().collect(), digests.cloned().collect())
    }

    pub async fn count_idle_bytes(&self) {
        let ((ids, digests), mut bytes) = (self.idle(), 0);
        for id in ids {
            bytes += fold::stored_progress(&self.database, &id).await.1;
        }
        for digest in digests {
            bytes += stream::stored_bytes(&self.database, &digest).await;
        }
        self.idle_bytes.set(bytes);
        self.database.changed.raise();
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
