// The entry point `tabfold/query`, for TanStack Query.

import type { QueryClient, QueryFilters } from '@tanstack/query-core'
import type {
  Detach,
  EntityName,
  EntityOf,
  EventName,
  EventOf,
  EventPage,
  EventQuery,
  Indexer,
  KeyInput,
  ReadOptions,
  RowFilter,
  RowOf,
  RowPage,
  RowQuery,
  Table,
  Waiting,
} from '../types/index.js'
import { keyOf } from './key.js'

/** Options for TanStack Query. Pass them to `useQuery` or `fetchQuery`, or spread them to add your own. */
export interface ReadQueryOptions<Data> {
  /** Holds the indexer's id, and the read's arguments as text. */
  queryKey: readonly unknown[]
  /** Makes the read. */
  queryFn(): Promise<Data>
  /** False while the indexer is undefined. */
  enabled: boolean
  /** Infinite, because `keepFresh` says when an answer is stale. */
  staleTime: number
  /** Reads are local, so they also run while the browser is offline. */
  networkMode: 'always'
  /** Allows three more tries if the error is `retryable`, and none otherwise. */
  retry(failures: number, error: unknown): boolean
}

const MAX_RETRIES = 3

/** `scope` is the part of the key by which `keepFresh` finds the queries to invalidate. */
function queryOptions<P, Data>(
  indexer: Indexer<P> | undefined,
  scope: readonly string[],
  args: unknown,
  read: (indexer: Indexer<P>) => Promise<Data>,
): ReadQueryOptions<Data> {
  return {
    queryKey: ['tabfold', indexer?.id ?? null, ...scope, keyOf(args)],
    queryFn: () => (indexer ? read(indexer) : Promise.reject(new Error('The indexer is not connected yet.'))),
    enabled: indexer !== undefined,
    staleTime: Number.POSITIVE_INFINITY,
    networkMode: 'always',
    retry: (failures, error) => failures < MAX_RETRIES && (error as { retryable?: boolean }).retryable === true,
  }
}

const tableOf = <P, Name extends EntityName<P>>(indexer: Indexer<P>, entity: Name) =>
  indexer.db[entity] as Table<EntityOf<P, Name>>

/**
 * Makes TanStack Query options for `db.X.get`. A missing row is `null`, since TanStack Query refuses `undefined`. The
 * query is disabled while `indexer` is undefined, and stays current only with `keepFresh`.
 *
 * @example
 * import { rowQuery } from 'tabfold/query'
 *
 * const balance = await queryClient.fetchQuery(rowQuery(indexer, 'balance', owner))
 */
export function rowQuery<P, Name extends EntityName<P>>(
  indexer: Indexer<P> | undefined,
  entity: Name,
  key: KeyInput<EntityOf<P, Name>>,
  read?: ReadOptions,
): ReadQueryOptions<NonNullable<RowOf<P, Name>> | null> {
  const get = async (connected: Indexer<P>) => (await tableOf(connected, entity).get(key, read)) ?? null
  return queryOptions(indexer, ['db', entity, 'get'], [key, read], get)
}

/**
 * Makes TanStack Query options for `db.X.list`. The query is disabled while `indexer` is undefined, and stays current
 * only with `keepFresh`.
 *
 * @example
 * import { rowsQuery } from 'tabfold/query'
 *
 * const top = rowsQuery(indexer, 'balance', { orderBy: { amount: 'desc' }, limit: 10 })
 * const { rows } = await queryClient.fetchQuery(top)
 */
export function rowsQuery<P, Name extends EntityName<P>>(
  indexer: Indexer<P> | undefined,
  entity: Name,
  query?: RowQuery<EntityOf<P, Name>> & ReadOptions,
): ReadQueryOptions<RowPage<EntityOf<P, Name>>> {
  return queryOptions(indexer, ['db', entity, 'list'], query, (connected) => tableOf(connected, entity).list(query))
}

/**
 * Makes TanStack Query options for `db.X.count`. The query is disabled while `indexer` is undefined, and stays current
 * only with `keepFresh`.
 *
 * @example
 * import { countQuery } from 'tabfold/query'
 *
 * const holders = await queryClient.fetchQuery(countQuery(indexer, 'balance', { where: { amount: { gt: 0n } } }))
 */
export function countQuery<P, Name extends EntityName<P>>(
  indexer: Indexer<P> | undefined,
  entity: Name,
  query?: RowFilter<EntityOf<P, Name>> & ReadOptions,
): ReadQueryOptions<number> {
  return queryOptions(indexer, ['db', entity, 'count'], query, (connected) => tableOf(connected, entity).count(query))
}

/**
 * Makes TanStack Query options for `events.list`. The query is disabled while `indexer` is undefined, and stays current
 * only with `keepFresh`.
 *
 * @example
 * import { eventsQuery } from 'tabfold/query'
 *
 * const { events } = await queryClient.fetchQuery(eventsQuery(indexer, { order: 'desc', limit: 20 }))
 */
export function eventsQuery<P, Label extends EventName<P> = EventName<P>>(
  indexer: Indexer<P> | undefined,
  query?: EventQuery<Label, NoInfer<EventOf<P, Label>>> & Waiting,
): ReadQueryOptions<EventPage<EventOf<P, Label>>> {
  return queryOptions(indexer, ['events'], query, (connected) => connected.events.list(query))
}

/**
 * Invalidates an indexer's queries as its state changes. Call it once for each indexer, since they never go stale by
 * time. After a block it invalidates the events and the entities touched; after a reorg, a promotion or a change of
 * phase, everything.
 *
 * @returns A function that stops it.
 * @example
 * import { keepFresh } from 'tabfold/query'
 *
 * const stop = keepFresh(queryClient, indexer)
 */
export function keepFresh<P>(queryClient: QueryClient, indexer: Indexer<P>): Detach {
  const invalidate = async (...scope: string[]) => {
    const filters: QueryFilters = { queryKey: ['tabfold', indexer.id, ...scope] }
    // TanStack Query does not restart a query's first fetch, whose answer may be from before the change. Such queries
    // are invalidated a second time, once that fetch is over.
    const firstFetches = queryClient
      .getQueryCache()
      .findAll({ ...filters, fetchStatus: 'fetching' })
      .filter(({ state }) => state.data === undefined)
    await queryClient.invalidateQueries(filters)
    if (firstFetches.length === 0) return
    await queryClient.invalidateQueries({ predicate: (query) => firstFetches.includes(query) })
  }
  const stopMoved = indexer.onStateMoved((moved) => {
    if (moved.kind !== 'applied') {
      invalidate()
      return
    }
    for (const entity of moved.entities) invalidate('db', entity)
    invalidate('events')
  })
  // When the phase changes, `caughtUp` can change and a read that failed can succeed, though no row was touched.
  // The listener is also called at once, which covers whatever changed before `keepFresh` was called.
  let lastPhase: string | undefined
  const stopStatus = indexer.onStatus(({ phase }) => {
    if (phase !== lastPhase) invalidate()
    lastPhase = phase
  })
  return () => {
    stopMoved()
    stopStatus()
  }
}
