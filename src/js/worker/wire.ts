// What a page and a worker agree on beneath the protocol. A page and a worker of different releases may
// meet, so nothing here is ever changed or removed.

/** A `MessagePort`, or a `BroadcastChannel` that only two parties know. */
export interface Port {
  postMessage(message: unknown): void
  close(): void
  onmessage: ((event: MessageEvent) => void) | null
}

/** Text is a request. Null is a ping. */
export type ToWorker =
  | string
  | null
  | {
      /** A lock that the page holds for as long as it wants this session. */
      alive?: string
      /** Asks for console output, once for all the sessions that give this same page id. */
      console?: string | undefined
      /** Ends the session. */
      bye?: true
    }

export type ConsoleLevel = 'debug' | 'log' | 'info' | 'warn' | 'error'

/** Text is a frame. Null answers a ping. `hello` comes first, and a page sends nothing before it. */
export type ToPage =
  | string
  | null
  | {
      /** The worker's id. It holds a lock of this name for life, and takes callers on a channel of this name. */
      hello?: string
      /** The core has failed, for this reason, and the worker is ending. */
      crashed?: string
      /** The core could not be loaded. */
      unstarted?: string
      console?: [ConsoleLevel, ...unknown[]]
    }

export const WORKER_PREFIX = 'tabfold-worker:'

/** How the id of every worker that speaks a protocol begins. */
export const workerPrefix = (protocol: number) => `${WORKER_PREFIX}${protocol}:`

export const uniqueId = () => crypto.getRandomValues(new Uint32Array(4)).join('-')

/** Calls back once whoever holds a lock has let go, or is gone. No browser reports that a port has closed. */
export function onRelease(lock: string, listener: () => void, signal: AbortSignal): void {
  navigator.locks?.request(lock, { mode: 'shared', signal }, async () => signal.aborted || listener()).catch(() => {})
}
