// The indexer that `connect` returns, and its parts.

import type { TabfoldError } from '../error.js'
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

/**
 * A function that is called with each new value. If it throws, the error is reported as uncaught and other listeners go
 * on.
 */
export type Listener<Value> = (value: Value) => void

/** The rows of one entity, as a tab reads them. Reads answer during a sync, and never see half of a block. */
export interface Table<E extends Entity = Entity> {
  /**
   * Reads the row that has this key, or `undefined` if there is none. A key of several fields is an array.
   *
   * @throws `INVALID_QUERY` for an unknown entity, or a key that is `undefined` or of the wrong type.
   * @throws `BLOCK_UNAVAILABLE` if `at` is not indexed yet, or its state is no longer kept.
   * @example
   * const balance = await indexer.db.balance.get(owner)
   * const earlier = await indexer.db.balance.get(owner, { at: 19_000_000 })
   */
  get(key: KeyInput<E>, options?: ReadOptions): Promise<Row<E> | undefined>
  /**
   * Reads the rows that match, by default in key order. With no `limit` the answer has every matching row. With one,
   * pass the answer's `next` as `after` to get the next page.
   *
   * @throws `INVALID_QUERY` for an unknown entity, field or operator, or a value that is `undefined` or of the wrong
   *   type.
   * @throws `INVALID_CURSOR` if `after` came from another entity or another `orderBy`.
   * @throws `LIMIT_EXCEEDED` if the answer would have more than 100,000 rows.
   * @throws `BLOCK_UNAVAILABLE` if `at` is not indexed yet, or its state is no longer kept.
   * @example
   * const { rows, next } = await indexer.db.balance.list({
   *   where: { amount: { gt: 0n } },
   *   orderBy: { amount: 'desc' },
   *   limit: 20,
   * })
   */
  list(query?: RowQuery<E> & ReadOptions): Promise<RowPage<E>>
  /**
   * Counts the rows that match. With no `where` it takes constant time.
   *
   * @throws `INVALID_QUERY` for an unknown entity, field or operator, or a value that is `undefined` or of the wrong
   *   type.
   * @throws `BLOCK_UNAVAILABLE` if `at` is not indexed yet, or its state is no longer kept.
   * @example
   * const holders = await indexer.db.balance.count({ where: { amount: { gt: 0n } } })
   */
  count(query?: RowFilter<E> & ReadOptions): Promise<number>
  /**
   * Adds up an integer or `float64` field over the rows that match. Absent values are left out, and the sum of no rows
   * is zero. An integer sum is exact: it is a bigint if the field is wider than 48 bits, or the sum is not a safe
   * integer.
   *
   * @throws `INVALID_QUERY` for a field of another type, or a mistake in the query.
   * @throws `BLOCK_UNAVAILABLE` if `at` is not indexed yet, or its state is no longer kept.
   * @example
   * const supply = await indexer.db.balance.sum('amount', { where: { amount: { gt: 0n } } })
   */
  sum<Field extends NumericField<E> & keyof Row<E>>(
    field: Field,
    query?: RowFilter<E> & ReadOptions,
  ): Promise<Sum<E, Field>>
  /**
   * Finds the lowest value of a field among the rows that match, or `undefined` if none has a value.
   *
   * @throws `INVALID_QUERY` for an unknown entity, field or operator, or a value that is `undefined` or of the wrong
   *   type.
   * @throws `BLOCK_UNAVAILABLE` if `at` is not indexed yet, or its state is no longer kept.
   * @example
   * const smallest = await indexer.db.balance.min('amount', { where: { amount: { gt: 0n } } })
   */
  min<Field extends keyof Row<E> & string>(
    field: Field,
    query?: RowFilter<E> & ReadOptions,
  ): Promise<Row<E>[Field] | undefined>
  /**
   * Finds the highest value of a field among the rows that match, or `undefined` if none has a value.
   *
   * @throws `INVALID_QUERY` for an unknown entity, field or operator, or a value that is `undefined` or of the wrong
   *   type.
   * @throws `BLOCK_UNAVAILABLE` if `at` is not indexed yet, or its state is no longer kept.
   * @example
   * const largest = await indexer.db.balance.max('amount')
   */
  max<Field extends keyof Row<E> & string>(
    field: Field,
    query?: RowFilter<E> & ReadOptions,
  ): Promise<Row<E>[Field] | undefined>
  /**
   * Runs `list` as a live query. `listener` gets the first answer, and a new one whenever the rows or `caughtUp`
   * change.
   *
   * An error does not end the watch: it answers again once the cause is gone, so do not start another from `onError`.
   * With no `onError`, an error is reported as uncaught.
   *
   * @returns A function that stops the watch.
   * @example
   * const stop = indexer.db.balance.watch(
   *   { orderBy: { amount: 'desc' }, limit: 20 },
   *   ({ rows }) => render(rows),
   *   (error) => show(error),
   * )
   */
  watch(query: RowQuery<E>, listener: Listener<RowPage<E>>, onError?: Listener<TabfoldError>): Detach
  /**
   * Runs `watch` as a Svelte store. Its value is `undefined` until the first answer.
   *
   * @example
   * const top = indexer.db.balance.live({ orderBy: { amount: 'desc' }, limit: 10 })
   * const stop = top.subscribe((page) => render(page?.rows ?? []))
   */
  live(query?: RowQuery<E>): LiveStore<RowPage<E>>
  /**
   * Follows the changes to the rows that match, so that you can keep a copy of them. The subscription starts at this
   * call, and stops on `break` or `return()`.
   *
   * If the loop ends without an error, you have seen every item. If it throws, subscribe again and rebuild your copy.
   *
   * @throws `SUBSCRIPTION_LOST`, from the iterator, if changes may have been missed, as after a worker restart.
   * @throws `FINALITY_VIOLATED`, from the iterator, if a block that was released as final has changed.
   * @example
   * for await (const item of indexer.db.balance.subscribe({ seed: true })) {
   *   for (const key of item.kind === 'seed' ? [] : item.deletes) view.delete(key)
   *   for (const row of item.kind === 'seed' ? item.rows : item.puts) view.set(row.owner, row)
   * }
   */
  subscribe(options?: RowSubscription<E>): AsyncIterableIterator<RowItem<E>>
}

