// Generated from src/protocol by tests/protocol_types.rs. Do not edit.

export const PROTOCOL_VERSION = 1
export const CREDIT_WINDOW = 32
export const DATABASE_PREFIX = 'tabfold-1:'
export const SEED_FORMAT = 1

type JsonValue = unknown

/**
 * What kind of failure an error is. Codes are stable between releases, so match on them and not on the message.
 */
export type ErrorCode = "INVALID_OPTIONS" | "INVALID_PROCESSOR" | "INVALID_ABI" | "INVALID_QUERY" | "INVALID_CURSOR" | "INVALID_BATCH" | "INVALID_MESSAGE" | "LIMIT_EXCEEDED" | "MODULE_LOAD_FAILED" | "HANDLER_FAILED" | "READ_REVERTED" | "NO_ENDPOINT" | "WRONG_CHAIN" | "RPC_UNREACHABLE" | "RPC_INVALID_RESPONSE" | "RPC_RATE_LIMITED" | "RPC_REFUSED" | "RPC_UNAUTHORIZED" | "RPC_UNSUPPORTED" | "HISTORY_PRUNED" | "NODE_BEHIND" | "SEED_FAILED" | "BLOCK_UNAVAILABLE" | "SUBSCRIPTION_LOST" | "FINALITY_VIOLATED" | "NO_GENERATION" | "UNKNOWN_GENERATION" | "GENERATION_FROZEN" | "SUPERSEDED" | "AWAITING_PROMOTION" | "OUTDATED" | "CAP_REACHED" | "NO_WRITER" | "FOREIGN_STREAM" | "STORAGE_FULL" | "STORAGE_FAILED" | "WORKER_FAILED" | "WRITER_REPLACED" | "CLOSED" | "DESTROYED";

/**
 * A failure as plain data, as in `status.error` and from `TabfoldError.toJSON()`.
 */
export type ErrorData = { 
/**
 * What kind of failure it is. Codes are stable, so match on this.
 */
code: ErrorCode, 
/**
 * The cause and the cure, for a person to read. The wording may change between releases.
 */
message: string, 
/**
 * Whether the same call can succeed later with no change by the app.
 */
retryable: boolean, 
/**
 * The number of the block that the failure concerns. Of a range, it is the first block.
 */
block?: number, 
/**
 * The hash of the transaction that the failure concerns, in lower case.
 */
transaction?: `0x${Lowercase<string>}`, 
/**
 * The name of the entity that the failure concerns.
 */
entity?: string, 
/**
 * The endpoint that failed, named as in `inspect()`. The name never holds a key.
 */
endpoint?: string, 
/**
 * The limit that was passed: a count, a size in bytes, or a time in milliseconds.
 */
limit?: number, 
/**
 * The underlying failure as text, such as what a handler threw or a node said. It never holds an endpoint's key.
 */
cause?: string, };

/**
 * Sent with an `id`: a positive integer that is new in its session. All but `presence`, `credit`, `cancel` and
 * `walletReply` are answered by one `reply` or `failed`. Requests that follow `connect` wait for it.
 */
export type Request = { "op": "connect", options: Connect, } | { "op": "listIndexers" } | { "op": "deleteIndexer", indexer: string, } | { "op": "presence", visible: boolean, online: boolean, } | { "op": "walletReply", call: number, } | { "op": "synced", block: JsonValue | null, } | { "op": "read", read: Read, } | { "op": "readAll", reads: Array<Read>, query: JsonValue | null, } | { "op": "events", query: JsonValue | null, } | { "op": "coherence" } | { "op": "resync", fromBlock: number, } | { "op": "destroy" } | { "op": "inspect" } | { "op": "generations" } | { "op": "slots" } | { "op": "addGeneration", processor: Processor, own: boolean, } | { "op": "promote", generation: string, } | { "op": "reclaim" } | { "op": "streams" } | { "op": "push", batch: JsonValue, } | { "op": "export", fromBlock: number, patience: number, } | { "op": "subscribe", topic: Topic, called?: Called, } | { "op": "credit", subscription: number, items: number, } | { "op": "cancel", subscription: number, };

