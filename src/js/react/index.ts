'use client'

// The entry point `tabfold/react`.

import { useCallback, useSyncExternalStore } from 'react'
import type { TabfoldError } from '../error.js'
import { connect } from '../index.js'
import type {
  AnyProcessor,
  ConnectOptions,
  Detach,
  EntityName,
  EntityOf,
  EventName,
  EventOf,
  EventPage,
  EventQuery,
  Indexer,
  KeyInput,
  Row,
  RowPage,
  RowQuery,
  Status,
  Table,
  TransactionInput,
  TransactionStatus,
} from '../types/index.js'
import { type Result, type Start, useLive } from './live.js'
import { watchRow } from './row.js'

export type { Result }

/** The last argument of every hook. */
export interface HookOptions {
  /** While this is false, the hook asks for nothing and has no data. Default: true. */
  enabled?: boolean | undefined
}

/**
 * Connects to an indexer while the component is mounted, and not while `options` is undefined. It takes the options of
 * `connect`, and reports a failure in `error`.
 *
 * Options are compared by content, so write them inline. A provider in `rpc` is compared by identity: make it outside
 * the render, or in `useMemo`.
 *
 * @example
 * import { useIndexer } from 'tabfold/react'
 * import processor from './token.processor'
 *
 * export function App() {
 *   const { indexer, error } = useIndexer({ name: 'token', processor, rpc: 'https://rpc.example' })
 *   return <p>{error?.message ?? (indexer ? 'Connected' : 'Connecting')}</p>
 * }
 */
export function useIndexer<const P = AnyProcessor>(
  options: ConnectOptions<P> | undefined,
  { enabled = true }: HookOptions = {},
): {
  /** The indexer, once it is connected. */
  indexer: Indexer<P> | undefined
  /** Why `connect` failed. A failure of the sync is in the status instead. */
  error: TabfoldError | undefined
  /** True while it is connecting. */
  isLoading: boolean
} {
  const start: Start<Indexer<P>> = (emit, fail) => {
    let isMounted = true
    // StrictMode mounts and unmounts a component once as a test. Waiting a microtask keeps that from connecting.
    const connecting = Promise.resolve().then(() => (isMounted ? connect<P>(options!) : undefined))
    connecting.then((indexer) => indexer && emit(indexer), fail)
    return () => {
      isMounted = false
      connecting.then((indexer) => indexer?.close()).catch(() => {})
    }
  }
  const { data, error, isLoading } = useLive([options], options && enabled ? start : undefined)
  return { indexer: data, error, isLoading }
}

/**
 * Gives the indexer's status, and renders again on each change. It is undefined while `indexer` is, and on a server.
 *
 * @example
 * import { useStatus } from 'tabfold/react'
 *
 * export function SyncProgress() {
 *   const status = useStatus(indexer)
 *   return <progress value={status?.progress ?? 0} />
 * }
 */
export function useStatus<P>(
  indexer: Indexer<P> | undefined,
  { enabled = true }: HookOptions = {},
): Status | undefined {
  const source = enabled ? indexer : undefined
  const subscribe = useCallback((changed: () => void) => source?.onStatus(changed) ?? (() => {}), [source])
  return useSyncExternalStore(
    subscribe,
    () => source?.status,
    () => undefined,
  )
}

/** Runs `start` on the indexer, and starts again when the indexer or the content of `args` changes. */
function useIndexerData<P, Data>(
  indexer: Indexer<P> | undefined,
  args: unknown[],
  { enabled = true }: HookOptions,
  start: (indexer: Indexer<P>, ...callbacks: Parameters<Start<Data>>) => Detach,
): Result<Data> {
  return useLive([indexer, args], indexer && enabled ? (emit, fail) => start(indexer, emit, fail) : undefined)
}

/**
 * Gives one row, and keeps it current. `data` is undefined if there is no such row. Nothing is read while `indexer` or
 * `key` is undefined.
 *
 * @example
 * import { useRow } from 'tabfold/react'
 *
 * export function Balance({ account }: { account?: `0x${string}` }) {
 *   const { data } = useRow(indexer, 'balance', account)
 *   return <p>{`${data?.amount ?? 0n}`}</p>
 * }
 */
export function useRow<P, Name extends EntityName<P>>(
  indexer: Indexer<P> | undefined,
  entity: Name,
  key: KeyInput<EntityOf<P, Name>> | undefined,
  options: HookOptions = {},
): Result<Row<EntityOf<P, Name>>> {
  return useIndexerData(key === undefined ? undefined : indexer, [entity, key], options, (connected, emit, fail) =>
    watchRow(connected, entity, key!, emit, fail),
  )
}

/**
 * Gives the rows that match, and keeps them current, as `db.X.watch` does. The query is compared by content, so write
 * it inline. When it changes, `data` is undefined until its first answer.
 *
 * @example
 * import { useRows } from 'tabfold/react'
 *
 * export function TopHolders() {
 *   const { data } = useRows(indexer, 'balance', { orderBy: { amount: 'desc' }, limit: 10 })
 *   return <ol>{data?.rows.map((row) => <li key={row.owner}>{row.owner}</li>)}</ol>
 * }
 */
export function useRows<P, Name extends EntityName<P>>(
  indexer: Indexer<P> | undefined,
  entity: Name,
  query: RowQuery<EntityOf<P, Name>> = {},
  options: HookOptions = {},
): Result<RowPage<EntityOf<P, Name>>> {
  return useIndexerData(indexer, [entity, query], options, (connected, emit, fail) =>
    (connected.db[entity] as Table<EntityOf<P, Name>>).watch(query, emit, fail),
  )
}

/**
 * Gives the events that match, and keeps them current through new blocks and reorgs, as `events.watch` does. The page
 * is read again after each change, so give the query a `limit`.
 *
 * @example
 * import { useEvents } from 'tabfold/react'
 *
 * export function LastTransfer() {
 *   const { data } = useEvents(indexer, { event: 'token.Transfer', order: 'desc', limit: 1 })
 *   return <p>{data?.events[0]?.transactionHash}</p>
 * }
 */
export function useEvents<P, Label extends EventName<P> = EventName<P>>(
  indexer: Indexer<P> | undefined,
  query: EventQuery<Label, NoInfer<EventOf<P, Label>>> = {},
  options: HookOptions = {},
): Result<EventPage<EventOf<P, Label>>> {
  return useIndexerData(indexer, [query], options, (connected, emit, fail) => connected.events.watch(query, emit, fail))
}

/**
 * Follows a transaction, as `onTransaction` does. `indexed` turns true together with the results of `useRows` that show
 * its effects. Nothing is asked while `indexer` or `transaction` is undefined.
 *
 * @example
 * import { useTransaction } from 'tabfold/react'
 *
 * export function Sending({ hash }: { hash?: `0x${string}` }) {
 *   const { data } = useTransaction(indexer, hash)
 *   return <p>{data?.indexed ? 'Done' : data?.status}</p>
 * }
 */
export function useTransaction<P>(
  indexer: Indexer<P> | undefined,
  transaction: TransactionInput | undefined,
  options: HookOptions = {},
): Result<TransactionStatus> {
  return useIndexerData(transaction === undefined ? undefined : indexer, [transaction], options, (connected, emit) =>
    connected.onTransaction(transaction!, emit),
  )
}
