// The public types. Both `tabfold` and `tabfold/processor` export all of them.

export type {
  ChainParams,
  EndpointInfo,
  EntityInfo,
  ErrorCode,
  ErrorData,
  GenerationInfo,
  Head,
  IndexerInfo as StoredIndexer,
  IngestStream,
  Inspection,
  Phase,
  PushResult,
  ReclaimReport,
  Slots,
  StateMoved,
  Status,
  StreamInfo,
  SuccessorStatus,
  TransactionStatus,
} from '../protocol.js'
export type { AbiInput } from './abi.js'
export type { Contract, Contracts, Factory, Include, IncludedTransaction, LogPosition, RawLog } from './contracts.js'
export type { Changes, Entities, Entity, FieldType, Key, KeyInput, Row, RowInput } from './entities.js'
export type * from './indexer.js'
export type * from './ingest.js'
export type * from './options.js'
export type * from './processor.js'
export type * from './query.js'
export type { Read } from './read.js'
export type * from './subscriptions.js'
export type { Address, BlockNumberInput, Detach, Hex, HexInput, Json } from './values.js'
