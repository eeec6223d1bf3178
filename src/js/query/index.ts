import type { QueryClient, QueryFilters } from '@tanstack/query-core'
import type {
  Detach,
  EntityName,
  EntityOf,
  EventName,
  EventOf,
  EventQuery,
  Indexer,
  KeyInput,
  ReadOptions,
  RowFilter,
  RowQuery,
  Table,
  Waiting,
} from '../types/index.js'
import { keyOf } from './key.js'

/** Spread these into `useQuery`, or pass them to `fetchQuery`. */
export interface ReadQueryOptions<Data> {
  queryKey: readonly unknown[]
  queryFn(): Promise<Data>
  enabled: boolean
  staleTime: number
  networkMode: 'always'
  retry(failures: number, error: unknown): boolean
}

function options<P, Data>(
  indexer: Indexer<P> | undefined,
  scope: readonly string[],
  args: unknown,
  read: (indexer: Indexer<P>) => Promise<Data>,
): ReadQueryOptions<Data> {
  return {
    queryKey: ['tabfold', indexer?.id ?? null, ...scope, keyOf(args)],
    queryFn: () => (indexer ? read(indexer) : Promise.reject(new Error('The indexer is not connected yet.'))),
    enabled: indexer !== undefined,
    // `keepFresh` says when an answer is stale, and reads are local, so they work offline.
    staleTime: Number.POSITIVE_INFINITY,
    networkMode: 'always',
    retry: (failures, error) => failures < 3 && (error as { retryable?: boolean }).retryable === true,
  }
}

const tableOf = <P, Name extends EntityName<P>>(indexer: Indexer<P>, entity: Name) =>
  indexer.db[entity] as Table<EntityOf<P, Name>>

/** A missing row is `null`, since TanStack Query refuses `undefined`. */
export function rowQuery<P, Name extends EntityName<P>>(
  indexer: Indexer<P> | undefined,
  entity: Name,
  key: KeyInput<EntityOf<P, Name>>,
  read?: ReadOptions,
) {
  const get = async (from: Indexer<P>) => (await tableOf(from, entity).get(key, read)) ?? null
  return options(indexer, ['db', entity, 'get'], [key, read], get)
}

export function rowsQuery<P, Name extends EntityName<P>>(
  indexer: Indexer<P> | undefined,
  entity: Name,
  query?: RowQuery<EntityOf<P, Name>> & ReadOptions,
) {
  return options(indexer, ['db', entity, 'list'], query, (from) => tableOf(from, entity).list(query))
}

export function countQuery<P, Name extends EntityName<P>>(
  indexer: Indexer<P> | undefined,
  entity: Name,
  query?: RowFilter<EntityOf<P, Name>> & ReadOptions,
) {
  return options(indexer, ['db', entity, 'count'], query, (from) => tableOf(from, entity).count(query))
}

export function eventsQuery<P, Label extends EventName<P> = EventName<P>>(
  indexer: Indexer<P> | undefined,
  query?: EventQuery<Label, NoInfer<EventOf<P, Label>>> & Waiting,
) {
  return options(indexer, ['events'], query, (from) => from.events.list(query))
}

/** Invalidates this indexer's queries as its state moves: those of the entities touched, or all after a retraction. */
export function keepFresh<P>(queryClient: QueryClient, indexer: Indexer<P>): Detach {
  const invalidate = async (...scope: string[]) => {
    const filters: QueryFilters = { queryKey: ['tabfold', indexer.id, ...scope] }
    // Invalidation joins a first fetch that is in flight, and that may have been answered before the move.
    const firstFetches = queryClient
      .getQueryCache()
      .findAll({ ...filters, fetchStatus: 'fetching' })
      .filter(({ state }) => state.data === undefined)
    await queryClient.invalidateQueries(filters)
    if (firstFetches.length === 0) return
    await queryClient.invalidateQueries({ predicate: (query) => firstFetches.includes(query) })
  }
  const stopMoved = indexer.onStateMoved((moved) => {
    if (moved.kind !== 'applied') return void invalidate()
    for (const entity of moved.entities) invalidate('db', entity)
    invalidate('events')
  })
  // With the phase, `caughtUp` can change and a read that failed can succeed, though no row was touched.
  // The first call also covers whatever moved while no one listened.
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
