import { fault, type Job } from './core.js'
import type { Table } from './table.js'

/** The run that a handler was called by. */
export interface Scope {
  /** The delivery whose handler may act now, or -1. */
  readonly active: number
  readonly job: Job
  read(call: unknown): Promise<unknown>
}

export interface Context {
  db: object
  read(call: unknown): Promise<unknown>
}

/** One call of one handler. What the handler was given works only during it. */
class Turn {
  constructor(
    private readonly scope: Scope,
    private readonly delivery: number,
  ) {}

  enter(): Scope {
    if (this.scope.active === this.delivery) return this.scope
    throw fault('HANDLER_FAILED', '`db` and `read` work only until their handler has finished; is an `await` missing?')
  }
}

/** `db.X`. Its functions work detached from it, and are made only when asked for. */
class TableAccess {
  readonly #table: Table
  readonly #turn: Turn

  constructor(table: Table, turn: Turn) {
    this.#table = table
    this.#turn = turn
  }

  get get() {
    return (key: unknown) => this.#table.get(this.#turn.enter().job, key)
  }

  get set() {
    return (row: unknown) => {
      this.#turn.enter()
      this.#table.set(row)
    }
  }

  get update() {
    return (key: unknown, changes: unknown) => this.#table.update(this.#turn.enter().job, key, changes)
  }

  get delete() {
    return (key: unknown) => {
      this.#turn.enter()
      this.#table.delete(key)
    }
  }

  get list() {
    return (query: unknown = {}) => this.#table.list(this.#turn.enter().job, query)
  }
}

/** Gives the function that makes a handler's second argument, at a cost that does not grow with the tables. */
export function contextMaker(tables: Table[]): (scope: Scope, delivery: number) => Context {
  class Db {
    readonly #turn: Turn

    constructor(turn: Turn) {
      this.#turn = turn
    }

    static {
      for (const table of tables) {
        Object.defineProperty(Db.prototype, table.entity.name, {
          enumerable: true,
          get(this: Db) {
            return new TableAccess(table, this.#turn)
          },
        })
      }
    }
  }

  return (scope, delivery) => {
    const turn = new Turn(scope, delivery)
    return { db: new Db(turn), read: (call) => turn.enter().read(call) }
  }
}
