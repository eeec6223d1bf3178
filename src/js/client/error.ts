import type { ErrorCode, ErrorData } from '../protocol.js'

/** Every failure. The message names the cause and the cure. */
export class TabfoldError extends Error {
  override readonly name = 'TabfoldError'
  /** Stable: match on this. */
  readonly code: ErrorCode
  /** Whether the same call can succeed later with no change by the app. */
  readonly retryable: boolean

  constructor(data: { code: ErrorCode; message: string; retryable?: boolean }, options?: ErrorOptions) {
    super(data.message, options)
    this.code = data.code
    this.retryable = data.retryable ?? false
  }

  toJSON(): ErrorData {
    return { code: this.code, message: this.message, retryable: this.retryable }
  }
}

export const failure = (code: ErrorCode, message: string, retryable = false) =>
  new TabfoldError({ code, message, retryable })

/** Shows an error that has no caller to go to. */
export function report(error: unknown): void {
  ;(globalThis.reportError ?? console.error)(error)
}

/** Calls the app's code, whose failure must harm no one else. */
export function notify<Value>(listener: (value: Value) => void, value: Value): void {
  try {
    listener(value)
  } catch (error) {
    report(error)
  }
}
