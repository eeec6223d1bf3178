import type { RowCache } from './cache.js'
import { fault, type Job } from './core.js'
import type { Table } from './table.js'

const FINISHED = '`db` and `read` work only until their handler has finished; is an `await` missing?'

/** The run that a handler was called by. */
export interface Scope {
  readonly job: Job
  read(call: unknown): Promise<unknown>
  /** Makes room in the row cache, or fails the run and throws. */
  spill(): void
}

export interface Context {
  db: object
  read(call: unknown): Promise<unknown>
}

/** A handler's second argument, which works only while it is lent. */
export interface Loan {
  scope: Scope | undefined
  /** Where `read` goes on working without `db`, for the losers of a race that the handler has finished with. */
  readScope: Scope | undefined
  /** What goes wrong with it is no fault to report. */
  isExcused: boolean
  /** Hears of an error that was thrown in work which no handler waits for. */
  readonly onStray: (loan: Loan, error: unknown) => void
  readonly context: Context
}

/** The loan through which `db` threw each error. */
const throwers = new WeakMap<object, Loan>()

/** For each rejection that nothing has handled. One that comes from `db` is a write that was lost in an async callback. */
export function reportUnhandled(reason: unknown): void {
  const loan = throwers.get(reason as object)
  loan?.onStray(loan, reason)
}

function enter(loan: Loan): Scope {
  if (loan.scope) return loan.scope
  const error = fault('HANDLER_FAILED', FINISHED)
  loan.onStray(loan, error)
  throw error
}

/** `db.X`. Its functions work detached from it. */
function access(table: Table, cache: RowCache, loan: Loan) {
  function enterWithRoom(): Job {
    const scope = enter(loan)
    if (cache.mustSpill) scope.spill()
    return scope.job
  }
  function noted(error: unknown): unknown {
    if (error instanceof Error) throwers.set(error, loan)
    return error
  }
  // Written out, since one wrapper for all would keep an engine from inlining any of them.
  return Object.freeze({
    get(key: unknown) {
      try {
        return table.get(enterWithRoom(), key)
      } catch (error) {
        throw noted(error)
      }
    },
    set(row: unknown) {
      try {
        enterWithRoom()
        table.set(row)
      } catch (error) {
        throw noted(error)
      }
    },
    update(key: unknown, changes: unknown) {
      try {
        table.update(enterWithRoom(), key, changes)
      } catch (error) {
        throw noted(error)
      }
    },
    delete(key: unknown) {
      try {
        enterWithRoom()
        table.delete(key)
      } catch (error) {
        throw noted(error)
      }
    },
    list(query: unknown = {}) {
      try {
        return table.list(enterWithRoom(), query)
      } catch (error) {
        throw noted(error)
      }
    },
  })
}

/** Gives the function that makes a loan, at a cost that does not grow with the tables. */
export function loanMaker(cache: RowCache): (onStray: Loan['onStray']) => Loan {
  class Db {
    readonly #loan: Loan
    readonly #made: object[] = []

    constructor(loan: Loan) {
      this.#loan = loan
    }

    static {
      cache.tables.forEach((table, index) => {
        Object.defineProperty(Db.prototype, table.entity.name, {
          enumerable: true,
          get(this: Db) {
            this.#made[index] ??= access(table, cache, this.#loan)
            return this.#made[index]
          },
        })
      })
    }
  }

  return (onStray) => {
    const loan = { scope: undefined, readScope: undefined, isExcused: false, onStray } as {
      -readonly [Key in keyof Loan]: Loan[Key]
    }
    const read = (call: unknown) => (loan.readScope ?? enter(loan)).read(call)
    // Frozen, so that no handler can leave anything on them for the next.
    loan.context = Object.freeze({ db: Object.freeze(new Db(loan)), read })
    return loan
  }
}
