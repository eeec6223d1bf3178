//! `resync`: forgets what came from the nodes, logs and the answers to `read`, from one block on.

use super::Indexer;
use crate::error::Result;

impl Indexer {
    pub(super) async fn resync(&self, from: u64) -> Result<()> {
        for stream in self.generations.streams_in_use() {
            stream.rewind(from).await?;
        }
        self.contract_calls.forget_from(from).await?;
        self.generations.folds().iter().for_each(|fold| fold.undo_changed_blocks());
        self.around.wake.raise();
        Ok(())
    }
}
