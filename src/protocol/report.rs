//! From the worker.

use super::shared;
use crate::chain::U256;
use crate::error::Error;
use crate::generation::Slot;
use crate::rpc::EndpointInfo;
use crate::stream::StreamInfo;
use crate::value::write_json;
use serde::de::IgnoredAny;
use serde_json::Value;

// A `value` is JSON already, so `write` adds it as it is.
#[derive(serde::Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Message<'a> {
    Reply {
        id: u32,
        #[cfg_attr(not(target_arch = "wasm32"), ts(type = "unknown"))]
        #[serde(skip_serializing)]
        value: &'a str,
    },
    Failed {
        id: u32,
        error: &'a Error,
    },
    /// A `watch` or `watchEvents` has no answer for now. It stays in force, and an `item` follows once it has one.
    Suspended {
        id: u32,
        error: &'a Error,
    },
    Item {
        id: u32,
        #[cfg_attr(not(target_arch = "wasm32"), ts(type = "unknown"))]
        #[serde(skip_serializing)]
        value: &'a str,
    },
    /// Asks a lent provider. `request` is the JSON text of a JSON-RPC request.
    Wallet {
        call: u32,
        wallet: u32,
        request: &'a str,
    },
    /// The session is over. `DESTROYED`: for good. `WRITER_REPLACED`: another worker has the database.
    /// `STORAGE_FAILED`: the database was cleared, and a new `connect` that offers its processor starts it again.
    Closed {
        error: &'a Error,
    },
}

impl Message<'_> {
    pub fn write(&self, out: &mut Vec<u8>) {
        write_json(out, self);
        if let Self::Reply { value, .. } | Self::Item { value, .. } = self {
            debug_assert!(serde_json::from_str::<IgnoredAny>(value).is_ok(), "the core writes only whole JSON");
            let _closing_brace = out.pop();
            out.extend_from_slice(b",\"value\":");
            out.extend_from_slice(value.as_bytes());
            out.push(b'}');
        }
    }
}

/// A bigint in the tab.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(target_arch = "wasm32"), derive(ts_rs::TS), ts(type = "bigint"))]
pub struct Big(pub U256);

impl serde::Serialize for Big {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("$bigint", self.0.to_string())])
    }
}

shared! { serde::Serialize;
    pub struct Connected {
        pub id: String,
        pub status: Status,
        pub coherence: String,
    }

    #[serde(rename_all = "camelCase")]
    pub struct IndexerInfo {
        pub id: String,
        pub name: String,
        pub chain_id: u64,
        pub params: Value,
    }

    pub struct Status {
        pub phase: Phase,
        /// The last block that this tab's own processor has folded.
        pub indexed: Option<u64>,
        pub head: Option<u64>,
        /// From 0 to 1.
        pub progress: f64,
        /// The canonical generation.
        pub generation: Option<String>,
        pub successor: Option<SuccessorStatus>,
        /// A newer deploy has taken over, and this tab should reload.
        pub outdated: bool,
        /// How many logs did not decode.
        pub undecodable: u64,
        pub host: HostKind,
        pub storage: StorageStatus,
        pub error: Option<Error>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "camelCase")]
    pub enum Phase { Waiting, Syncing, Live, Stalled, Halted }

    pub struct SuccessorStatus {
        pub id: String,
        pub phase: Phase,
        pub indexed: Option<u64>,
        pub progress: f64,
        pub error: Option<Error>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "kebab-case")]
    pub enum HostKind { SharedWorker, DedicatedWorker, Node }

    pub struct StorageStatus {
        pub kind: StorageKind,
        pub bytes: u64,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "lowercase")]
    pub enum StorageKind { IndexedDb, Memory }

    #[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
    pub enum StateMoved {
        /// `hash` is that of `block`.
        Applied { from_block: u64, block: u64, hash: String, entities: Vec<String>, generation: String, coherence: String },
        Retracted { fork_point: i64, generation: String, coherence: String },
        Repointed { generation: String, coherence: String },
    }

    pub struct GenerationInfo {
        pub id: String,
        pub stream: String,
        pub slot: Option<Slot>,
        pub folding: Folding,
        /// Why it is frozen.
        pub reason: Option<String>,
        pub indexed: Option<u64>,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "camelCase")]
    pub enum Folding { Held, Instantiable, Frozen }

    #[serde(rename_all = "camelCase")]
    pub struct IngestStream {
        pub stream: String,
        pub expected_from_block: u64,
        /// Parameters for `eth_getLogs`, less the range. A batch holds the logs of all of them.
        #[cfg_attr(not(target_arch = "wasm32"), ts(type = "{ address?: `0x${string}`[], topics?: (`0x${string}`[] | null)[] }[]"))]
        pub filters: Vec<Value>,
        /// What the stream needs beside these logs: `timestamp` (as `blockTimestamp` on each log), `transaction`
        /// (which cannot be pushed), `children` (the filters grow as factories announce them).
        pub needs: Vec<String>,
    }

    #[serde(rename_all = "camelCase")]
    pub struct PushResult {
        pub accepted: bool,
        pub expected_from_block: u64,
    }

    pub struct Head {
        pub number: u64,
        pub hash: Option<String>,
        pub timestamp: Option<u64>,
        pub settled: Option<u64>,
        pub indexed: Option<u64>,
    }

    #[serde(rename_all = "camelCase")]
    pub struct ChainParams {
        pub block_number: u64,
        pub base_fee_per_gas: Option<Big>,
        pub gas_limit: Option<Big>,
        pub gas_used: Option<Big>,
        pub blob_gas_used: Option<Big>,
        pub excess_blob_gas: Option<Big>,
    }

    #[serde(rename_all = "camelCase")]
    pub struct TransactionStatus {
        pub status: Inclusion,
        pub block_number: Option<u64>,
        pub success: Option<bool>,
        /// Reads and live queries show its effects.
        pub indexed: bool,
    }

    #[derive(Copy, Eq)]
    #[serde(rename_all = "camelCase")]
    pub enum Inclusion { Unknown, Pending, Included, Final, Replaced }

    pub struct Inspection {
        pub tabs: usize,
        pub streams: Vec<StreamInfo>,
        pub generations: Vec<GenerationInfo>,
        /// Of the canonical generation.
        pub entities: Vec<EntityInfo>,
        pub endpoints: Vec<EndpointInfo>,
    }

    pub struct EntityInfo {
        pub name: String,
        pub key: Vec<String>,
        /// Name and type.
        pub fields: Vec<(String, String)>,
        pub rows: usize,
    }

}
