// Calls the app's listeners, so that one that throws harms neither the client nor another listener.

import type { Detach, Listener } from '../types/index.js'

/** Shows an error that has no caller to go to. */
export function reportUncaught(error: unknown): void {
  ;(globalThis.reportError ?? console.error)(error)
}

export function notify<Value>(listener: Listener<Value>, value: Value): void {
  try {
    listener(value)
  } catch (error) {
    reportUncaught(error)
  }
}

/** A set of listeners, which may add or remove listeners while they are being called. */
export interface Emitter<Value> {
  add(listener: Listener<Value>): Detach
  emit(value: Value): void
}

export function createEmitter<Value>(): Emitter<Value> {
  // Each listener is wrapped, so that a function that is added twice is called twice and removed separately.
  const entries = new Set<{ listener: Listener<Value> }>()
  return {
    add(listener) {
      const entry = { listener }
      entries.add(entry)
      return () => void entries.delete(entry)
    },
    emit(value) {
      for (const entry of [...entries]) if (entries.has(entry)) notify(entry.listener, value)
    },
  }
}