/**
 * The decoded events of the processor's contracts. They are read from the stored logs, and need no handlers or
 * entities.
 */
export interface Events<P = AnyProcessor> {
  /**
   * Reads the events that match, by default oldest first. With no `limit` the answer has every matching event. With
   * one, pass the answer's `next` as `after` to get the next page.
   *
   * @throws `INVALID_QUERY` for an unknown event, argument or operator, or a value that is `undefined` or of the wrong
   *   type.
   * @throws `INVALID_CURSOR` if `after` is not the `next` of a query with the same `order`.
   * @throws `LIMIT_EXCEEDED` if the answer would have more than 100,000 events.
   * @example
   * const { events, next } = await indexer.events.list({
   *   event: 'token.Transfer',
   *   where: { to },
   *   order: 'desc',
   *   limit: 50,
   * })
   */
  list<Label extends EventName<P> = EventName<P>>(
    query?: EventQuery<Label, NoInfer<EventOf<P, Label>>> & Waiting,
  ): Promise<EventPage<EventOf<P, Label>>>
  /**
   * Runs `list` as a live query, through new blocks and reorgs. It reads its page again after each change, so give it a
   * `limit`.
   *
   * An error does not end the watch: it answers again once the cause is gone. With no `onError`, an error is reported
   * as uncaught.
   *
   * @returns A function that stops the watch.
   * @example
   * const stop = indexer.events.watch({ order: 'desc', limit: 20 }, ({ events }) => render(events))
   */
  watch<Label extends EventName<P> = EventName<P>>(
    query: EventQuery<Label, NoInfer<EventOf<P, Label>>>,
    listener: Listener<EventPage<EventOf<P, Label>>>,
    onError?: Listener<TabfoldError>,
  ): Detach
  /**
   * Follows the events that match, in chain order and in whole blocks. The subscription starts at this call, outlives a
   * worker restart, and stops on `break` or `return()`.
   *
   * If the loop ends without an error, you have seen every item. If it throws, rebuild what you derived from the
   * events.
   *
   * @throws `SUBSCRIPTION_LOST`, from the iterator, if a generation that fetches other logs takes over.
   * @throws `FINALITY_VIOLATED`, from the iterator, if a block that was released as final has changed.
   * @example
   * for await (const item of indexer.events.subscribe({ event: 'token.Transfer', from: saved ?? 'start' })) {
   *   if (item.kind === 'events') append(item.events)
   *   else dropAbove(item.forkPoint)
   *   saved = item.cursor
   * }
   */
  subscribe<Label extends EventName<P> = EventName<P>>(
    options?: EventSubscription<Label, NoInfer<EventOf<P, Label>>>,
  ): AsyncIterableIterator<EventItem<EventOf<P, Label>>>
}

/** One of the reads of `readAll`: a row by its key, or a list of rows. */
export type ReadRequest<P = AnyProcessor> = {
  [Name in EntityName<P>]:
    | {
        /** The name of the entity to read. */
        readonly entity: Name
        /** The key of the row to read. */
        readonly get: KeyInput<EntityOf<P, Name>>
      }
    | {
        /** The name of the entity to read. */
        readonly entity: Name
        /** The query for the rows to read, as `list` takes it. `at` goes in the second argument of `readAll`. */
        readonly list: RowQuery<EntityOf<P, Name>>
      }
}[EntityName<P>]

