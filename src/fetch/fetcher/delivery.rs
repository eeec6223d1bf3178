//! Offers a batch to the receiver, and fetches whatever it says is lacking.

use super::Fetcher;
use crate::chain::{B256, Block, Header, Transaction, merge_blocks};
use crate::error::{Code, Error, Result};
use crate::fetch::{ScannedRange, scan};
use crate::rpc::{Silence, TransactionPlace};
use crate::source::Child;
use crate::stream::{Anchor, Asked, Batch, Lack, Origin, Verdict, segment};
use crate::timeline::ChainHeights;
use futures::StreamExt;
use futures::future::try_join;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

/// No node makes a request split for so few.
const FEW_ADDRESSES: usize = 10;
/// Pieces are gathered up to this size where each batch costs a request of its own.
const GATHERED_LOGS: usize = 8_192;

/// Pieces in a row, on their way to being a batch.
pub struct Parcel {
    from: u64,
    pub end: u64,
    pub blocks: Vec<Block>,
    revision: u64,
    known_children: usize,
    /// The highest block of each answer. If that is on the chain, the whole answer is.
    highest_blocks: Vec<u64>,
    silences: Vec<Silence>,
}

/// How a batch is shown to be on the stream's chain.
#[derive(Clone, Copy)]
pub enum Proof<'a> {
    Witness,
    /// By headers, read after the logs and under this head.
    Headers(&'a Header),
    /// By headers, only where it differs from what is stored.
    OnRequest,
}

impl Parcel {
    pub fn empty(from: u64, revision: u64) -> Self {
        Self {
            from,
            end: from,
            blocks: Vec::new(),
            revision,
            known_children: Asked::ALL,
            highest_blocks: Vec::new(),
            silences: Vec::new(),
        }
    }

    pub fn is_full(&self) -> bool {
        segment::count_logs(&self.blocks) >= GATHERED_LOGS
    }

    pub fn add(&mut self, piece: ScannedRange) -> Result<()> {
        self.end = piece.to + 1;
        self.known_children = self.known_children.min(piece.tag);
        self.highest_blocks.extend(piece.highest_blocks.iter().map(|(number, _)| number));
        self.silences.extend(piece.silences);
        self.blocks = merge_blocks(std::mem::take(&mut self.blocks), piece.blocks).map_err(mixed)?;
        Ok(())
    }
}

impl Fetcher {
    /// False if the receiver wants something else. Under a witness it may take only the start of the parcel.
    pub(super) async fn deliver(&self, parcel: Parcel, proof: Proof<'_>, tip: ChainHeights) -> Result<bool> {
        let Parcel { from, end, blocks, revision, known_children: known, mut highest_blocks, silences } = parcel;
        let origin = Origin::Fetched {
            provisional_from: self.pace.provisional_from(tip),
            silences: self.doubtful(silences, tip),
        };
        let asked = Asked { known, extra: Vec::new() };
        let mut batch = Batch { from, end, blocks, hashes: Vec::new(), revision, asked, tip, origin };
        let (fetched, stored) = (segment::count_logs(&batch.blocks), self.stream.logs());
        if fetched > 1_000 {
            // Parsing them has had its turn, and packing them gets its own.
            self.around.runtime.pause().await;
        }
        self.prove(&mut batch, proof, &highest_blocks).await?;
        loop {
            match self.stream.offer(&mut batch).await? {
                Verdict::Accepted => break,
                Verdict::Elsewhere => return Ok(false),
                Verdict::Mixed(number) => return Err(mixed(number)),
                Verdict::Lacks(Lack::Hashes(mut numbers)) => {
                    if matches!(proof, Proof::OnRequest) {
                        // Late logs count only if every answer that brought some is of this chain.
                        numbers.extend(std::mem::take(&mut highest_blocks));
                        numbers.sort_unstable();
                        numbers.dedup();
                    }
                    batch.hashes.extend(self.headers(&numbers).await?.iter().map(Anchor::from));
                }
                Verdict::Lacks(Lack::Children(children)) => {
                    highest_blocks.extend(self.add_children(&mut batch, children, proof).await?);
                    self.prove(&mut batch, proof, &highest_blocks).await?;
                }
                Verdict::Lacks(Lack::Details { timestamps, transactions }) => {
                    self.add_details(&mut batch.blocks, &timestamps, &transactions).await?;
                }
            }
        }
        if known == Asked::ALL && !matches!(proof, Proof::OnRequest) {
            let kept = self.stream.logs().saturating_sub(stored) as usize;
            self.children.note_noise(fetched.saturating_sub(kept), batch.end.saturating_sub(from));
        }
        Ok(true)
    }

    /// Those of the silences that are to be read again: the surprising ones, and those that a backend could be behind.
    fn doubtful(&self, silences: Vec<Silence>, tip: ChainHeights) -> Vec<Range<u64>> {
        let doubtful = silences.into_iter().map(|Silence { blocks, reach, is_surprising }| {
            let from = self.pace.doubtful_from(tip, reach).min(tip.head.saturating_sub(self.audit.lag()));
            if is_surprising { blocks } else { blocks.start.max(from)..blocks.end }
        });
        doubtful.filter(|blocks| !blocks.is_empty()).collect()
    }

