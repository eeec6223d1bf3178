// The errors that the runtime throws at handlers, and at the core.

import { failure, type TabfoldError } from '../error.js'
import type { ErrorCode, ErrorData } from '../protocol.js'

type Details = Partial<Omit<ErrorData, 'code' | 'message'>>

/** The details of each error made here. Looking in a map runs no getter of whatever else a handler may throw. */
const detailsByError = new WeakMap<object, Details>()

/** A `TabfoldError` whose details are passed on to the core if a handler lets it through. */
export function runtimeError(code: ErrorCode, message: string, details: Details = {}): TabfoldError {
  const error = failure(code, message, details)
  detailsByError.set(error, details)
  return error
}

/** The values that an error's message names. There are none for anything but a `runtimeError`. */
export const detailsOf = (thrown: unknown): Details => detailsByError.get(thrown as object) ?? {}

/** Makes an error of what the core threw at `place`. Since it is made here, its stack leads to the handler. */
export function errorFromCore(thrown: unknown, place: 'db' | 'read'): unknown {
  if (thrown instanceof WebAssembly.RuntimeError) {
    // The core has trapped. The worker must hear of it, even if the handler catches this.
    queueMicrotask(() => {
      throw thrown
    })
  }
  if (typeof thrown !== 'string') return thrown
  const { code, message, ...details } = JSON.parse(thrown) as ErrorData
  return runtimeError(code, `${place}: ${message}`, details)
}