/** What `readAll` gives for one request: the row or `undefined` for a `get`, and `{ rows, next }` for a `list`. */
export type ReadResult<P, Request> = Request extends { readonly entity: infer Name }
  ? Request extends { readonly get: unknown }
    ? Row<EntityOf<P, Name>> | undefined
    : Omit<RowPage<EntityOf<P, Name>>, keyof AsOf>
  : never

/**
 * The versions of an indexer. A generation is a processor, the logs that it asks for, and the state folded from them. A
 * deploy adds and promotes one by itself, so most apps need none of these calls.
 */
export interface Generations {
  /**
   * Lists the stored generations, oldest first.
   *
   * @example
   * for (const { id, slot, indexed } of await indexer.generations.list()) console.log(id, slot, indexed)
   */
  list(): Promise<GenerationInfo[]>
  /**
   * Says which generation answers reads, which is catching up, and which is the way back.
   *
   * @example
   * const { canonical, successor, predecessor } = await indexer.generations.slots()
   */
  slots(): Promise<Slots>
  /**
   * Adds a processor as the successor, with no page load. It replaces any successor that is still catching up, and
   * takes over as the `promotion` option says. This tab's own processor does not change.
   *
   * @throws `INVALID_PROCESSOR`, `INVALID_ABI` or `MODULE_LOAD_FAILED` if the processor cannot be used.
   * @throws `WRONG_CHAIN` if it is for another chain.
   * @throws `CAP_REACHED` if there is no room for another generation or stream.
   * @example
   * const { id } = await indexer.generations.add({ processor: '/token-next.js' })
   */
  add(offer: {
    /** The processor to add, in any form that `connect` takes. */
    readonly processor: ProcessorInput
  }): Promise<GenerationInfo>
  /**
   * Makes a generation the one that answers reads, in every tab. It takes any listed id, so it also reverts a deploy in
   * this browser. If it rejects, nothing has moved, except that after `WORKER_FAILED` you must check `slots()`.
   *
   * @throws `UNKNOWN_GENERATION` if no generation has that id.
   * @throws `GENERATION_FROZEN` if its stored code cannot be run.
   * @example
   * const { predecessor } = await indexer.generations.slots()
   * if (predecessor) await indexer.generations.promote(predecessor)
   */
  promote(id: string): Promise<void>
  /**
   * Deletes every generation that is in no slot, and then every stream that no generation uses.
   *
   * @example
   * const { bytesFreed } = await indexer.generations.reclaim()
   */
  reclaim(): Promise<ReclaimReport>
}

/** A transaction to follow. With its sender and nonce, it can be found `replaced` even if the node never shows it. */
export type TransactionInput =
  | HexInput
  | {
      /** The transaction's hash. */
      readonly hash: HexInput
      /** The account that sent it. */
      readonly from?: HexInput
      /** The nonce that it was sent with. */
      readonly nonce?: number | bigint
    }

/**
 * One tab's connection to an indexer, as `connect` returns it. `P` is `typeof processor`. Every failure is a
 * `TabfoldError`; after `close()` a call fails with `CLOSED`, and after any tab's `destroy()` with `DESTROYED`.
 */
