import type { IngestStream, PushResult } from '../protocol.js'
import type { BlockNumberInput, HexInput } from './values.js'

export interface Batch {
  readonly stream: string
  readonly fromBlock: BlockNumberInput
  readonly toBlock: BlockNumberInput
  readonly head: BlockNumberInput
  readonly finalized?: BlockNumberInput | undefined
  /** The hash of the block before `fromBlock`. */
  readonly parentHash: HexInput
  /** The hash of `toBlock`. */
  readonly toHash: HexInput
  /** As `eth_getLogs` gives them. */
  readonly logs: readonly object[]
}

/** The door for an app that has its own source of logs. */
export interface Ingest {
  streams(): Promise<IngestStream[]>
  /** A batch that starts elsewhere than expected writes nothing, and the answer says where to start. */
  push(batch: Batch): Promise<PushResult>
}
