// The error class that apps see. src/error.rs is the same type in the core.

import type { ErrorCode, ErrorData } from './protocol.js'

/** What an error may have besides its code and its message. */
type ErrorDetails = Partial<Omit<ErrorData, 'code' | 'message' | 'cause'>> & {
  /** The underlying failure. It must not hold an endpoint's URL, which may have a key in it. */
  cause?: unknown
}

const VALUE_FIELDS = ['block', 'transaction', 'entity', 'endpoint', 'limit'] as const

/** Copies only the values that are set, so that the others stay absent. */
function copyValues(from: ErrorDetails, to: Partial<Record<(typeof VALUE_FIELDS)[number], unknown>>): void {
  for (const name of VALUE_FIELDS) if (from[name] !== undefined) to[name] = from[name]
}

/**
 * The class of every failure. Its message names the cause and the cure. If the message names a block, a transaction, an
 * entity, an endpoint or a limit, that value is also in a field; the other fields are absent.
 *
 * @example
 * import { TabfoldError } from 'tabfold'
 *
 * try {
 *   await indexer.synced()
 * } catch (error) {
 *   if (!(error instanceof TabfoldError) || error.code !== 'HANDLER_FAILED') throw error
 *   console.error(`A handler failed at block ${error.block}, in ${error.transaction}:`, error.cause)
 * }
 */
export class TabfoldError extends Error {
  /** Always `'TabfoldError'`. */
  override readonly name = 'TabfoldError'
  /** What kind of failure it is. Codes are stable, so match on this and not on the message. */
  readonly code: ErrorCode
  /** Whether the same call can succeed later with no change by the app. */
  readonly retryable: boolean
  /** The number of the block that the failure concerns. Of a range, it is the first block. */
  declare readonly block?: number
  /** The hash of the transaction that the failure concerns, in lower case. */
  declare readonly transaction?: ErrorData['transaction']
  /** The name of the entity that the failure concerns. */
  declare readonly entity?: string
  /** The endpoint that failed, named as in `inspect()`. The name never holds a key. */
  declare readonly endpoint?: string
  /** The limit that was passed: a count, a size in bytes, or a time in milliseconds. */
  declare readonly limit?: number
  /**
   * The underlying failure. It is the original exception if that was thrown in this thread, and text if it comes from
   * the worker, such as what a handler threw or a node said. It never holds an endpoint's key.
   */
  declare cause?: unknown

  /**
   * Makes an error from plain data, such as `status.error`. `options.cause` takes the place of the data's own `cause`.
   *
   * @example
   * import { TabfoldError } from 'tabfold'
   *
   * if (indexer.status.error) show(new TabfoldError(indexer.status.error))
   */
  constructor(data: Pick<ErrorData, 'code' | 'message'> & ErrorDetails, options?: ErrorOptions) {
    super(data.message, options ?? data)
    this.code = data.code
    this.retryable = data.retryable ?? false
    copyValues(data, this)
  }

  /**
   * Gives the error as plain data, in the shape of `status.error`. A `cause` that is an `Error` becomes text, and one
   * that is neither that nor text is left out.
   *
   * @example
   * import type { TabfoldError } from 'tabfold'
   *
   * await indexer.synced().catch((error: TabfoldError) => navigator.sendBeacon('/errors', JSON.stringify(error)))
   */
  toJSON(): ErrorData {
    const { code, message, retryable, cause } = this
    const data: ErrorData = { code, message, retryable }
    copyValues(this, data)
    if (typeof cause === 'string' || cause instanceof Error) data.cause = `${cause}`
    return data
  }
}

/** Makes an error that is not retryable, unless `details` says so. */
export const failure = (code: ErrorCode, message: string, details?: ErrorDetails) =>
  new TabfoldError({ code, message, ...details })
