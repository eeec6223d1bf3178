//! Cuts a stream's settled history into the files of a seed.

use super::failed;
use crate::chain::Block;
use crate::error::{Code, Result};
use crate::rpc::Pool;
use crate::runtime::{Pending, unless};
use crate::stream::{Anchor, Stream, segment};
use crate::timeline::{Direction, Position};
use serde::Serialize;
use std::rc::Rc;

/// The next file of a seed that is being written.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
pub struct SeedPiece {
    /// The last block covered. Absent if there is nothing new.
    pub covered: Option<SeedEnd>,
    /// The last block that has logs. Absent if there is no file.
    pub last: Option<SeedEnd>,
    pub logs: usize,
    /// The file.
    pub hex: String,
    /// No settled block follows.
    pub done: bool,
}

/// The last block of a seed, or of one of its files.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct SeedEnd {
    pub to_block: u64,
    pub to_hash: String,
}

/// What follows `from`: a full file, the end of history, or whatever there is once `patience` has ended.
///
/// The logs below `from` are given up, so that a history of any length takes little memory.
pub async fn export(stream: &Rc<Stream>, pool: &Pool, from: u64, mut patience: Pending<()>) -> Result<SeedPiece> {
    if stream.source().needs_origin() {
        return Err(Code::InvalidProcessor
            .error("A source that starts `behindHead` has no fixed history to seed. Give `startBlock` a number."));
    }
    let from = from.max(stream.start());
    let (mut blocks, mut end, mut done, mut is_full) = (Vec::<Block>::new(), from, false, false);
    while !done && !is_full {
        let change = stream.changed().next();
        stream.discard_below(from).await?;
        let in_doubt = stream.first_in_doubt();
        let settled = stream.settled_end().min(in_doubt.unwrap_or(u64::MAX));
        if end < settled {
            let Ok(run) = stream.read(end..settled, Direction::Forward, None).await else { break };
            blocks.extend_from_slice(run.blocks());
            let capacity = segment::capacity(&blocks);
            (end, is_full) = (run.end, capacity < blocks.len());
            blocks.truncate(capacity);
        } else if stream.progress().is_caught_up_with_stored_head() && in_doubt.is_none() {
            // Reaching the head has shown the witness to be on the chain still.
            done = true;
        } else if unless(&mut patience, change).await.is_none() {
            break;
        }
    }

    let last = blocks.last().map(|block| Anchor::bare(block.number, block.hash));
    let mut covered = last;
    if !is_full && end > from && last.is_none_or(|last| last.number + 1 < end) {
        let header = pool.headers(&[end - 1]).await?.pop().flatten();
        let absent = || Code::NodeBehind.error("The endpoint lacks a settled block. If this lasts, use another one.");
        covered = Some((&header.ok_or_else(absent)?).into());
    }
    if stream.valid_until(&Position { revision: 0, ..stream.position(end) }) < end {
        return Err(failed(
            "Settled blocks changed while they were being written. Write the seed again in an empty folder, \
             with a greater --finality."
                .into(),
        ));
    }
    let show = |anchor: Anchor| SeedEnd { to_block: anchor.number, to_hash: const_hex::encode_prefixed(anchor.hash) };
    Ok(SeedPiece {
        covered: covered.map(show),
        last: last.map(show),
        logs: segment::count_logs(&blocks),
        hex: const_hex::encode(segment::pack(&blocks, stream.position(0).identity).0),
        done,
    })
}
