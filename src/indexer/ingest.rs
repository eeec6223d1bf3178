//! The fetcher's own door, opened to apps that have their own source of logs.

use super::Indexer;
use crate::error::{Code, Error, Result};
use crate::protocol::{IngestStream, PushResult};
use crate::rpc::{MAX_RESPONSE_BYTES, parse_logs};
use crate::source::ChildQuery;
use crate::stream::{Anchor, Asked, Batch, Origin, Stream, Verdict};
use crate::value::{Integer, Options, hash_of};
use serde_json::Value;
use std::rc::Rc;

impl Indexer {
    pub(super) async fn ingest_streams(&self) -> Vec<IngestStream> {
        let mut streams = Vec::new();
        for stream in self.generations.streams_in_use() {
            let (source, expected_from_block) = (stream.source(), stream.expected_from().await);
            let (include, children) = (source.includes(), stream.children());
            let query = if lists_children(&stream) { ChildQuery::Listed(children.list()) } else { ChildQuery::ByTopic };
            let filters = source.filters(0, crate::chain::MAX_BLOCK, stream.origin(), query);
            let needs = [
                ("timestamp", include.timestamp),
                ("transaction", include.transaction),
                ("children", lists_children(&stream)),
            ];
            streams.push(IngestStream {
                stream: stream.digest().into(),
                expected_from_block,
                filters: filters.iter().map(|filter| Value::Object(filter.to_json())).collect(),
                needs: needs.iter().filter(|(_, needed)| *needed).map(|(name, _)| name.to_string()).collect(),
            });
        }
        streams
    }

    pub(super) async fn push(&self, batch: &Value, logs: &[u8]) -> Result<PushResult> {
        let _in_order = self.pushing.acquire().await;
        let keys = ["stream", "fromBlock", "toBlock", "head", "finalized", "parentHash", "toHash"];
        let options = Options::of(Some(batch), Code::InvalidBatch).only("A batch", &keys)?;
        let stream = self.writer(options)?;
        let mut batch = self.parse_batch(options, logs)?;
        check_batch(&stream, &batch)?;
        stream.begin(batch.tip.head).await?;
        let accepted = stream.offer(&mut batch).await? == Verdict::Accepted;
        Ok(PushResult { accepted, expected_from_block: stream.expected_from().await })
    }

    fn writer(&self, options: Options) -> Result<Rc<Stream>> {
        let digest =
            required(options, "stream", "a `stream` from `ingest.streams()`", Value::as_str)?.to_ascii_lowercase();
        let live = self.generations.streams_in_use().into_iter().find(|stream| stream.digest() == digest);
        live.ok_or_else(|| {
            match self.generations.knows_stream(&digest) || self.generations.slots().canonical.is_none() {
                true => Code::NoWriter.error(format!(
                    "No generation folds stream {digest} now. Ask `ingest.streams()`, or try again later."
                )),
                false => Code::ForeignStream
                    .error(format!("Stream {digest} is not this indexer's. Take it from `ingest.streams()`.")),
            }
        })
    }

    fn parse_batch(&self, options: Options, logs: &[u8]) -> Result<Batch> {
        const NUMBER: &str = "a block number";
        const HASH: &str = "a block hash";
        // Hex too, since the numbers often come straight from a node.
        let number = |value: &Value| match value.as_str() {
            Some(hex) => {
                u64::from_str_radix(hex.strip_prefix("0x")?, 16).ok().filter(|n| *n <= crate::chain::MAX_BLOCK)
            }
            None => Integer::count_of(value),
        };
        let from = required(options, "fromBlock", NUMBER, number)?;
        let (to, head) = (required(options, "toBlock", NUMBER, number)?, required(options, "head", NUMBER, number)?);
        if from > to || to > head {
            return Err(invalid(format!(
                "A batch needs fromBlock <= toBlock <= head, but they are {from}, {to} and {head}."
            )));
        }
        let mut hashes = vec![Anchor::bare(to, required(options, "toHash", HASH, hash_of)?)];
        if let Some(parent) = from.checked_sub(1) {
            hashes.push(Anchor::bare(parent, required(options, "parentHash", HASH, hash_of)?));
        }
        if logs.trim_ascii_start().len() > MAX_RESPONSE_BYTES {
            let most = MAX_RESPONSE_BYTES >> 20;
            return Err(Code::LimitExceeded
                .error(format!("The logs of a batch are at most {most} MiB as JSON. Push smaller ranges.")));
        }
        let blocks = parse_logs(logs).map_err(|error| invalid(error.message))?;
        if let Some(stray) = blocks.iter().find(|block| !(from..=to).contains(&block.number)) {
            return Err(invalid(format!("A log is of block {}, outside the batch's {from} to {to}.", stray.number)));
        }
        let tip = self.around.conditions.get().tip(head, options.read("finalized", NUMBER, number)?);
        let asked = Asked { known: Asked::ALL, extra: Vec::new() };
        Ok(Batch { from, end: to + 1, blocks, hashes, revision: 0, asked, tip, origin: Origin::Pushed })
    }
}

/// Comes before the receiver, which may cut the stream at a fork before it has seen the whole batch.
fn check_batch(stream: &Stream, batch: &Batch) -> Result<()> {
    let include = stream.source().includes();
    let problem = if include.transaction || lists_children(stream) {
        "This stream needs more than logs, so it cannot be pushed. Give `connect` an `rpc`.".into()
    } else if let Some(block) = batch.mixed_at() {
        format!("The logs of block {block} have another hash than `toHash`. Read the range again.")
    } else if let Some(block) = batch.blocks.iter().find(|block| include.timestamp && block.timestamp.is_none()) {
        format!("This stream includes timestamps, but the logs of block {} have no `blockTimestamp`.", block.number)
    } else {
        return Ok(());
    };
    Err(invalid(problem))
}

/// Its filters would change with every child.
fn lists_children(stream: &Stream) -> bool {
    stream.source().has_factories() && !stream.source().can_fetch_children_by_topic()
}

fn required<'a, T>(
    options: Options<'a>,
    key: &str,
    expected: &str,
    read: impl FnOnce(&'a Value) -> Option<T>,
) -> Result<T> {
    options.read(key, expected, read)?.ok_or_else(|| options.wrong(key, expected))
}

fn invalid(message: String) -> Error {
    Code::InvalidBatch.error(message)
}