export type Connect = { name: string, chainId: JsonValue | null, params: JsonValue | null, processor: Processor | null, 
/**
 * The tab was attached before, so it offers neither its processor as a successor nor its settings.
 */
reattach: boolean, 
/**
 * The last worker died or hung.
 */
recovering: boolean, endpoints: Array<EndpointSpec>, 
/**
 * `pollInterval`, `finality`, `promotion`, `caps`, `reclaim` and `seed` (absolute URLs), as the app gave them.
 */
settings: JsonValue, };

/**
 * A processor as a tab hands it over: a module with handlers, or a definition that has none.
 */
export type Processor = { "kind": "module", code: string, url: string, } | { "kind": "plain", definition: JsonValue, };

export type EndpointSpec = { "kind": "url", url: string, headers: Array<[string, string]>, } | { "kind": "wallet", wallet: number, };

/**
 * When the app asked for an iterator. The request may come much later, if a worker was lost in between.
 */
export type Called = { 
/**
 * Milliseconds ago.
 */
age: number, 
/**
 * The head that the tab knew then.
 */
head: number | null, };

export type Read = { entity: string, kind: ReadKind, 
/**
 * The key for `get`, and the field's name for `sum`, `min` and `max`.
 */
subject: JsonValue | null, 
/**
 * The options object as the app gave it, `at` and `wait` included.
 */
query: JsonValue | null, };

export type ReadKind = "get" | "list" | "count" | "sum" | "min" | "max";

/**
 * Items are what the public listener or iterator gets.
 */
export type Topic = { "kind": "status" } | { "kind": "moved" } | { "kind": "tabs" } | { "kind": "head" } | { "kind": "chainParams" } | { "kind": "transaction", transaction: JsonValue, } | { "kind": "watch", entity: string, query: JsonValue | null, } | { "kind": "watchEvents", query: JsonValue | null, } | { "kind": "rows", entity: string, query: JsonValue | null, } | { "kind": "events", query: JsonValue | null, };

export type Message = { "type": "reply", id: number, value: unknown, } | { "type": "failed", id: number, error: ErrorData, } | { "type": "suspended", id: number, error: ErrorData, } | { "type": "item", id: number, value: unknown, } | { "type": "wallet", call: number, wallet: number, request: string, } | { "type": "closed", error: ErrorData, };

/**
 * A bigint in the tab.
 */
export type Big = bigint;

export type Connected = { id: string, status: Status, coherence: string, };

export type IndexerInfo = { id: string, name: string, chainId: number, params: JsonValue, };

export type Status = { phase: Phase, 
/**
 * The last block that this tab's own processor has folded.
 */
indexed: number | null, head: number | null, 
/**
 * From 0 to 1.
 */
progress: number, 
/**
 * The canonical generation.
 */
generation: string | null, successor: SuccessorStatus | null, 
/**
 * A newer deploy has taken over, and this tab should reload.
 */
outdated: boolean, 
/**
 * How many logs did not decode.
 */
undecodable: number, host: HostKind, storage: StorageStatus, error: ErrorData | null, };

export type Phase = "waiting" | "syncing" | "live" | "stalled" | "halted";

export type SuccessorStatus = { id: string, phase: Phase, indexed: number | null, progress: number, error: ErrorData | null, };

export type HostKind = "shared-worker" | "dedicated-worker" | "node";

export type StorageStatus = { kind: StorageKind, bytes: number, };

export type StorageKind = "indexeddb" | "memory";

export type StateMoved = { "kind": "applied", fromBlock: number, block: number, hash: string, entities: Array<string>, generation: string, coherence: string, } | { "kind": "retracted", forkPoint: number, generation: string, coherence: string, } | { "kind": "repointed", generation: string, coherence: string, };

export type GenerationInfo = { id: string, stream: string, slot: Slot | null, folding: Folding, 
/**
 * Why it is frozen.
 */
reason: string | null, indexed: number | null, };

