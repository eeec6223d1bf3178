//! `resync`: forgets what came from the nodes, from one block on, so that it is fetched again.

use super::Indexer;
use crate::error::Result;

impl Indexer {
    pub(super) async fn resync(&self, from: u64) -> Result<()> {
        for stream in self.generations.live_streams() {
            stream.rewind(from).await?;
        }
        self.generations.folds().iter().for_each(|fold| fold.take_back());
        self.around.wake.raise();
        Ok(())
    }
}
