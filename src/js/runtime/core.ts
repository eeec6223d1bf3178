// What the handler runtime and src/web/processor know of each other.

import type { ErrorCode, ErrorData } from '../protocol.js'

/** Where a tape lies in wasm memory. */
export type TapeHandle = number

export interface EntityLayout {
  name: string
  /** Names and declared types, in the order of a row's cells. */
  fields: [name: string, type: string][]
  key: number[]
}

export interface Layout {
  entities: EntityLayout[]
  /** Keys of `on`. A delivery names its handler by its place here. */
  handlers: (string | null)[]
  maxRowBytes: number
}

/** The core's side of one job. Its methods throw an `ErrorData` as JSON text; a tape lasts until the next call. */
export interface Job {
  /** The row, or null. Sees all that was given to `write`. */
  get(entity: number, key: Uint8Array): TapeHandle
  /** Sees all that was given to `write`. */
  list(entity: number, query: string): TapeHandle
  write(writes: Uint8Array): void
  /** The number of an address in the dictionary, which is the next one if it is new. */
  address(address: string): number
  /** What was written since the last call is the work of the deliveries before `delivered`. */
  seal(delivered: number): void
  /** Keeps an ABI, and gives a number for it that lasts until `forgetAbis`. */
  addAbi(abi: string): number
  forgetAbis(): void
  /** Calls `Run.answer` or `Run.refuse` with `id` later, unless the job has ended by then. */
  read(id: number, delivery: number, abi: number, call: string): void
  free(): void
}

export interface Failure {
  delivery: number
  message: string
}

/** What went wrong in work that a handler did not wait for. Null where it is not known which call left that work. */
export type Stray = {
  /** A place in `Layout.handlers`. */
  handler: number
  blockNumber: number
  transactionHash: string
  logIndex: number
  message: string
} | null

/** How many deliveries were done, or why none counts. */
export type Outcome = number | Failure

export function fault(code: ErrorCode, message: string, retryable = false): Error & ErrorData {
  return Object.assign(new Error(message), { name: 'TabfoldError', code, retryable })
}

/** Makes an error of what the core threw. Made here, its stack leads to the handler. */
export function faultOf(thrown: unknown, place: string): unknown {
  if (thrown instanceof WebAssembly.RuntimeError) {
    // The core has trapped. The worker must hear of it, even if the handler catches this.
    queueMicrotask(() => {
      throw thrown
    })
  }
  if (typeof thrown !== 'string') return thrown
  const { code, message, retryable } = JSON.parse(thrown) as ErrorData
  return fault(code, `${place}: ${message}`, retryable)
}
