// Chooses the context for each call of a handler, and reports the work that a handler has left behind.

import type { RowCache } from './cache.js'
import { type ContextState, contextMaker } from './context.js'
import type { Position, StrayListener } from './core.js'
import { type Origin, summariseThrown } from './describe.js'

/**
 * Synchronous handlers share a context, for speed: nothing that an earlier one left behind can run in the middle of a
 * later one. A handler that may wait gets a context of its own, which knows its event.
 */
export class ContextPool {
  onStray: StrayListener | undefined
  private readonly newContext: ReturnType<typeof contextMaker>
  private shared: ContextState
  /** For each handler, whether it is async or has ever returned a promise. */
  private readonly needsOwn: boolean[]

  constructor(
    cache: RowCache,
    handlers: unknown[],
    private readonly origin: Origin,
  ) {
    this.newContext = contextMaker(cache)
    this.shared = this.newSharedContext()
    this.needsOwn = handlers.map((handler) => handler?.constructor !== Function)
  }

  contextFor(handler: number, event: unknown): ContextState {
    return this.needsOwn[handler] ? this.newOwnContext(handler, event as Position) : this.shared
  }

  /** The handler has returned a promise. If it has the shared context it keeps that, and the others get a new one. */
  noteWaiting(handler: number): void {
    if (!this.needsOwn[handler]) this.shared = this.newSharedContext()
    this.needsOwn[handler] = true
  }

  /** The run has ended in the middle of this context's handler, so it is no mistake of the handler's if it goes on. */
  ignoreStraysOf(state: ContextState): void {
    if (state !== this.shared) state.ignoresStrays = true
  }

  private newOwnContext(handler: number, { blockNumber, transactionHash, logIndex }: Position): ContextState {
    return this.newContext((state, error) => {
      if (state.ignoresStrays) return
      this.onStray?.({ handler, blockNumber, transactionHash, logIndex, ...summariseThrown(error, this.origin) })
    })
  }

  /** It cannot tell which event left the work. So the core folds again, and this time each call has its own context. */
  private newSharedContext(): ContextState {
    return this.newContext((state) => {
      if (state.ignoresStrays) return
      state.ignoresStrays = true
      this.needsOwn.fill(true)
      this.onStray?.(null)
    })
  }
}
