'use client'

import { useCallback, useSyncExternalStore } from 'react'
import type { TabfoldError } from '../client/error.js'
import { connect } from '../index.js'
import type {
  AnyProcessor,
  ConnectOptions,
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

export type { Result }

export interface HookOptions {
  /** While false, nothing is asked and there is no data. */
  enabled?: boolean | undefined
}

/** Stays attached while the component is mounted. Options are compared by content, and providers by identity. */
export function useIndexer<const P = AnyProcessor>(
  options: ConnectOptions<P> | undefined,
  { enabled = true }: HookOptions = {},
): { indexer: Indexer<P> | undefined; error: TabfoldError | undefined; isLoading: boolean } {
  const start: Start<Indexer<P>> = (emit, fail) => {
    let wanted = true
    // Deferred, so that StrictMode's trial mount connects to nothing.
    const connecting = Promise.resolve().then(() => (wanted ? connect<P>(options!) : undefined))
    connecting.then((indexer) => indexer && emit(indexer), fail)
    return () => {
      wanted = false
      connecting.then((indexer) => indexer?.close()).catch(() => {})
    }
  }
  const { data, error, isLoading } = useLive([options], options && enabled ? start : undefined)
  return { indexer: data, error, isLoading }
}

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

function useAnswer<P, Data>(
  indexer: Indexer<P> | undefined,
  question: unknown[],
  { enabled = true }: HookOptions,
  ask: (indexer: Indexer<P>, ...tell: Parameters<Start<Data>>) => () => void,
): Result<Data> {
  return useLive([indexer, question], indexer && enabled ? (emit, fail) => ask(indexer, emit, fail) : undefined)
}

/** One row, kept current. `data` is undefined if there is no such row; while `key` is undefined nothing is asked. */
export function useRow<P, Name extends EntityName<P>>(
  indexer: Indexer<P> | undefined,
  entity: Name,
  key: KeyInput<EntityOf<P, Name>> | undefined,
  options: HookOptions = {},
): Result<Row<EntityOf<P, Name>>> {
  return useAnswer<P, never>(key === undefined ? undefined : indexer, [entity, key], options, (from, emit, fail) => {
    let asked = 0
    let shown = 0
    let failed = false
    const read = () => {
      const turn = ++asked
      const unlessOvertaken = (show: (value: never) => void) => (value: unknown) => {
        if (turn < shown) return
        shown = turn
        failed = show === fail
        show(value as never)
      }
      ;(from.db[entity] as Table<EntityOf<P, Name>>).get(key!).then(unlessOvertaken(emit), unlessOvertaken(fail))
    }
    // The cause of an error can pass with no move of the state, as when this tab's own processor is reloaded.
    const stopStatus = from.onStatus(() => failed && read())
    const stopMoved = from.onStateMoved((moved) => {
      if (moved.kind !== 'applied' || moved.entities.includes(entity)) read()
    })
    read()
    return () => {
      stopStatus()
      stopMoved()
    }
  })
}

/** A live query. */
export function useRows<P, Name extends EntityName<P>>(
  indexer: Indexer<P> | undefined,
  entity: Name,
  query: RowQuery<EntityOf<P, Name>> = {},
  options: HookOptions = {},
): Result<RowPage<EntityOf<P, Name>>> {
  return useAnswer(indexer, [entity, query], options, (from, emit, fail) =>
    (from.db[entity] as Table<EntityOf<P, Name>>).watch(query, emit, fail),
  )
}

/** Past events, kept current through new blocks and reorgs. */
export function useEvents<P, Label extends EventName<P> = EventName<P>>(
  indexer: Indexer<P> | undefined,
  query: EventQuery<Label, NoInfer<EventOf<P, Label>>> = {},
  options: HookOptions = {},
): Result<EventPage<EventOf<P, Label>>> {
  return useAnswer(indexer, [query], options, (from, emit, fail) => from.events.watch(query, emit, fail))
}

/** While `transaction` is undefined nothing is asked. */
export function useTransaction<P>(
  indexer: Indexer<P> | undefined,
  transaction: TransactionInput | undefined,
  options: HookOptions = {},
): Result<TransactionStatus> {
  return useAnswer(transaction === undefined ? undefined : indexer, [transaction], options, (from, emit) =>
    from.onTransaction(transaction!, emit),
  )
}
