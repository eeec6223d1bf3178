//! Offers a seed's files to the receiver.

use super::{Manifest, failed};
use crate::chain::Block;
use crate::error::Result;
use crate::rpc::Network;
use crate::stream::{Asked, Batch, Origin, Stream, Verdict};
use crate::timeline::{ChainHeights, Direction};
use std::collections::VecDeque;
use std::rc::Rc;

/// How many files are on their way while one is stored.
const AHEAD: usize = 4;

/// Makes the seed's end the witness, with no node to check it by. Gives the tip to go by, or `None` if the stream has
/// changed meanwhile.
pub async fn trust(stream: &Rc<Stream>, manifest: &Manifest) -> Result<Option<ChainHeights>> {
    let (end, known) = (manifest.end, stream.chain_heights());
    // What was not settled may have been replaced since, and only a node could tell.
    let settled = stream.settled_end().max(stream.start());
    let mut shared = manifest.files.iter().map(|file| file.last);
    if let Some(last) = shared.rfind(|last| last.number < settled)
        && let Ok(run) = stream.read(last.number..last.number + 1, Direction::Forward, None).await
        && run.blocks().first().is_none_or(|block| block.hash != last.hash)
    {
        let number = last.number;
        return Err(failed(format!("its block {number} is not the one that is stored. Give `connect` an `rpc`.")));
    }
    stream.rewind(settled).await?;
    let tip = known.filter(|tip| tip.head > end.number).unwrap_or(ChainHeights { head: end.number, unsettled: 0 });
    let is_set = stream.set_witness(end, None, stream.revision()).await?;
    Ok(is_set.then_some(ChainHeights { unsettled: tip.unsettled.max(end.number + 1), ..tip }))
}

/// Takes what the stream lacks. The seed's end must be its witness. False if the receiver wanted something else.
pub async fn transfer(
    network: &dyn Network,
    stream: &Rc<Stream>,
    manifest: &Manifest,
    tip: ChainHeights,
) -> Result<bool> {
    let (mut from, revision) = (stream.next(), stream.revision());
    let mut offer = async |mut blocks: Vec<Block>, end: u64, hashes| {
        blocks.retain(|block| block.number >= from);
        let (asked, origin) = (
            Asked { known: Asked::ALL, extra: Vec::new() },
            Origin::Fetched { provisional_from: tip.unsettled, silences: Vec::new() },
        );
        let mut batch = Batch { from, end, blocks, hashes, revision, asked, tip, origin };
        from = end;
        stream.wait_for_readers().await;
        match stream.offer(&mut batch).await? {
            Verdict::Accepted => Ok(true),
            Verdict::Elsewhere => Ok(false),
            _ => Err(failed("its logs lack what the processor includes. Write the seed again.".into())),
        }
    };
    let missing = &manifest.files[manifest.files.partition_point(|file| file.last.number < stream.next())..];
    let mut downloads = missing.iter().map(|file| (file, manifest.download_file(network, file)));
    let mut under_way = VecDeque::new();
    loop {
        while under_way.len() <= AHEAD
            && let Some(download) = downloads.next()
        {
            under_way.push_back(download);
        }
        let (blocks, end, hashes) = match under_way.pop_front() {
            Some((file, download)) => (file.open(download.await)?, file.last.number + 1, Vec::new()),
            // With its hash, the witness becomes an ordinary block of the coverage.
            None => (Vec::new(), manifest.end.number + 1, vec![manifest.end]),
        };
        let is_last = !hashes.is_empty();
        let accepted = offer(blocks, end, hashes).await?;
        if is_last || !accepted {
            return Ok(accepted);
        }
    }
}
