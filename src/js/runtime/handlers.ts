import { Abis } from './abis.js'
import { type Context, type Loan, loanMaker } from './context.js'
import type { Job, Layout, TapeHandle } from './core.js'
import type { Origin } from './describe.js'
import { Entity } from './entity.js'
import { Run } from './run.js'
import { packWrites, Table } from './table.js'
import { Dictionary } from './tape.js'

/** What the row cache of one generation may keep alive between jobs. */
const MAX_CACHE_BYTES = 64 << 20
/** As many as cross to the core in a few milliseconds. */
const RELEASED_ROWS = 4096

export type Handler = (event: unknown, context: Context) => unknown

/** The handlers of one generation, and all that lasts from one of its jobs to the next. */
export class Handlers {
  readonly functions: Handler[]
  readonly tables: Table[]
  readonly dictionary: Dictionary
  readonly abis = new Abis()
  /** Changed rows stay here from job to job, until `release` has taken them all. */
  holds = false
  private run: Run | undefined
  private readonly newLoan: () => Loan
  private shared: Loan
  /** By handler: it is async, or has returned a promise. */
  private readonly mayWait: boolean[]

  constructor(
    memory: WebAssembly.Memory,
    readonly on: Record<string, Handler>,
    readonly origin: Origin,
    { entities, handlers, maxRowBytes }: Layout,
  ) {
    this.functions = handlers.map((key) => on[key!]!)
    this.dictionary = new Dictionary(memory)
    this.tables = entities.map(
      (layout, index) => new Table(index, new Entity(layout, maxRowBytes, this.dictionary.addresses), this.dictionary),
    )
    this.newLoan = loanMaker(this.tables)
    this.shared = this.newLoan()
    this.mayWait = this.functions.map((handler) => handler?.constructor !== Function)
  }

  loanFor(handler: number): Loan {
    return this.mayWait[handler] ? this.newLoan() : this.shared
  }

  /** The handler has returned a promise, so its loan is its own from here on. */
  noteWaiting(handler: number): void {
    if (!this.mayWait[handler]) this.shared = this.newLoan()
    this.mayWait[handler] = true
  }

  /** The tape starts with the number of stored rows of each entity, and stays in place until the run ends. */
  start(job: Job, handle: TapeHandle, deliveries: number, holds = false): Run {
    this.run?.abandon()
    const tape = this.dictionary.open(handle)
    this.dictionary.addresses.job = job
    for (const table of this.tables) {
      const storedRows = tape.next() as number
      if (!this.holds) table.begin(storedRows)
    }
    this.holds = holds
    this.run = new Run(this, job, tape, deliveries)
    return this.run
  }

  /** How many changed rows the core has not been given. */
  get held(): number {
    return this.tables.reduce((sum, table) => sum + table.unsent, 0)
  }

  /** About how many rows the core will have to apply. */
  get burden(): number {
    return this.tables.reduce((sum, table) => sum + table.burden, 0)
  }

  /** Some of the rows that are held, as `Job.write` takes them. */
  release(): Uint8Array {
    const writes = packWrites(this.tables, RELEASED_ROWS)
    if (this.held === 0) this.settle(true)
    return writes
  }

  ended(succeeded: boolean): void {
    this.run = undefined
    if (!succeeded || !this.holds) this.settle(succeeded)
  }

  /** The core has every changed row, or wants none. */
  private settle(succeeded: boolean): void {
    const { tables, dictionary } = this
    this.holds = false
    for (const table of tables) {
      if (succeeded) table.end(dictionary.decodedText)
      else table.clear()
    }
    dictionary.decodedText = 0
    while (tables.reduce((sum, table) => sum + table.bytes, 0) > MAX_CACHE_BYTES) {
      tables.reduce((largest, table) => (table.bytes > largest.bytes ? table : largest)).clear()
    }
  }

  forget(): void {
    this.run?.abandon()
    this.settle(false)
  }
}
