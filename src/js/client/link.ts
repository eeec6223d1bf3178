// The interface between a session and whatever carries its messages. browser/dial.ts implements it for a worker, and
// node/link.ts for a core in the same thread.

import type { TabfoldError } from '../error.js'

/** A channel to a host, for one session. After `close`, or after it has called `lost`, it reports nothing more. */
export interface Link {
  send(request: string): void
  close(): void
}

/**
 * Why a link was lost.
 *
 * - `died`: the worker is gone, for no known reason.
 * - `crashed`: the worker panicked or hung.
 * - `unreachable`: the worker did not start, or refused the `connect`.
 * - `detached`: the worker is running, but no longer serves this link.
 */
export type DisconnectReason = 'died' | 'crashed' | 'unreachable' | 'detached'

/** What a link tells its session. None of these is called synchronously from inside a `Dial` or a `send`. */
export interface LinkEvents {
  /** Requests can be sent from now on. */
  open(): void
  /** `text` is a JSON array of the host's messages. */
  frame(text: string): void
  /** The session dials again if the error is retryable. */
  lost(reason: DisconnectReason, error: TabfoldError): void
}

/** Opens a link. Given an indexer's id, the link must lead to the writer of that database, if it has one. */
export type Dial = (events: LinkEvents, indexerId: string | undefined) => Link
