//! What a seed says about itself, and the checks that its files are what it says.
//!
//! The message of each error here is the end of a sentence, which starts "The seed at ... cannot be used:".

use crate::chain::{Block, MAX_BLOCK};
use crate::error::{Code, Error, Result};
use crate::rpc::Network;
use crate::runtime::Pending;
use crate::stream::{Anchor, Stream, segment};
use crate::value::{Integer, hash_of};
use serde_json::Value;

/// The format that `tabfold seed` writes. Every earlier format is read too.
pub const SEED_FORMAT: u64 = 1;
const MANIFEST_NAME: &str = "manifest.json";
const MAX_MANIFEST_BYTES: usize = 8 << 20;
const MAX_FILE_BYTES: u64 = 32 << 20;
/// A few packed bytes can stand for a great many, so a file's size alone does not bound the memory that it takes.
const MAX_UNPACKED_BYTES: usize = 128 << 20;
const SHA256_HEX_DIGITS: usize = 64;

/// The list of a seed's files, known to be for the right stream.
pub struct Manifest {
    /// The last block covered.
    pub end: Anchor,
    /// Ascending. The blocks after the last one have no logs.
    files: Vec<SeedFile>,
    folder: Folder,
}

/// What a manifest says of one file, which holds one packed segment.
pub struct SeedFile {
    /// The block after the last of the file before.
    from: u64,
    /// Its last block, which has logs.
    last: Anchor,
    sha256: String,
    bytes: usize,
}

/// Where a seed's files are served.
struct Folder {
    /// With no slash at its end.
    path: String,
    /// It is sent with every request, and never shown.
    query: String,
}

/// A URL up to its query or fragment, and the rest. The rest may hold a key, so no message may show it.
pub fn split_query(url: &str) -> (&str, &str) {
    url.split_at(url.bytes().position(|byte| matches!(byte, b'?' | b'#')).unwrap_or(url.len()))
}

impl Folder {
    /// The folder that a seed's URL names, and the name of the manifest in it.
    fn parse(url: &str) -> (Self, &str) {
        let (path, query) = split_query(url);
        let (path, manifest_name) = match path.rsplit_once('/') {
            Some((folder, "")) => (folder, MANIFEST_NAME),
            Some((folder, name)) if name.ends_with(".json") => (folder, name),
            _ => (path, MANIFEST_NAME),
        };
        (Self { path: path.into(), query: query.into() }, manifest_name)
    }

    fn url_of(&self, name: &str) -> String {
        [&self.path, "/", name, &self.query].concat()
    }
}

impl Manifest {
    /// `url` is that of the folder, or of the manifest in it.
    pub(super) async fn download(network: &dyn Network, url: &str, stream: &Stream) -> Result<Self> {
        let (folder, name) = Folder::parse(url);
        let downloaded = network.download(&folder.url_of(name), None, MAX_MANIFEST_BYTES).await;
        let bytes = downloaded.map_err(|cause| download_failed(name, &cause))?;
        let json: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        Self::check(&json, folder, stream).map_err(|problem| Code::SeedFailed.error(problem))
    }

    pub(super) fn files(&self) -> &[SeedFile] {
        &self.files
    }

    /// Starts at once. Give the result to [`SeedFile::unpack`].
    pub(super) fn download_file(&self, network: &dyn Network, file: &SeedFile) -> Pending<Result<Vec<u8>, String>> {
        network.download(&self.folder.url_of(&file.name()), Some(&file.sha256), file.bytes)
    }

    /// The manifest in `json`, or why it is of no use to `stream`.
    fn check(json: &Value, folder: Folder, stream: &Stream) -> Result<Self, &'static str> {
        const NOT_A_MANIFEST: &str =
            "what is served as its manifest is not one. Publish the folder that `tabfold seed` wrote.";
        if stream.source().needs_origin() {
            return Err("a source that starts `behindHead` has no fixed history to seed.");
        }
        let digest = json["stream"].as_str().ok_or(NOT_A_MANIFEST)?;
        let is_known_format = json["format"].as_u64().is_some_and(|format| (1..=SEED_FORMAT).contains(&format));
        if !is_known_format {
            return Err("another release of tabfold wrote it. Write it again with this one.");
        }
        if digest != stream.digest() {
            return Err("it holds the logs of another chain, or of other contracts, events or params. \
                        Write one for this processor with `tabfold seed`.");
        }
        Self::parse(json, folder, stream.start()).ok_or(NOT_A_MANIFEST)
    }

    /// `None` unless the files are in order, between block `start` and the seed's end.
    fn parse(json: &Value, folder: Folder, start: u64) -> Option<Self> {
        let end = last_block_of(json).filter(|end| end.number >= start)?;
        let mut files = Vec::new();
        let mut from = start;
        for entry in json["files"].as_array()? {
            let last = last_block_of(entry)?;
            let is_in_order = last.number >= from && (last.number < end.number || last == end);
            if !is_in_order {
                return None;
            }
            // The digest becomes part of a URL, so it must be nothing else.
            let sha256 = entry["sha256"].as_str().filter(|text| is_sha256(text))?.into();
            let bytes = entry["bytes"].as_u64().filter(|bytes| *bytes <= MAX_FILE_BYTES)? as usize;
            files.push(SeedFile { from, last, sha256, bytes });
            from = last.number + 1;
        }
        Some(Self { end, files, folder })
    }
}

impl SeedFile {
    /// Its last block, which has logs.
    pub fn last(&self) -> Anchor {
        self.last
    }

    /// Its blocks, if the download has worked and they are what the manifest says.
    pub fn unpack(&self, downloaded: Result<Vec<u8>, String>) -> Result<Vec<Block>> {
        let bytes = downloaded.map_err(|cause| download_failed(&self.name(), &cause))?;
        let blocks = segment::unpack_within(&bytes, MAX_UNPACKED_BYTES).filter(|blocks| self.describes(blocks));
        blocks.ok_or_else(|| {
            let name = self.name();
            Code::SeedFailed.error(format!("{name} does not hold what the manifest says. Write the seed again."))
        })
    }

    fn name(&self) -> String {
        format!("{}.logs", self.sha256)
    }

    fn describes(&self, blocks: &[Block]) -> bool {
        blocks.last().is_some_and(|last| Anchor::of_logs(last) == self.last)
            && blocks.is_sorted_by(|left, right| left.number < right.number)
            && blocks.iter().all(|block| block.number >= self.from && is_well_formed(block))
    }
}

/// What the receiver expects of the blocks of any batch. For a node's answers, the parser sees to it.
fn is_well_formed(block: &Block) -> bool {
    block.timestamp != Some(0)
        && !block.logs.is_empty()
        && block.logs.is_sorted_by(|left, right| left.position() <= right.position() && left != right)
        && block.logs.iter().all(|log| log.transaction_index.max(log.log_index) <= MAX_BLOCK)
}

/// A manifest and each of its files name their last block in the same way.
fn last_block_of(json: &Value) -> Option<Anchor> {
    Some(Anchor::bare(Integer::count_of(&json["toBlock"])?, hash_of(&json["toHash"])?))
}

fn is_sha256(text: &str) -> bool {
    text.len() == SHA256_HEX_DIGITS && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn download_failed(name: &str, cause: &str) -> Error {
    Code::SeedFailed.error(format!("{name} {cause}")).with_cause(cause)
}
