import { useMemo, useSyncExternalStore } from 'react'
import type { TabfoldError } from '../client/error.js'
import { keyOf } from '../query/key.js'
import type { Detach } from '../types/index.js'

export interface Result<Data> {
  data: Data | undefined
  error: TabfoldError | undefined
  /** True from when the hook is enabled until its first answer or error. */
  isLoading: boolean
}

export type Start<Data> = (emit: (data: Data) => void, fail: (error: TabfoldError) => void) => Detach

const IDLE: Result<never> = { data: undefined, error: undefined, isLoading: false }
const LOADING: Result<never> = { ...IDLE, isLoading: true }

function createStore<Data>(start: Start<Data> | undefined) {
  const initial = start ? LOADING : IDLE
  let result: Result<Data> = initial
  return {
    initial: () => initial,
    current: () => result,
    subscribe(changed: () => void): Detach {
      let active = true
      const set = (data: Data | undefined, error?: TabfoldError) => {
        if (!active) return
        result = { data, error, isLoading: false }
        changed()
      }
      const stop = start?.(set, (error) => set(undefined, error))
      return () => {
        active = false
        result = initial
        stop?.()
      }
    },
  }
}

/** Each distinct `identity` gets a store of its own, so no render shows the data of an earlier one. */
export function useLive<Data>(identity: unknown[], start: Start<Data> | undefined): Result<Data> {
  const key = start && keyOf(identity)
  // `key` stands for all that `start` closes over
  const store = useMemo(() => createStore(start), [key])
  return useSyncExternalStore(store.subscribe, store.current, store.initial)
}
