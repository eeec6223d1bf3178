//! Takes history from a seed, before any is asked of a node.

use super::Fetcher;
use crate::chain::Header;
use crate::error::{Code, Result};
use crate::seed::{self, Attempt};
use crate::timeline::MIN_UNDO_WINDOW;

impl Fetcher {
    /// `head` is absent where there is no node. False if the receiver wanted something else.
    pub(super) async fn take_seeds(&self, head: Option<&Header>) -> Result<bool> {
        let attempt = self.around.seeds.attempt(&self.stream);
        while !attempt.is_over() {
            match Box::pin(self.take_seed(&attempt, head)).await {
                Ok(true) => attempt.finish(),
                Err(error) if error.code == Code::SeedFailed => attempt.fail(error),
                unfinished => return unfinished,
            }
            self.around.status_changed.raise();
        }
        Ok(true)
    }

    async fn take_seed(&self, attempt: &Attempt, head: Option<&Header>) -> Result<bool> {
        let (stream, network) = (&self.stream, &*self.around.seeds.network);
        if head.is_some_and(|head| stream.next() >= self.tip(head).unsettled.min(stream.goal(head.number))) {
            return Ok(true);
        }
        let manifest = attempt.manifest(network, stream).await?;
        let end = manifest.end;
        if stream.next() > end.number {
            return Ok(true);
        }
        let tip = match head {
            None => seed::trust(stream, &manifest).await?,
            Some(head) => {
                let header = self.around.pool.headers(&[end.number]).await?.pop().flatten();
                if end.number > head.number || header.is_none_or(|header| header.hash != end.hash) {
                    return Err(Code::SeedFailed.error(format!(
                        "its last block, {}, is not on the node's chain. Check the node, or write the seed again in \
                         an empty folder.",
                        end.number
                    )));
                }
                // The node may have pruned what an earlier visit left provisional, and the seed has it settled.
                if stream.next() + MIN_UNDO_WINDOW < end.number && stream.settled_end() < stream.next() {
                    let reviewed = Box::pin(self.review(self.tip(head), &mut || true)).await;
                    if reviewed.is_err_and(|error| error.code == Code::HistoryPruned) {
                        stream.rewind(stream.settled_end()).await?;
                    }
                }
                let is_set = self.begin_history(head, end.number).await?;
                stream.top().filter(|top| is_set && top.hash == end.hash).map(|_| self.tip(head))
            }
        };
        let Some(tip) = tip else { return Ok(false) };
        seed::transfer(network, stream, &manifest, tip).await
    }
}
