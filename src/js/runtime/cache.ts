import type { Job, Layout } from './core.js'
import { Entity } from './entity.js'
import { type Intake, packWrites, Table } from './table.js'
import type { Dictionary } from './tape.js'

/** What the cache may keep alive, apart from what it has taken in since it was last trimmed. */
const MAX_KEPT_BYTES = 64 << 20
/** What it may take in before it must spill. A draft ends sooner, so only one very large block gets this far. */
const MAX_INTAKE_BYTES = 24 << 20
/** As many rows, and as many bytes, as cross to the core in a few milliseconds. */
const PIECE_ROWS = 4096
const PIECE_BYTES = 1 << 20

/** The rows that one generation's handlers have read or written, within a bound on their memory. */
export class RowCache {
  readonly tables: Table[]
  readonly intake: Intake = { bytes: 0 }

  constructor(
    { entities, maxRowBytes }: Layout,
    private readonly dictionary: Dictionary,
  ) {
    this.tables = entities.map(
      (layout, index) =>
        new Table(index, new Entity(layout, maxRowBytes, dictionary.addresses), dictionary, this.intake),
    )
  }

  /** How many changed rows the core has not been given. */
  get unsent(): number {
    return this.tables.reduce((sum, table) => sum + table.unsent, 0)
  }

  get mustSpill(): boolean {
    return this.intake.bytes > MAX_INTAKE_BYTES
  }

  /** Takes some of the changed rows, as `Job.write` takes them. */
  takePiece(): Uint8Array {
    return packWrites(this.tables, PIECE_ROWS, PIECE_BYTES)
  }

  /** Makes room in the middle of a job. The core keeps the rows apart from its state until their block is whole. */
  spill(job: Job): void {
    while (this.unsent > 0) job.write(this.takePiece())
    this.trim()
  }

  /** The core has every changed row, or wants none. */
  settle(succeeded: boolean): void {
    for (const table of this.tables) {
      if (succeeded) table.end(this.dictionary.decodedText)
      else table.clear()
    }
    this.dictionary.decodedText = 0
    this.trim()
  }

  private trim(): void {
    const { tables } = this
    this.intake.bytes = 0
    while (tables.reduce((sum, table) => sum + table.bytes, 0) > MAX_KEPT_BYTES) {
      tables.reduce((largest, table) => (table.bytes > largest.bytes ? table : largest)).clear()
    }
  }
}