/**
 * `canonical` answers reads, `successor` is catching up to replace it, and `predecessor` is the way back.
 */
export type Slot = "canonical" | "successor" | "predecessor";

export type Folding = "held" | "instantiable" | "frozen";

/**
 * The id of the generation in each slot, or null where a slot is empty.
 */
export type Slots = { 
/**
 * The generation that answers reads.
 */
canonical: string | null, 
/**
 * The generation that is catching up, to replace the canonical one.
 */
successor: string | null, 
/**
 * The generation that was canonical before. Promote it to revert a deploy.
 */
predecessor: string | null, };

/**
 * What `generations.reclaim()` has deleted, and what it has kept.
 */
export type ReclaimReport = { 
/**
 * The ids of the generations that were deleted.
 */
generations: Array<string>, 
/**
 * The names of the streams that were deleted.
 */
streams: Array<string>, 
/**
 * The predecessor, and whatever could not be deleted.
 */
declined: Array<Declined>, 
/**
 * The size of the records that were deleted.
 */
bytesFreed: number, };

/**
 * A generation or a stream that was not deleted.
 */
export type Declined = { 
/**
 * The generation's id, or the stream's name.
 */
id: string, 
/**
 * Why it was kept.
 */
reason: string, };

export type IngestStream = { stream: string, expectedFromBlock: number, 
/**
 * Parameters for `eth_getLogs`, less the range. A batch holds the logs of all of them.
 */
filters: { address?: `0x${string}`[], topics?: (`0x${string}`[] | null)[] }[], 
/**
 * What the stream needs beside these logs: `timestamp` (as `blockTimestamp` on each log), `transaction`
 * (which cannot be pushed), `children` (the filters grow as factories announce them).
 */
needs: Array<string>, };

export type PushResult = { accepted: boolean, expectedFromBlock: number, };

export type Head = { number: number, hash: string | null, timestamp: number | null, settled: number | null, indexed: number | null, };

export type ChainParams = { blockNumber: number, baseFeePerGas: Big | null, gasLimit: Big | null, gasUsed: Big | null, blobGasUsed: Big | null, excessBlobGas: Big | null, };

export type TransactionStatus = { status: Inclusion, blockNumber: number | null, success: boolean | null, 
/**
 * Reads and live queries show its effects.
 */
indexed: boolean, };

export type Inclusion = "unknown" | "pending" | "included" | "final" | "replaced";

export type Inspection = { tabs: number, streams: Array<StreamInfo>, generations: Array<GenerationInfo>, 
/**
 * Of the canonical generation.
 */
entities: Array<EntityInfo>, endpoints: Array<EndpointInfo>, };

/**
 * What a stream covers, and what it takes up.
 */
export type StreamInfo = { stream: string, fromBlock: number, 
/**
 * The last block covered.
 */
toBlock: number | null, 
/**
 * The first block that will be read again.
 */
provisionalFrom: number | null, logs: number, segments: number, children: number, bytes: number, fetching: boolean, };

export type EntityInfo = { name: string, key: Array<string>, 
/**
 * Name and type.
 */
fields: Array<[string, string]>, rows: number, };

/**
 * What has been learned about one endpoint.
 */
export type EndpointInfo = { 
/**
 * Says which endpoint it is, and holds no key.
 */
label: string, requests: number, concurrency: number, maxBlocks: number | null, maxResults: number | null, maxAddresses: number | null, prunedBelow: number | null, error: ErrorData | null, };

/**
 * The next file of a seed that is being written.
 */
export type SeedPiece = { 
/**
 * The last block covered. Absent if there is nothing new.
 */
covered: SeedEnd | null, 
/**
 * The last block that has logs. Absent if there is no file.
 */
last: SeedEnd | null, logs: number, 
/**
 * The file.
 */
hex: string, 
/**
 * No settled block follows.
 */
done: boolean, };

/**
 * The last block of a seed, or of one of its files.
 */
export type SeedEnd = { toBlock: number, toHash: string, };
