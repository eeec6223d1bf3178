import { stringify } from '../tagged.js'
import { fault, faultOf, type Job, type TapeHandle } from './core.js'
import { describe } from './describe.js'
import type { Entity, Id, Values } from './entity.js'
import { type Cell, cellOf } from './field.js'
import type { Members } from './shape.js'
import type { Dictionary } from './tape.js'

/** Far more than the core would take as state: past this, a handler is writing without end. */
const MAX_UNSENT_BYTES = 512 << 20

interface Entry {
  readonly id: Id
  /** `undefined`: known not to exist. */
  values: Values | undefined
  dirty: boolean
}

/**
 * The cached rows of one entity. Nothing is dropped during a job or while rows are held, so a row that is not here has
 * not been written since the core's state last changed, and that state has the answer.
 */
export class Table {
  private readonly entries = new Map<unknown, Entry>()
  private dirty: Entry[] = []
  private missing: Entry[] = []
  /** Every row of the state is here, so a miss means that there is no such row. */
  private isWhole = false
  private isEverRead = false
  private hasGrown = false
  private unsentBytes = 0
  /** What cached values may keep alive beyond `rowBytes`. It only grows, until the cache is cleared. */
  private heldBytes = 0
  private readonly rowBytes: number

  constructor(
    private readonly index: number,
    readonly entity: Entity,
    private readonly dictionary: Dictionary,
  ) {
    this.rowBytes = 128 + 32 * entity.fields.length
  }

  get(job: Job, key: unknown): Members | undefined {
    const values = this.find(job, key)?.values
    return values && this.entity.load(values)
  }

  set(row: unknown): void {
    const { entity } = this
    const given = entity.gather(row)
    // Only checked ids are cached, so one that is found needs no check.
    const known = entity.idField < 0 ? undefined : this.entries.get(given[entity.idField])
    const values = entity.store(given, known ? entity.idField : -1)
    const bytes = entity.measure(values)
    this.write(known ?? this.entryOf(entity.idOfRow(values)), values, bytes)
  }

  update(job: Job, key: unknown, changes: unknown): void {
    const { entity } = this
    const entry = this.find(job, key)
    if (!entry?.values) throw entity.refusal(`there is no row with the key ${describe(key)} to update; set it first`)
    const values = entity.change(entry.values, changes)
    this.write(entry, values, entity.measure(values))
  }

  delete(key: unknown): void {
    const entry = this.entryOf(this.entity.idOfKey(key))
    this.write(entry, undefined, 0)
    this.missing.push(entry)
  }

  list(job: Job, query: unknown): unknown {
    // First, because it can run the handler's own getters.
    const text = stringify(query)
    return this.ask(() => {
      send(job, [this])
      return job.list(this.index, text)
    })
  }

  private ask(question: () => TapeHandle): unknown {
    try {
      return this.dictionary.open(question()).next()
    } catch (thrown) {
      throw faultOf(thrown, 'db')
    }
  }

  private find(job: Job, key: unknown): Entry | undefined {
    this.isEverRead = true
    const known = this.entity.idField < 0 ? undefined : this.entries.get(key)
    if (known) return known
    const id = this.entity.idOfKey(key)
    return this.entries.get(id) ?? (this.isWhole ? undefined : this.fetch(job, id))
  }

  private fetch(job: Job, id: Id): Entry {
    const { entity } = this
    const row = this.ask(() => job.get(this.index, JSON.stringify(entity.cellsOfId(id))))
    const values = row ? entity.store(entity.gather(row)) : undefined
    const entry = this.entryOf(id)
    entry.values = values
    if (values) this.heldBytes += entity.measure(values)
    else this.missing.push(entry)
    this.hasGrown = true
    return entry
  }

  private entryOf(id: Id): Entry {
    let entry = this.entries.get(id)
    if (!entry) {
      entry = { id, values: undefined, dirty: false }
      this.entries.set(id, entry)
    }
    return entry
  }

  private write(entry: Entry, values: Values | undefined, bytes: number): void {
    if (!entry.dirty) {
      this.unsentBytes += this.rowBytes + bytes
      if (this.unsentBytes > MAX_UNSENT_BYTES) {
        if (!entry.values) this.missing.push(entry)
        throw fault('LIMIT_EXCEEDED', `db.${this.entity.name}: more was written at once than a state can hold`)
      }
      entry.dirty = true
      this.dirty.push(entry)
    }
    const kept = entry.values
    // In place, so that the new list dies young, which costs the collector nothing.
    if (kept && values) for (let index = 0; index < values.length; index++) kept[index] = values[index]
    else entry.values = values
  }

  get unsent(): number {
    return this.dirty.length
  }

  /** Appends the last write of each changed row, up to `most` rows. Gives their number. */
  drain(cells: Cell[], most = this.dirty.length): number {
    if (this.dirty.length === 0) return 0
    const { entity, index } = this
    const drained = this.dirty.splice(0, most)
    for (const entry of drained) {
      entry.dirty = false
      if (entry.values) {
        cells.push(index)
        for (const value of entry.values) cells.push(cellOf(value))
        this.heldBytes += entity.measure(entry.values)
      } else {
        cells.push(-1 - index, ...entity.cellsOfId(entry.id))
      }
    }
    this.unsentBytes = 0
    this.hasGrown = true
    return drained.length
  }

  /** Between jobs the cache holds only rows that exist, so their number tells whether it has them all. */
  begin(storedRows: number): void {
    this.isWhole = this.entries.size === storedRows
  }

  /** Ends a job whose tapes had this many characters of text. */
  end(text: number): void {
    if (!this.isEverRead) return void this.clear()
    for (const entry of this.missing) if (!entry.values) this.entries.delete(entry.id)
    if (this.hasGrown && this.entity.holdsText) this.heldBytes += text
    this.missing = []
    this.hasGrown = false
  }

  /** An estimate of the memory that the cache keeps alive. */
  get bytes(): number {
    return this.entries.size * this.rowBytes + this.heldBytes
  }

  clear(): void {
    this.entries.clear()
    this.dirty = []
    this.missing = []
    this.unsentBytes = 0
    this.heldBytes = 0
  }
}

/** Gives the core what changed in `tables`, in one call. */
export function send(job: Job, tables: Table[]): void {
  const cells: Cell[] = []
  for (const table of tables) table.drain(cells)
  if (cells.length > 0) job.write(JSON.stringify(cells))
}
