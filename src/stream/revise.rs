//! Has folds go through blocks again whose logs are unchanged, because something else that they used was wrong.

use super::claim::Claim;
use super::{CLAIM, Stream, claim_key, prefix};
use crate::error::Result;
use crate::store::{Database, Write};
use std::rc::Rc;

impl Stream {
    /// Counts as a change to the blocks from `from` on. `writes` commit with it.
    pub async fn invalidate_from(self: &Rc<Self>, from: u64, writes: Vec<Write>) -> Result<()> {
        let mut edit = self.edit(&self.writing.acquire().await);
        edit.claim.revisions.note_change(from);
        edit.writes.extend(writes);
        edit.commit().await
    }

    /// As [`Stream::invalidate_from`], for a stream that is not open.
    pub async fn invalidate_stored_from(
        database: &Rc<Database>,
        digest: &str,
        from: u64,
        mut writes: Vec<Write>,
    ) -> Result<()> {
        let key = claim_key(&prefix(digest));
        if let Some(mut claim) = database.get_mirrored::<Claim>(&key, &CLAIM).await {
            claim.revisions.note_change(from);
            writes.extend(Database::put_mirrored(&key, &CLAIM, &claim));
        }
        database.commit(&writes).await
    }
}
