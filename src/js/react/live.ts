// The hook beneath the data hooks, which shows a subscription as React state.

import { useMemo, useSyncExternalStore } from 'react'
import type { TabfoldError } from '../error.js'
import { keyOf } from '../query/key.js'
import type { Detach } from '../types/index.js'

/** What a data hook returns. */
export interface Result<Data> {
  /** The latest answer. It is undefined before the first one, and while there is an error. */
  data: Data | undefined
  /** Why there is no answer. It clears when its cause is gone. */
  error: TabfoldError | undefined
  /** True from when the hook is enabled until its first answer or error. */
  isLoading: boolean
}

/** Starts a subscription, and returns the function that stops it. */
export type Start<Data> = (emit: (data: Data | undefined) => void, fail: (error: TabfoldError) => void) => Detach

const IDLE: Result<never> = { data: undefined, error: undefined, isLoading: false }
const LOADING: Result<never> = { ...IDLE, isLoading: true }

function createStore<Data>(start: Start<Data> | undefined) {
  const initial = start ? LOADING : IDLE
  let result: Result<Data> = initial
  return {
    initial: () => initial,
    current: () => result,
    subscribe(changed: () => void): Detach {
      let isActive = true
      const set = (data: Data | undefined, error?: TabfoldError) => {
        if (!isActive) return
        result = { data, error, isLoading: false }
        changed()
      }
      const stop = start?.(set, (error) => set(undefined, error))
      return () => {
        isActive = false
        result = initial
        stop?.()
      }
    },
  }
}

/**
 * Runs `start`, if there is one, for as long as the content of `identity` stays the same. Each identity gets a store of
 * its own, so no render shows the data of an earlier one.
 */
export function useLive<Data>(identity: unknown[], start: Start<Data> | undefined): Result<Data> {
  const key = start && keyOf(identity)
  // `start` is a new function in each render. `key` changes whenever a value that it uses does.
  const store = useMemo(() => createStore(start), [key])
  return useSyncExternalStore(store.subscribe, store.current, store.initial)
}
