//! Tracks a transaction for `onTransaction`. It looks in the folded logs first, and asks a node if they say nothing.

use super::publisher::Publisher;
use crate::chain::{B256, Log};
use crate::error::{Code, Result};
use crate::fold::{EventBlocks, Fold};
use crate::generation::Generations;
use crate::hub::{SenderNonce, SharedTransaction, TrackedTransaction, TransactionState};
use crate::indexer::fetchers::Fetchers;
use crate::rpc::Receipt;
use crate::runtime::{Runtime, Signal};
use crate::source::Routed;
use crate::timeline::{Direction, MIN_UNDO_WINDOW};
use crate::value::{Options, address_of, describe, hash_of};
use serde_json::Value;
use std::ops::Range;
use std::rc::Rc;

/// How often a node is asked for a transaction that it does not know. One can reach its mempool at any time, with no
/// new block to say so.
const UNKNOWN_POLL_INTERVAL_MS: f64 = 2_000.0;
/// How long a receipt is held back while the fetcher checks that the folded block at its height is not orphaned.
const REORG_CHECK_TIMEOUT_MS: f64 = 5_000.0;

/// Runs one task for each transaction that any tab is subscribed to.
pub struct TransactionTracker {
    runtime: Rc<dyn Runtime>,
    generations: Rc<Generations>,
    fetchers: Rc<Fetchers>,
    /// Follows the generations, and every timeline and fold.
    index_changed: Signal,
    status_changed: Signal,
    changed: Signal,
}

impl TransactionTracker {
    pub fn new(
        runtime: &Rc<dyn Runtime>,
        generations: &Rc<Generations>,
        fetchers: &Rc<Fetchers>,
        index_changed: Signal,
        status_changed: &Signal,
    ) -> Rc<Self> {
        Rc::new(Self {
            runtime: runtime.clone(),
            generations: generations.clone(),
            fetchers: fetchers.clone(),
            index_changed,
            status_changed: status_changed.clone(),
            changed: Signal::default(),
        })
    }

    /// Raised when more is known of a tracked transaction.
    pub fn changed(&self) -> &Signal {
        &self.changed
    }

    /// `argument` is that of `onTransaction`. Subscriptions to the same hash share one task.
    pub(super) fn track(self: &Rc<Self>, argument: &Value, publisher: &Publisher) -> Result<Rc<SharedTransaction>> {
        let (hash, sender) = parse_argument(argument)?;
        let shared = publisher.find_transaction(hash).unwrap_or_else(|| {
            let transaction = TrackedTransaction::new(hash);
            let (tracker, tracked) = (self.clone(), transaction.clone());
            let task = self.runtime.start(Box::pin(async move { tracker.keep_tracking(&tracked).await }));
            SharedTransaction::new(transaction, task)
        });
        if let Some(sender) = shared.transaction().sender().or(sender) {
            shared.transaction().set_sender(sender);
        }
        Ok(shared)
    }

    async fn keep_tracking(&self, transaction: &TrackedTransaction) {
        let folded_end = self.generations.canonical().map_or(0, |fold| fold.valid_next());
        self.search_folded_logs(transaction, folded_end.saturating_sub(MIN_UNDO_WINDOW)..folded_end).await;
        if transaction.state() == TransactionState::Searching {
            transaction.set_state(TransactionState::Unknown);
        }
        self.changed.raise();
        let chain_position = || {
            let stream = self.generations.stream_of(&*self.generations.canonical()?)?;
            Some((stream.top(), stream.chain_heights()))
        };
        loop {
            let position_when_asked = chain_position();
            let mut node_failed = false;
            if transaction.needs_node() {
                match self.ask_node(transaction).await {
                    Ok(state) => self.record_answer(transaction, state).await,
                    // The fetcher meets the same error, and shows it in the status.
                    Err(_) => node_failed = true,
                }
            }
            // The hub also changes the state, as the canonical fold applies or undoes blocks.
            let state = transaction.state();
            let has_changed = || chain_position() != position_when_asked || transaction.state() != state;
            let change = self.index_changed.until(|| has_changed().then_some(()));
            if node_failed || state == TransactionState::Unknown {
                self.runtime.within(UNKNOWN_POLL_INTERVAL_MS, change).await;
            } else {
                change.await;
            }
        }
    }

