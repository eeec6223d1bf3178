//! What a seed says about itself. Nothing in it is believed unchecked.

use super::failed;
use crate::chain::{Block, MAX_BLOCK};
use crate::error::Result;
use crate::rpc::Network;
use crate::runtime::Pending;
use crate::stream::{Anchor, Stream, segment};
use crate::value::{Integer, hash_of};
use serde_json::Value;

/// What `tabfold seed` writes. Every earlier format is read too.
pub const SEED_FORMAT: u64 = 1;
const NAME: &str = "manifest.json";
const MOST_MANIFEST_BYTES: usize = 8 << 20;
const MOST_FILE_BYTES: u64 = 32 << 20;
/// A few packed bytes can stand for a great many.
const MOST_UNPACKED_BYTES: usize = 128 << 20;

pub struct Manifest {
    /// The last block covered.
    pub end: Anchor,
    /// Ascending. The blocks after the last one have no logs.
    pub files: Vec<File>,
    /// What comes before and after a file's name in its URL.
    place: (String, String),
}

pub struct File {
    /// The block after the last of the file before.
    from: u64,
    /// Its last block, which has logs.
    pub last: Anchor,
    sha256: String,
    bytes: usize,
}

/// A query may hold a key, so it is sent and never shown.
pub fn split_query(url: &str) -> (&str, &str) {
    url.split_at(url.bytes().position(|byte| matches!(byte, b'?' | b'#')).unwrap_or(url.len()))
}

impl Manifest {
    /// `url` is that of the folder, or of the manifest in it.
    pub(super) async fn download(network: &dyn Network, url: &str, stream: &Stream) -> Result<Self> {
        let (path, query) = split_query(url);
        let (folder, name) = match path.rsplit_once('/') {
            Some((folder, name)) if name.is_empty() || name.ends_with(".json") => (folder, name),
            _ => (path, ""),
        };
        let name = if name.is_empty() { NAME } else { name };
        let place = ([folder, "/"].concat(), query.to_string());
        let bytes = network.download(&[&place.0, name, query].concat(), None, MOST_MANIFEST_BYTES).await;
        let bytes = bytes.map_err(|cause| failed(format!("{name} {cause}")))?;
        let json: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let cause = match (json["stream"].as_str(), Self::parse(&json, stream.start(), place)) {
            _ if stream.source().needs_origin() => "a source that starts `behindHead` has no fixed history to seed.",
            (Some(_), _) if !json["format"].as_u64().is_some_and(|format| (1..=SEED_FORMAT).contains(&format)) => {
                "another release of tabfold wrote it. Write it again with this one."
            }
            (Some(digest), _) if digest != stream.digest() => {
                "it holds the logs of another chain, or of other contracts, events or params. \
                 Write one for this processor with `tabfold seed`."
            }
            (Some(_), Some(manifest)) => return Ok(manifest),
            _ => "what is served as its manifest is not one. Publish the folder that `tabfold seed` wrote.",
        };
        Err(failed(cause.into()))
    }

    fn parse(json: &Value, mut from: u64, place: (String, String)) -> Option<Self> {
        let end_of =
            |value: &Value| Some(Anchor::bare(Integer::count_of(&value["toBlock"])?, hash_of(&value["toHash"])?));
        let (end, mut files) = (end_of(json).filter(|end| end.number >= from)?, Vec::new());
        for file in json["files"].as_array()? {
            let last = end_of(file).filter(|last| last.number >= from && (last.number < end.number || *last == end))?;
            let is_digest = |hex: &&str| hex.len() == 64 && hex.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
            let sha256 = file["sha256"].as_str().filter(is_digest)?.into();
            let bytes = file["bytes"].as_u64().filter(|bytes| *bytes <= MOST_FILE_BYTES)? as usize;
            files.push(File { from, last, sha256, bytes });
            from = last.number + 1;
        }
        Some(Self { end, files, place })
    }

    /// Starts at once.
    pub(super) fn download_file(&self, network: &dyn Network, file: &File) -> Pending<Result<Vec<u8>, String>> {
        let url = [&self.place.0, &*file.sha256, ".logs", &self.place.1].concat();
        network.download(&url, Some(&file.sha256), file.bytes)
    }
}

impl File {
    /// Its blocks, if they are as the receiver expects of any batch, and as the manifest says.
    pub(super) fn open(&self, downloaded: Result<Vec<u8>, String>) -> Result<Vec<Block>> {
        let blocks = downloaded.and_then(|bytes| {
            let blocks = segment::unpack_within(&bytes, MOST_UNPACKED_BYTES).filter(|blocks| self.holds(blocks));
            blocks.ok_or_else(|| "does not hold what the manifest says. Write the seed again.".into())
        });
        blocks.map_err(|cause| failed(format!("{}.logs {cause}", self.sha256)))
    }

    fn holds(&self, blocks: &[Block]) -> bool {
        let is_sound = |block: &Block| {
            block.number >= self.from
                && block.timestamp != Some(0)
                && !block.logs.is_empty()
                && block.logs.is_sorted_by(|left, right| left.position() <= right.position() && left != right)
                && block.logs.iter().all(|log| log.transaction_index.max(log.log_index) <= MAX_BLOCK)
        };
        blocks.last().is_some_and(|last| Anchor::bare(last.number, last.hash) == self.last)
            && blocks.is_sorted_by(|left, right| left.number < right.number)
            && blocks.iter().all(is_sound)
    }
}
