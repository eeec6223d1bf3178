import type { TabfoldError } from '../client/error.js'
import type {
  ChainParams,
  GenerationInfo,
  Head,
  Inspection,
  ReclaimReport,
  Slots,
  StateMoved,
  Status,
  TransactionStatus,
} from '../protocol.js'
import type { Entity, KeyInput, NumericField, Row, Sum } from './entities.js'
import type { Ingest } from './ingest.js'
import type { ProcessorInput } from './options.js'
import type { AnyProcessor, EntityName, EntityOf, EventName, EventOf } from './processor.js'
import type { AsOf, EventPage, EventQuery, ReadOptions, RowFilter, RowPage, RowQuery, Waiting } from './query.js'
import type { EventItem, EventSubscription, LiveStore, RowItem, RowSubscription } from './subscriptions.js'
import type { BlockNumberInput, Detach, HexInput } from './values.js'

export type Listener<Value> = (value: Value) => void

/** A table as a tab has it. */
export interface Table<E extends Entity = Entity> {
  get(key: KeyInput<E>, options?: ReadOptions): Promise<Row<E> | undefined>
  list(query?: RowQuery<E> & ReadOptions): Promise<RowPage<E>>
  count(query?: RowFilter<E> & ReadOptions): Promise<number>
  sum<Field extends NumericField<E> & keyof Row<E>>(
    field: Field,
    query?: RowFilter<E> & ReadOptions,
  ): Promise<Sum<E, Field>>
  /** Undefined if no row matches. */
  min<Field extends keyof Row<E> & string>(
    field: Field,
    query?: RowFilter<E> & ReadOptions,
  ): Promise<Row<E>[Field] | undefined>
  /** Undefined if no row matches. */
  max<Field extends keyof Row<E> & string>(
    field: Field,
    query?: RowFilter<E> & ReadOptions,
  ): Promise<Row<E>[Field] | undefined>
  /** Answers at once, then whenever the rows or `caughtUp` change. After an error it resumes, once the cause is gone. */
  watch(query: RowQuery<E>, listener: Listener<RowPage<E>>, onError?: Listener<TabfoldError>): Detach
  /** `watch` as a Svelte store. */
  live(query?: RowQuery<E>): LiveStore<RowPage<E>>
  /** An iterator that ends was the truth. One that throws means: rebuild what you derived from it. */
  subscribe(options?: RowSubscription<E>): AsyncIterableIterator<RowItem<E>>
}

export interface Events<P = AnyProcessor> {
  list<Label extends EventName<P> = EventName<P>>(
    query?: EventQuery<Label, NoInfer<EventOf<P, Label>>> & Waiting,
  ): Promise<EventPage<EventOf<P, Label>>>
  /** `list`, kept current. */
  watch<Label extends EventName<P> = EventName<P>>(
    query: EventQuery<Label, NoInfer<EventOf<P, Label>>>,
    listener: Listener<EventPage<EventOf<P, Label>>>,
    onError?: Listener<TabfoldError>,
  ): Detach
  /** An iterator that ends was the truth. One that throws means: rebuild what you derived from it. */
  subscribe<Label extends EventName<P> = EventName<P>>(
    options?: EventSubscription<Label, NoInfer<EventOf<P, Label>>>,
  ): AsyncIterableIterator<EventItem<EventOf<P, Label>>>
}

/** One of the reads of `readAll`. */
export type ReadRequest<P = AnyProcessor> = {
  [Name in EntityName<P>]:
    | { readonly entity: Name; readonly get: KeyInput<EntityOf<P, Name>> }
    | { readonly entity: Name; readonly list: RowQuery<EntityOf<P, Name>> }
}[EntityName<P>]

export type ReadResult<P, Request> = Request extends { readonly entity: infer Name }
  ? Request extends { readonly get: unknown }
    ? Row<EntityOf<P, Name>> | undefined
    : Omit<RowPage<EntityOf<P, Name>>, keyof AsOf>
  : never

export interface Generations {
  /** Oldest first. */
  list(): Promise<GenerationInfo[]>
  slots(): Promise<Slots>
  /** Offers a processor as the successor. */
  add(offer: { readonly processor: ProcessorInput }): Promise<GenerationInfo>
  /** Makes a generation canonical: forwards, or back. */
  promote(id: string): Promise<void>
  /** Drops the generations that no slot names, and the streams left with none. */
  reclaim(): Promise<ReclaimReport>
}

/** With its sender and nonce, a transaction can be found `replaced`. */
export type TransactionInput =
  HexInput | { readonly hash: HexInput; readonly from?: HexInput; readonly nonce?: number | bigint }

/** One tab's attachment to an indexer. Every `onX` but `onStateMoved` gives the latest value at once. */
export interface Indexer<P = AnyProcessor> {
  /** The identity of the name, chain and params. */
  readonly id: string
  readonly status: Status
  readonly db: { readonly [Name in EntityName<P>]: Table<EntityOf<P, Name>> }
  readonly events: Events<P>
  readonly generations: Generations
  readonly ingest: Ingest
  /** Several reads, all at one block. */
  readAll<const Requests extends readonly ReadRequest<P>[]>(
    requests: Requests,
    options?: ReadOptions,
  ): Promise<AsOf & { results: { -readonly [I in keyof Requests]: ReadResult<P, Requests[I]> } }>
  /** Resolves once this tab's own generation has folded `block`: by default, a head read after the call. */
  synced(block?: BlockNumberInput): Promise<void>
  /** The token in force. It changes whenever everything read so far may be stale. */
  coherence(): Promise<string>
  onStatus(listener: Listener<Status>): Detach
  onStateMoved(listener: Listener<StateMoved>): Detach
  onHead(listener: Listener<Head>): Detach
  onChainParams(listener: Listener<ChainParams>): Detach
  onTransaction(transaction: TransactionInput, listener: Listener<TransactionStatus>): Detach
  /** The number of attached tabs. */
  onTabs(listener: Listener<number>): Detach
  /** The worker's view of this indexer, for devtools. */
  inspect(): Promise<Inspection>
  /** Fetches again from a block. */
  resync(options: { readonly fromBlock: BlockNumberInput }): Promise<void>
  /** Detaches this tab only. */
  close(): Promise<void>
  /** Deletes the database, for every tab. */
  destroy(): Promise<void>
}