    /// Searches those of `blocks` that are folded, newest first. The hub searches later ones as they are applied.
    async fn search_folded_logs(&self, transaction: &TrackedTransaction, mut blocks: Range<u64>) {
        let Some(fold) = self.generations.canonical() else { return };
        let position = fold.timeline().position(fold.valid_next().min(blocks.end));
        blocks.end = position.next;
        while !blocks.is_empty() && !transaction.is_folded() {
            let Ok(chunk) = fold.timeline().read(blocks.clone(), Direction::Backward, None).await else { return };
            if fold.timeline().valid_until(&position) == position.next {
                let mut event_blocks = EventBlocks::default();
                chunk.blocks().iter().for_each(|block| event_blocks.push(block));
                transaction.search(&event_blocks);
            }
            blocks.end = chunk.from;
        }
    }

    async fn ask_node(&self, transaction: &TrackedTransaction) -> Result<TransactionState> {
        let (pool, fold) = (self.fetchers.pool(), self.generations.canonical());
        let heights = fold.as_ref().and_then(|fold| fold.timeline().progress().heights);
        let first_unsettled = heights.map_or(0, |heights| heights.unsettled);
        let read_receipt = async || -> Result<Option<TransactionState>> {
            Ok(pool.receipt(transaction.hash()).await?.map(|Receipt { block, success, logs, .. }| {
                let awaits_fold = fold.as_ref().is_some_and(|fold| logs.iter().any(|log| is_wanted(fold, block, log)));
                TransactionState::Included { block, success, settled: block < first_unsettled, awaits_fold }
            }))
        };
        if let Some(included) = read_receipt().await? {
            return Ok(included);
        }
        let in_mempool = pool.sender(transaction.hash()).await?;
        if let Some((address, nonce)) = in_mempool {
            transaction.set_sender(SenderNonce { address, nonce });
        }
        if let Some(sender) = transaction.sender()
            && pool.nonce(sender.address).await? > sender.nonce
        {
            // Its nonce is used up. That may be by the transaction itself, if it was mined since the first request.
            return Ok(read_receipt().await?.unwrap_or(TransactionState::Replaced));
        }
        Ok(if in_mempool.is_some() { TransactionState::Pending } else { TransactionState::Unknown })
    }

    /// Takes over what a node has said, unless the folded logs say more.
    async fn record_answer(&self, transaction: &TrackedTransaction, state: TransactionState) {
        match state {
            TransactionState::Included { block, awaits_fold: true, .. } => {
                self.search_folded_logs(transaction, block..block + 1).await;
            }
            TransactionState::Included { block, .. } if state != transaction.state() => {
                self.wait_for_reorg_check(block).await;
            }
            _ => {}
        }
        if !transaction.is_folded() {
            transaction.set_state(state);
        }
        self.changed.raise();
    }

    /// The block that is folded at this height may be one that a reorg has replaced. The transaction would then be
    /// shown as indexed too early.
    async fn wait_for_reorg_check(&self, block: u64) {
        let Some(fold) = self.generations.canonical() else { return };
        let Some(check) = self.fetchers.of(&fold).map(|fetcher| fetcher.begin_head_check()) else { return };
        let is_over = || block >= fold.next() || (check.is_done() && fold.valid_next() == fold.next());
        self.runtime.within(REORG_CHECK_TIMEOUT_MS, self.status_changed.until(|| is_over().then_some(()))).await;
    }
}

/// Whether `log`, of block `block`, is one that the fold's processor asks for.
fn is_wanted(fold: &Fold, block: u64, log: &Log) -> bool {
    let mut routed = Routed::Unmatched;
    fold.timeline()
        .with_scope(&mut |scope| routed = fold.definition().contracts.route(block, log, scope, &mut Vec::new()));
    routed != Routed::Unmatched
}

/// Takes a hash, or an object with `hash` and perhaps `from` and `nonce`.
fn parse_argument(argument: &Value) -> Result<(B256, Option<SenderNonce>)> {
    let parse_hash = |value| {
        hash_of(value).ok_or_else(|| {
            Code::InvalidQuery.error(format!("A transaction's hash is 32 bytes of hex, not {}.", describe(value)))
        })
    };
    let Some(hash) = argument.get("hash") else { return Ok((parse_hash(argument)?, None)) };
    let options = Options::of(Some(argument), Code::InvalidQuery);
    let address = options.read("from", "an address", address_of)?;
    let hash = parse_hash(hash)?;
    let sender = address.zip(options.count("nonce")?).map(|(address, nonce)| SenderNonce { address, nonce });
    Ok((hash, sender))
}
