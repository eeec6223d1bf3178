//! Follows a transaction for `onTransaction`, asking the node when the folded logs say nothing.

use super::Indexer;
use crate::chain::{Address, B256, Log};
use crate::error::{Code, Result};
use crate::fold::{EventBlocks, Fold};
use crate::hub::{Fate, Latest, TransactionWatch};
use crate::rpc::Receipt;
use crate::source::Routed;
use crate::timeline::{Direction, MIN_UNDO_WINDOW};
use crate::value::{Options, address_of, describe, hash_of};
use serde_json::Value;
use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

/// Milliseconds. A transaction reaches a node's pool without a new block to say so.
const UNKNOWN_INTERVAL: f64 = 2_000.0;

impl Indexer {
    pub(super) fn watch_transaction(self: &Rc<Self>, given: &Value) -> Result<Latest> {
        let (hash, sender) = parse(given)?;
        let known = self.hub.borrow().transactions().find(|watch| watch.0.hash == hash).cloned();
        let shared = known.unwrap_or_else(|| {
            let watch = Rc::new(TransactionWatch { hash, sender: Cell::default(), fate: Cell::new(Fate::Sought) });
            let (indexer, followed) = (self.clone(), watch.clone());
            Rc::new((watch, self.database.runtime.start(Box::pin(async move { indexer.follow(&followed).await }))))
        });
        shared.0.sender.update(|earlier| earlier.or(sender));
        Ok(Latest::Transaction(shared))
    }

    async fn follow(&self, watch: &TransactionWatch) {
        let (generations, runtime) = (&self.generations, &self.database.runtime);
        let folded = self.generations.canonical().map_or(0, |fold| fold.valid_next());
        self.look_in_stream(watch, folded.saturating_sub(MIN_UNDO_WINDOW)..folded).await;
        watch.fate.update(|fate| if fate == Fate::Sought { Fate::Unknown } else { fate });
        self.signals.transactions.raise();
        loop {
            let chain = || {
                let stream = generations.stream_of(&*generations.canonical()?)?;
                Some((stream.top(), stream.chain_heights()))
            };
            let (asked_at, mut failed) = (chain(), false);
            if !matches!(watch.fate.get(), Fate::Logged { .. } | Fate::Included { settled: true, awaited: false, .. }) {
                match self.ask_node(watch).await {
                    Ok(fate) => self.conclude(watch, fate).await,
                    Err(_shown_by_the_fetcher) => failed = true,
                }
            }
            let fate = watch.fate.get();
            // The hub changes what is known of the transaction as a fold applies or undoes blocks.
            let news = self.signals.indexed.until(|| (chain() != asked_at || watch.fate.get() != fate).then_some(()));
            if failed || fate == Fate::Unknown {
                runtime.within(UNKNOWN_INTERVAL, news).await;
            } else {
                news.await;
            }
        }
    }

    /// In those of `blocks` that are folded. The hub hears of later ones as they are applied.
    async fn look_in_stream(&self, watch: &TransactionWatch, mut blocks: Range<u64>) {
        let Some(fold) = self.generations.canonical() else { return };
        let position = fold.timeline().position(fold.valid_next().min(blocks.end));
        blocks.end = position.next;
        while !blocks.is_empty() && !matches!(watch.fate.get(), Fate::Logged { .. }) {
            let Ok(run) = fold.timeline().read(blocks.clone(), Direction::Backward, None).await else { return };
            if fold.timeline().valid_until(&position) == position.next {
                let mut trail = EventBlocks::default();
                run.blocks().iter().for_each(|block| trail.push(block));
                watch.look_in(&trail);
            }
            blocks.end = run.from;
        }
    }

    async fn ask_node(&self, watch: &TransactionWatch) -> Result<Fate> {
        let (pool, fold) = (&self.around.pool, self.generations.canonical());
        let unsettled =
            fold.as_ref().and_then(|fold| fold.timeline().progress().heights).map_or(0, |tip| tip.unsettled);
        let included = async || {
            Result::<_>::Ok(pool.receipt(watch.hash).await?.map(|Receipt { block, success, logs, .. }| {
                let awaited = fold.as_ref().is_some_and(|fold| logs.iter().any(|log| wants(fold, block, log)));
                Fate::Included { block, success, settled: block < unsettled, awaited }
            }))
        };
        if let Some(fate) = included().await? {
            return Ok(fate);
        }
        let known = pool.sender(watch.hash).await?;
        watch.sender.update(|sender| known.or(sender));
        Ok(match watch.sender.get() {
            // It may have been mined itself since the first look.
            Some((from, nonce)) if pool.nonce(from).await? > nonce => included().await?.unwrap_or(Fate::Replaced),
            _ if known.is_some() => Fate::Pending,
            _ => Fate::Unknown,
        })
    }

    async fn conclude(&self, watch: &TransactionWatch, fate: Fate) {
        let fetcher = self.generations.canonical().and_then(|fold| Some((self.fetcher(&fold)?, fold)));
        if let Fate::Included { block, awaited: true, .. } = fate {
            self.look_in_stream(watch, block..block + 1).await;
        } else if let (Fate::Included { block, .. }, Some((fetcher, fold))) = (fate, fetcher)
            && fate != watch.fate.get()
        {
            // The block that is folded at that height may be one that a reorg has replaced.
            let ticket = fetcher.ask_for_head();
            let checked = || block >= fold.next() || (fetcher.has_reached(ticket) && fold.valid_next() == fold.next());
            self.database.runtime.within(5_000.0, self.signals.status.until(|| checked().then_some(()))).await;
        }
        if !matches!(watch.fate.get(), Fate::Logged { .. }) {
            watch.fate.set(fate);
        }
        self.signals.transactions.raise();
    }
}

fn wants(fold: &Fold, block: u64, log: &Log) -> bool {
    let mut routed = Routed::Unmatched;
    fold.timeline()
        .with_scope(&mut |scope| routed = fold.definition().contracts.route(block, log, scope, &mut Vec::new()));
    routed != Routed::Unmatched
}

fn parse(given: &Value) -> Result<(B256, Option<(Address, u64)>)> {
    let not_a_hash =
        |value| Code::InvalidQuery.error(format!("A transaction's hash is 32 bytes of hex, not {}.", describe(value)));
    if given.get("hash").is_none() {
        return Ok((hash_of(given).ok_or_else(|| not_a_hash(given))?, None));
    }
    let options = Options::of(Some(given), Code::InvalidQuery);
    let from = options.read("from", "an address", address_of)?;
    Ok((hash_of(&given["hash"]).ok_or_else(|| not_a_hash(&given["hash"]))?, from.zip(options.count("nonce")?)))
}
