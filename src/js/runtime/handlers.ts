import { Abis } from './abis.js'
import { RowCache } from './cache.js'
import type { Context } from './context.js'
import type { Job, Layout, Stray, TapeHandle } from './core.js'
import type { Origin } from './describe.js'
import { Lender } from './lender.js'
import { Run } from './run.js'
import { Dictionary } from './tape.js'

export type Handler = (event: unknown, context: Context) => unknown

/** The handlers of one generation, and all that lasts from one of its jobs to the next. */
export class Handlers {
  readonly functions: Handler[]
  readonly dictionary: Dictionary
  readonly cache: RowCache
  readonly lender: Lender
  readonly abis = new Abis()
  /** Changed rows stay here from job to job, until `release` has taken them all. */
  holds = false
  private run: Run | undefined

  constructor(
    memory: WebAssembly.Memory,
    readonly on: Record<string, Handler>,
    readonly origin: Origin,
    layout: Layout,
  ) {
    this.functions = layout.handlers.map((key) => on[key!]!)
    this.dictionary = new Dictionary(memory)
    this.cache = new RowCache(layout, this.dictionary)
    this.lender = new Lender(this.cache, this.functions, origin)
  }

  /** The tape starts with the number of stored rows of each entity, and stays in place until the run ends. */
  start(job: Job, handle: TapeHandle, deliveries: number, holds = false): Run {
    this.run?.abandon()
    const tape = this.dictionary.open(handle)
    this.dictionary.addresses.job = job
    for (const table of this.cache.tables) {
      const storedRows = tape.next() as number
      if (!this.holds) table.begin(storedRows)
    }
    this.holds = holds
    this.run = new Run(this, job, tape, deliveries)
    return this.run
  }

  /** How many changed rows the core has not been given. */
  get held(): number {
    return this.cache.unsent
  }

  /** About how much memory those take, with the rows that were read meanwhile. */
  get heldBytes(): number {
    return this.cache.intake.bytes
  }

  /** About how many rows the core will have to apply. */
  get burden(): number {
    return this.cache.tables.reduce((sum, table) => sum + table.burden, 0)
  }

  /** Some of the rows that are held, as `Job.write` takes them. */
  release(): Uint8Array {
    const writes = this.cache.takePiece()
    if (this.held === 0) this.settle(true)
    return writes
  }

  /** `listener` hears of work that a finished handler has left behind, until it is replaced. */
  onStray(listener: ((stray: Stray) => void) | undefined): void {
    this.lender.onStray = listener
  }

  ended(succeeded: boolean): void {
    this.run = undefined
    if (!succeeded || !this.holds) this.settle(succeeded)
  }

  private settle(succeeded: boolean): void {
    this.holds = false
    this.cache.settle(succeeded)
  }

  forget(): void {
    this.run?.abandon()
    this.settle(false)
  }
}
