// Logs that the app pushes to an indexer, in place of those that it would fetch.

import type { IngestStream, PushResult } from '../protocol.js'
import type { BlockNumberInput, HexInput } from './values.js'

/**
 * The logs of a range of blocks. It must hold every log of the range that the stream's filters match, all from the
 * branch that its two hashes name. Push ranges with no logs too.
 */
export interface Batch {
  /** The stream to push to, from `ingest.streams()`. */
  readonly stream: string
  /** The first block of the range. It should be the stream's `expectedFromBlock`. */
  readonly fromBlock: BlockNumberInput
  /** The last block of the range. */
  readonly toBlock: BlockNumberInput
  /** The chain's head. Reads say `caughtUp` once a batch has reached it. */
  readonly head: BlockNumberInput
  /** The last settled block, if you know it. */
  readonly finalized?: BlockNumberInput | undefined
  /** The hash of the block before `fromBlock`. */
  readonly parentHash: HexInput
  /** The hash of `toBlock`. */
  readonly toHash: HexInput
  /** The logs as `eth_getLogs` or viem gives them, in any order. Repeated, `removed` and unwanted ones are dropped. */
  readonly logs: readonly object[]
}

/** For an app that has its own source of logs. Pushed logs are stored, folded and reorged like fetched ones. */
export interface Ingest {
  /**
   * Lists the streams that want logs, each with its filters and the block at which its next batch must start.
   *
   * @example
   * for (const { stream, expectedFromBlock, filters } of await indexer.ingest.streams()) {
   *   console.log(stream, expectedFromBlock, filters)
   * }
   */
  streams(): Promise<IngestStream[]>
  /**
   * Stores a batch of logs. Await `synced()` to know when it is folded too. A batch that starts at another block than
   * expected writes nothing, and the answer says where to start, so pushing one twice does no harm.
   *
   * @throws `INVALID_BATCH` if the batch is malformed, or the stream needs more than logs.
   * @throws `LIMIT_EXCEEDED` if its logs are more than 32 MiB as JSON.
   * @throws `NO_WRITER` if no generation folds the stream now, or `FOREIGN_STREAM` if it is another indexer's.
   * @throws `STORAGE_FULL` or `STORAGE_FAILED` if it could not be stored.
   * @example
   * for (const { stream, expectedFromBlock } of await indexer.ingest.streams()) {
   *   const fromBlock = BigInt(expectedFromBlock)
   *   const { number: head, hash: toHash } = await client.getBlock()
   *   if (fromBlock > head) continue
   *   const { parentHash } = await client.getBlock({ blockNumber: fromBlock })
   *   const logs = await client.getContractEvents({ address, abi, fromBlock, toBlock: head })
   *   await indexer.ingest.push({ stream, fromBlock, toBlock: head, head, parentHash, toHash, logs })
   * }
   */
  push(batch: Batch): Promise<PushResult>
}
