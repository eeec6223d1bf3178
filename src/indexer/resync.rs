//! `resync`: forgets what came from the nodes, logs and the answers to `read`, from one block on.

use super::Indexer;
use crate::error::Result;

impl Indexer {
    pub(super) async fn resync(&self, from: u64) -> Result<()> {
        for stream in self.generations.live_streams() {
            stream.rewind(from).await?;
        }
        // Any one fold reaches the answers of every stream.
        if let Some(fold) = self.generations.folds().first() {
            fold.forget_answers(from).await?;
        }
        self.generations.folds().iter().for_each(|fold| fold.take_back());
        self.around.wake.raise();
        Ok(())
    }
}
