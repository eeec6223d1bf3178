import { fault, type Job } from './core.js'
import type { Table } from './table.js'

/** The run that a handler was called by. */
export interface Scope {
  readonly job: Job
  read(call: unknown): Promise<unknown>
}

export interface Context {
  db: object
  read(call: unknown): Promise<unknown>
}

/**
 * A handler's second argument, which works only while it is lent. Synchronous handlers share one, since nothing that
 * an earlier one left behind can run in the middle of a later one. A handler that may wait gets its own.
 */
export interface Loan {
  scope: Scope | undefined
  readonly context: Context
}

function enter({ scope }: Loan): Scope {
  if (scope) return scope
  throw fault('HANDLER_FAILED', '`db` and `read` work only until their handler has finished; is an `await` missing?')
}

/** `db.X`. Its functions work detached from it. */
const access = (table: Table, loan: Loan) =>
  Object.freeze({
    get: (key: unknown) => table.get(enter(loan).job, key),
    set(row: unknown) {
      enter(loan)
      table.set(row)
    },
    update: (key: unknown, changes: unknown) => table.update(enter(loan).job, key, changes),
    delete(key: unknown) {
      enter(loan)
      table.delete(key)
    },
    list: (query: unknown = {}) => table.list(enter(loan).job, query),
  })

/** Gives the function that makes a loan, at a cost that does not grow with the tables. */
export function loanMaker(tables: Table[]): () => Loan {
  class Db {
    readonly #loan: Loan
    readonly #made: object[] = []

    constructor(loan: Loan) {
      this.#loan = loan
    }

    static {
      tables.forEach((table, index) => {
        Object.defineProperty(Db.prototype, table.entity.name, {
          enumerable: true,
          get(this: Db) {
            this.#made[index] ??= access(table, this.#loan)
            return this.#made[index]
          },
        })
      })
    }
  }

  return () => {
    const loan = { scope: undefined } as { -readonly [Key in keyof Loan]: Loan[Key] }
    // Frozen, so that no handler can leave anything on them for the next.
    loan.context = Object.freeze({ db: Object.freeze(new Db(loan)), read: (call: unknown) => enter(loan).read(call) })
    return loan
  }
}