    pub(super) async fn header(&self, number: u64) -> Result<Header> {
        Ok(self.headers(&[number]).await?.remove(0))
    }

    async fn headers(&self, numbers: &[u64]) -> Result<Vec<Header>> {
        self.around.pool.known_headers(numbers).await
    }

    async fn prove(&self, batch: &mut Batch, proof: Proof<'_>, highest_blocks: &[u64]) -> Result<()> {
        let Proof::Headers(head) = proof else { return Ok(()) };
        batch.hashes = Anchor::both_of(head).collect();
        let top = self.stream.top().map_or(self.stream.start(), |top| top.number);
        let mut numbers: Vec<u64> = [top, batch.end.saturating_sub(1)].iter().chain(highest_blocks).copied().collect();
        numbers.retain(|number| *number < head.number && batch.hashes.iter().all(|known| known.number != *number));
        // One answer about the head alone needs no more. Else the head must still stand, now that all have come.
        if !numbers.is_empty()
            || batch.from < head.number
            || (!highest_blocks.is_empty() && !self.takes_one_answer(head.number))
        {
            numbers.sort_unstable();
            numbers.dedup();
            numbers.push(head.number);
            batch.hashes.extend(self.headers(&numbers).await?.iter().map(Anchor::from));
        }
        Ok(())
    }

    fn takes_one_answer(&self, block: u64) -> bool {
        let (filters, _) = self.children.selector(&self.stream)(block, block);
        !self.stream.source().has_factories() && matches!(&filters[..], [only] if only.addresses.len() <= FEW_ADDRESSES)
    }

    /// Returns the tops of the new answers. A range that was wide because it had few logs can have any number of theirs,
    /// so in history the batch ends where it has enough.
    async fn add_children(&self, batch: &mut Batch, children: Vec<Child>, proof: Proof<'_>) -> Result<Vec<u64>> {
        let from = children.iter().map(|child| child.block).min().unwrap_or(0).max(batch.from);
        batch.asked.extra.extend(&children);
        let mut more = Parcel::empty(from, batch.revision);
        if from < batch.end {
            let (source, origin) = (self.stream.source().clone(), self.stream.origin());
            let selector = Rc::new(move |from, to| (source.child_filters(from, to, origin, &children), 0));
            let mut pieces = scan(
                self.around.pool.clone(),
                self.children.planner.clone(),
                self.audit.clone(),
                from,
                batch.end - 1,
                None,
                selector,
            );
            while let Some(piece) = pieces.next().await {
                more.add(piece?)?;
                if matches!(proof, Proof::Witness) && more.is_full() {
                    batch.end = more.end;
                    batch.blocks.retain(|block| block.number < more.end);
                    break;
                }
            }
        }
        batch.blocks = merge_blocks(std::mem::take(&mut batch.blocks), more.blocks).map_err(mixed)?;
        if let Origin::Fetched { silences, .. } = &mut batch.origin {
            silences.extend(self.doubtful(more.silences, batch.tip));
        }
        Ok(more.highest_blocks)
    }

    async fn add_details(&self, blocks: &mut [Block], timed: &[u64], hashes: &[B256]) -> Result<()> {
        // Logs that a chain emits by itself have a zero hash, and no transaction.
        let mut unasked: HashSet<&B256> = hashes.iter().filter(|hash| !hash.is_zero()).collect();
        let mut real = Vec::new();
        for block in blocks.iter() {
            for log in block.logs.iter().filter(|log| unasked.remove(&log.transaction_hash)) {
                real.push(TransactionPlace {
                    hash: log.transaction_hash,
                    block: block.number,
                    index: log.transaction_index,
                });
            }
        }
        let (headers, transactions) = try_join(self.headers(timed), self.around.pool.transactions(&real)).await?;
        let none = Transaction { from: Default::default(), to: None, value: Default::default(), input: Vec::new() };
        let mut by_hash = HashMap::from([(B256::ZERO, none)]);
        by_hash.extend(real.iter().map(|inclusion| inclusion.hash).zip(transactions));
        let mut headers = headers.iter().peekable();
        for block in blocks {
            if let Some(header) = headers.next_if(|header| header.number == block.number) {
                if header.hash != block.hash {
                    return Err(mixed(block.number));
                }
                block.timestamp = Some(header.timestamp);
            }
            for log in block.logs.iter_mut().filter(|log| log.transaction.is_none()) {
                log.transaction = by_hash.get(&log.transaction_hash).cloned().map(Box::new);
            }
        }
        Ok(())
    }
}

fn mixed(number: u64) -> Error {
    Code::NodeBehind.error(format!(
        "The endpoint's logs and headers give different hashes for block {number}. If this lasts, use another endpoint."
    ))
}