export interface Indexer<P = AnyProcessor> {
  /** Identifies the indexer. It is the same in all tabs that give the same name, chain and params. */
  readonly id: string
  /** How far the sync has come, and what is wrong with it, if anything. Each change makes a new object. */
  readonly status: Status
  /** The tables, by the names of the processor's entities. */
  readonly db: { readonly [Name in EntityName<P>]: Table<EntityOf<P, Name>> }
  /** Reads and follows decoded events. */
  readonly events: Events<P>
  /** Lists, adds, promotes and deletes versions of the processor. */
  readonly generations: Generations
  /** Takes logs from an app that has its own source of them. */
  readonly ingest: Ingest
  /**
   * Answers several reads, all at the same block.
   *
   * @throws `INVALID_QUERY` for a mistake in any of the reads.
   * @throws `LIMIT_EXCEEDED` for more than 10,000 reads, or an answer that is too large.
   * @throws `BLOCK_UNAVAILABLE` if `at` is not indexed yet, or its state is no longer kept.
   * @example
   * const { results, block } = await indexer.readAll([
   *   { entity: 'balance', get: owner },
   *   { entity: 'balance', list: { orderBy: { amount: 'desc' }, limit: 5 } },
   * ])
   * const [mine, top] = results
   */
  readAll<const Requests extends readonly ReadRequest<P>[]>(
    requests: Requests,
    options?: ReadOptions,
  ): Promise<
    AsOf & {
      /** One result for each request, in the same order. */
      results: { -readonly [I in keyof Requests]: ReadResult<P, Requests[I]> }
    }
  >
  /**
   * Resolves once this tab's own processor has folded `block` and, unless promotion is manual, answers reads. It goes
   * on waiting while the indexer is `stalled`.
   *
   * @param block Default: the chain's head, as read after this call.
   * @throws The error of `status.error` if the indexer halts, such as `HANDLER_FAILED` or `RPC_UNAUTHORIZED`.
   * @throws `SUPERSEDED` if another deploy's processor replaces this tab's before it has taken over.
   * @example
   * const receipt = await client.waitForTransactionReceipt({ hash })
   * await indexer.synced(receipt.blockNumber)
   */
  synced(block?: BlockNumberInput): Promise<void>
  /**
   * Gives a token that changes whenever everything read so far may be stale: after a reorg, a promotion or a worker
   * restart. Compare two tokens for equality only.
   *
   * @example
   * const before = await indexer.coherence()
   * const { rows } = await indexer.db.balance.list()
   * if ((await indexer.coherence()) === before) render(rows)
   */
  coherence(): Promise<string>
  /**
   * Calls `listener` with the status at once, and then on each change.
   *
   * @returns A function that stops the listener.
   * @example
   * const stop = indexer.onStatus(({ phase, progress, error }) => render(phase, progress, error?.message))
   */
  onStatus(listener: Listener<Status>): Detach
  /**
   * Calls `listener` whenever reads may give something else. The signal carries no rows: use it to invalidate a cache
   * of your own. It is not called for what happened before this call.
   *
   * @returns A function that stops the listener.
   * @example
   * const stop = indexer.onStateMoved((moved) => {
   *   if (moved.kind !== 'applied' || moved.entities.includes('balance')) view.clear()
   * })
   */
  onStateMoved(listener: Listener<StateMoved>): Detach
  /**
   * Calls `listener` with the chain's head as soon as it is known, and then on each change.
   *
   * @returns A function that stops the listener.
   * @example
   * const stop = indexer.onHead(({ number, indexed }) => render(`block ${indexed} of ${number}`))
   */
  onHead(listener: Listener<Head>): Detach
  /**
   * Calls `listener` with the fee and gas figures of the head as soon as they are known, and then on each change. It
   * needs an endpoint.
   *
   * @returns A function that stops the listener.
   * @example
   * const stop = indexer.onChainParams(({ baseFeePerGas }) => render(baseFeePerGas))
   */
  onChainParams(listener: Listener<ChainParams>): Detach
  /**
   * Follows a transaction until it is final or replaced. `indexed` turns true in the same task as the `db.X.watch`
   * results that show its effects, so a page that adds its own guess only until then does not flicker.
   *
   * @returns A function that stops the listener.
   * @example
   * const stop = indexer.onTransaction(hash, ({ status, indexed }) => {
   *   setIncoming(indexed || status === 'replaced' ? 0n : value)
   * })
   */
  onTransaction(transaction: TransactionInput, listener: Listener<TransactionStatus>): Detach
  /**
   * Calls `listener` with the number of tabs that are connected to this indexer, and again on each change.
   *
   * @returns A function that stops the listener.
   * @example
   * const stop = indexer.onTabs((count) => render(`${count} tabs`))
   */
  onTabs(listener: Listener<number>): Detach
  /**
   * Describes the indexer's streams, generations, entities and endpoints, as the devtools show them.
   *
   * @example
   * const { endpoints } = await indexer.inspect()
   * for (const { label, requests } of endpoints) console.log(label, requests)
   */
  inspect(): Promise<Inspection>
  /**
   * Drops the stored logs and the stored answers to contract calls from a block on, and fetches them again. Use it if a
   * node gave wrong data. Await `synced()` to know when the indexer has caught up again.
   *
   * @throws `INVALID_OPTIONS` for any argument but `{ fromBlock }`.
   * @example
   * await indexer.resync({ fromBlock: 19_000_000 })
   * await indexer.synced()
   */
  resync(options: {
    /** The first block to fetch again. */
    readonly fromBlock: BlockNumberInput
  }): Promise<void>
  /**
   * Disconnects this tab. Other tabs and the stored data are not affected. Iterators end without an error, and calls
   * that are still waiting fail with `CLOSED`.
   *
   * @example
   * await indexer.close()
   */
  close(): Promise<void>
  /**
   * Deletes the indexer's database. Calls in every connected tab then fail with `DESTROYED`, and the next `connect`
   * starts from nothing.
   *
   * @example
   * await indexer.destroy()
   */
  destroy(): Promise<void>
}
