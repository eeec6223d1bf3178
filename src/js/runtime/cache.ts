// The row cache, on which handlers work, so that few of their reads and writes cross to the core.

import type { Job, Layout } from './core.js'
import type { Dictionary } from './dictionary.js'
import { Entity } from './entity.js'
import { encodeUnsent, type Growth, Table } from './table.js'

/** What the cache may keep alive, apart from what it has grown by since it was last trimmed. */
const MAX_KEPT_BYTES = 64 << 20
/** What it may grow by before it must spill. A draft ends sooner, so only one very large block gets this far. */
const MAX_GROWTH_BYTES = 24 << 20
/** As many rows, and as many bytes, as cross to the core in a few milliseconds. */
const PART_ROWS = 4096
const PART_BYTES = 1 << 20

/** The rows that one generation's handlers have read or written, within a bound on their memory. */
export class RowCache {
  readonly tables: Table[]
  readonly growth: Growth = { bytes: 0 }

  constructor(
    { entities, maxRowBytes }: Layout,
    private readonly dictionary: Dictionary,
  ) {
    this.tables = entities.map(
      (layout, index) =>
        new Table(index, new Entity(layout, maxRowBytes, dictionary.addresses), dictionary, this.growth),
    )
  }

  /** How many changed rows the core has not been given. */
  get unsentRows(): number {
    return this.tables.reduce((sum, table) => sum + table.unsentRows, 0)
  }

  get mustSpill(): boolean {
    return this.growth.bytes > MAX_GROWTH_BYTES
  }

  /** Takes some of the changed rows, as `Job.write` takes them. */
  takeUnsentPart(): Uint8Array {
    return encodeUnsent(this.tables, PART_ROWS, PART_BYTES)
  }

  /** Makes room in the middle of a job. The core keeps the rows apart from its state until their block is whole. */
  spill(job: Job): void {
    while (this.unsentRows > 0) job.write(this.takeUnsentPart())
    this.trim()
  }

  /** Either the core has been sent every changed row, or it wants none of them and the cache is emptied. */
  endDraft(wasSent: boolean): void {
    for (const table of this.tables) {
      if (wasSent) table.endDraft(this.dictionary.decodedText)
      else table.clear()
    }
    this.dictionary.decodedText = 0
    this.trim()
  }

  /** Empties the largest tables until the rest fit. There must be no unsent row. */
  private trim(): void {
    const { tables } = this
    this.growth.bytes = 0
    while (tables.reduce((sum, table) => sum + table.bytes, 0) > MAX_KEPT_BYTES) {
      tables.reduce((largest, table) => (table.bytes > largest.bytes ? table : largest)).clear()
    }
  }
}
