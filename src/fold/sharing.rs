//! Lets work that takes many turns share the state with the fold that changes it.

use super::Fold;
use crate::runtime::Pace;
use crate::state::Writes;

impl Fold {
    /// Await this before taking a snapshot of the state.
    pub async fn until_shareable(&self) {
        let sharing = self.state().sharing();
        sharing.until_shareable().await;
    }

    /// Ends when `writes` can be applied in one short task.
    pub(super) async fn until_changeable(&self, writes: &[(u64, Writes)]) {
        if self.state().would_copy_much(writes) {
            let sharing = self.state().sharing();
            sharing.until_unshared().await;
        }
    }

    /// A restored state has no indexes, and a handler's `list` cannot wait for one.
    pub(super) async fn build_indexes(&self) {
        while self.state().lacks_an_index() {
            let snapshot = self.state().snapshot(u64::MAX);
            Box::pin(snapshot.build_indexes(&Pace::in_turns(&self.database.runtime))).await;
        }
    }
}
