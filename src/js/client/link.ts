import type { TabfoldError } from './error.js'

/** A channel to a host, for one session. After `close`, or its own `lost`, it reports nothing. */
export interface Link {
  send(request: string): void
  close(): void
}

/**
 * - `died`: the worker is gone, for no known reason.
 * - `crashed`: it panicked or hung.
 * - `unreachable`: it did not start.
 * - `detached`: it is well, but this session is over.
 */
export type Loss = 'died' | 'crashed' | 'unreachable' | 'detached'

/** None is called from inside a `Dial` or a `send`. */
export interface LinkEvents {
  open(): void
  frame(text: string): void
  /** The session dials again if the error is retryable. */
  lost(loss: Loss, error: TabfoldError): void
}

/** Given an `indexer` id, the link must lead to whichever host writes that database, if one does. */
export type Dial = (events: LinkEvents, indexer: string | undefined) => Link

/** The wasm core's `Host`. */
export interface CoreHost {
  open(post: (frame: string) => void): number
  receive(session: number, request: Uint8Array): void
  close(session: number): void
}

/** Reaches a host in this same thread. */
export const dialHost =
  (host: CoreHost): Dial =>
  (events) => {
    let open = true
    const later = (event: () => void) => queueMicrotask(() => open && event())
    const session = host.open((frame) => later(() => events.frame(frame)))
    later(events.open)
    return {
      send: (request) => host.receive(session, new TextEncoder().encode(request)),
      close() {
        if (open) host.close(session)
        open = false
      },
    }
  }
