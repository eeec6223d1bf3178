import type { RowCache } from './cache.js'
import { type Loan, loanMaker } from './context.js'
import type { Stray } from './core.js'
import { describeThrown, type Origin } from './describe.js'

interface Position {
  blockNumber: number
  transactionHash: string
  logIndex: number
}

/**
 * Chooses the loan for each call of a handler, and reports the work that a handler has left behind.
 *
 * Synchronous handlers share a loan, for speed: nothing that an earlier one left behind can run in the middle of a later
 * one. A handler that may wait gets its own, which knows its event.
 */
export class Lender {
  onStray: ((stray: Stray) => void) | undefined
  private readonly newLoan: (onStray: Loan['onStray']) => Loan
  private shared: Loan
  /** By handler: it is async, or has returned a promise. */
  private readonly needsOwn: boolean[]

  constructor(
    cache: RowCache,
    handlers: unknown[],
    private readonly origin: Origin,
  ) {
    this.newLoan = loanMaker(cache)
    this.shared = this.newSharedLoan()
    this.needsOwn = handlers.map((handler) => handler?.constructor !== Function)
  }

  loanFor(handler: number, event: unknown): Loan {
    return this.needsOwn[handler] ? this.newOwnLoan(handler, event as Position) : this.shared
  }

  /** The handler has returned a promise, so its loan is its own from here on. */
  noteWaiting(handler: number): void {
    if (!this.needsOwn[handler]) this.shared = this.newSharedLoan()
    this.needsOwn[handler] = true
  }

  /** Its handler was cut off, and is not at fault if it goes on. */
  excuse(loan: Loan): void {
    if (loan !== this.shared) loan.isExcused = true
  }

  private newOwnLoan(handler: number, { blockNumber, transactionHash, logIndex }: Position): Loan {
    return this.newLoan((loan, error) => {
      const message = describeThrown(error, this.origin)
      if (!loan.isExcused) this.onStray?.({ handler, blockNumber, transactionHash, logIndex, message })
    })
  }

  /** It cannot tell which event is at fault. So the core folds again, and this time every call gets a loan of its own. */
  private newSharedLoan(): Loan {
    return this.newLoan((loan) => {
      if (loan.isExcused) return
      loan.isExcused = true
      this.needsOwn.fill(true)
      this.onStray?.(null)
    })
  }
}
