import { stringify } from '../tagged.js'
import { faultOf, type Job, type TapeHandle } from './core.js'
import { describe } from './describe.js'
import type { Entity, Key, Values } from './entity.js'
import { outbox } from './outbox.js'
import type { Rows } from './rows.js'
import type { Members } from './shape.js'
import type { Dictionary } from './tape.js'

/** Counts roughly the memory that rows take as they enter the cache. All the tables of a generation share one. */
export interface Intake {
  bytes: number
}

// The marks of a slot.
const EXISTS = 1
const CHANGED = 2
/** The core is known to have no such row, so it need not hear of one that comes and goes. */
const UNSTORED = 4
/** The marks of a row that came and went. */
const FLEETING = CHANGED | UNSTORED

/**
 * The cached rows of one entity. A changed row is never dropped before the core has it, so the core has the answer for
 * any row that is not here.
 */
export class Table {
  private rows: Rows
  private existing = 0
  /** Slots, of which those before `drained` have gone to the core. */
  private changed: number[] = []
  private drained = 0
  private fleeting = 0
  /** Every row of the state is here, so a miss means that there is no such row. */
  private isWhole = false
  private isEverRead = false
  private hasGrown = false
  /** What cached values may keep alive beyond `rowBytes`. It only grows, until the cache is cleared. */
  private heldBytes = 0
  private readonly width: number
  private readonly rowBytes: number

  constructor(
    private readonly index: number,
    readonly entity: Entity,
    private readonly dictionary: Dictionary,
    private readonly intake: Intake,
  ) {
    this.width = entity.fields.length
    this.rowBytes = 128 + 32 * this.width
    this.rows = entity.newRows()
  }

  get(job: Job, key: unknown): Members | undefined {
    const slot = this.find(job, key)
    return slot < 0 ? undefined : this.entity.load(this.rows.values, slot * this.width)
  }

  set(row: unknown): void {
    const { entity } = this
    const values = entity.store(entity.gather(row))
    this.write(entity.keyOfRow(values), values)
  }

  update(job: Job, key: unknown, changes: unknown): void {
    const { entity, width } = this
    const slot = this.find(job, key)
    if (slot < 0) throw entity.refusal(`there is no row with the key ${describe(key)} to update; set it first`)
    const values = entity.change(this.rows.values.slice(slot * width, (slot + 1) * width), changes)
    this.write(entity.keyOfRow(values), values)
  }

  delete(key: unknown): void {
    this.write(this.entity.keyOf(key), undefined)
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

  /** The slot of a row that exists, or -1. */
  private find(job: Job, given: unknown): number {
    const { entity } = this
    this.isEverRead = true
    const key = entity.keyOf(given)
    let slot = this.rows.find(key, entity.hashOf(key))
    if (slot < 0 && !this.isWhole) slot = this.fetch(job, key)
    return slot >= 0 && this.rows.marks[slot]! & EXISTS ? slot : -1
  }

  private fetch(job: Job, key: Key): number {
    const { entity } = this
    const sent = outbox.pack(() => entity.putKey(key))
    const row = this.ask(() => job.get(this.index, sent))
    const slot = this.rows.add(key, entity.hashOf(key))
    if (row) this.fill(slot, entity.store(entity.gather(row)), 0)
    else this.rows.marks[slot] = UNSTORED
    const bytes = entity.measure(this.rows.values, slot * this.width)
    this.heldBytes += bytes
    this.intake.bytes += this.rowBytes + bytes
    this.hasGrown = true
    return slot
  }

  private write(key: Key, values: Values | undefined): void {
    const { entity, rows } = this
    const bytes = values ? entity.measure(values, 0, entity.maxRowBytes) : 0
    const hash = entity.hashOf(key)
    let slot = rows.find(key, hash)
    if (slot < 0 || !(rows.marks[slot]! & CHANGED)) {
      this.intake.bytes += this.rowBytes + bytes
      if (slot < 0) {
        slot = rows.add(key, hash)
        rows.marks[slot] = this.isWhole ? UNSTORED : 0
      }
      this.changed.push(slot)
    } else if (bytes > 0) {
      this.intake.bytes += bytes - entity.measure(rows.values, slot * this.width)
    }
    this.fill(slot, values, CHANGED)
  }

  private fill(slot: number, values: Values | undefined, changed: number): void {
    const { marks, values: kept } = this.rows
    const exists = values ? EXISTS : 0
    this.existing += exists - (marks[slot]! & EXISTS)
    if (marks[slot] === FLEETING) this.fleeting--
    marks[slot] = (marks[slot]! & UNSTORED) | exists | changed
    if (marks[slot] === FLEETING) this.fleeting++
    if (values) for (let field = 0; field < values.length; field++) kept[slot * values.length + field] = values[field]
  }

  get unsent(): number {
    return this.changed.length - this.drained
  }

  /** As `unsent`, where rows that came and went count for the memory that they take, since they take no time. */
  get burden(): number {
    return this.unsent - this.fleeting + (this.fleeting >> 3)
  }

  /** Puts the last write of each changed row in the outbox, until either bound is reached. Gives their number. */
  drain(mostRows: number, mostBytes: number): number {
    const most = Math.min(mostRows, this.unsent)
    let count = 0
    for (; count < most && outbox.size < mostBytes; count++) this.drainSlot(this.changed[this.drained++]!)
    if (count === 0) return 0
    if (this.unsent === 0) this.changed.length = this.drained = 0
    this.hasGrown = true
    return count
  }

  private drainSlot(slot: number): void {
    const { entity, index, width } = this
    const { marks, values } = this.rows
    if (marks[slot]! & EXISTS) {
      outbox.putInteger(index)
      entity.putRow(values, slot * width)
    } else if (marks[slot] === FLEETING) {
      this.fleeting--
    } else {
      outbox.putInteger(-1 - index)
      entity.putKey(entity.keyOfRow(values.slice(slot * width, (slot + 1) * width)))
    }
    marks[slot] = marks[slot]! & EXISTS || UNSTORED
    this.heldBytes += entity.measure(values, slot * width)
  }

  /** Between jobs the core has every cached row, so their number tells whether the cache has all of the core's. */
  begin(storedRows: number): void {
    this.isWhole = this.existing === storedRows
  }

  /** Ends a job whose tapes had this many characters of text. */
  end(text: number): void {
    if (!this.isEverRead) return void this.clear()
    if (this.hasGrown && this.entity.holdsText) this.heldBytes += text
    this.hasGrown = false
  }

  /** An estimate of the memory that the cache keeps alive. */
  get bytes(): number {
    return this.rows.size * this.rowBytes + this.heldBytes
  }

  clear(): void {
    if (this.rows.size > 0) this.rows = this.entity.newRows()
    this.changed.length = this.drained = this.fleeting = this.existing = this.heldBytes = 0
    this.isWhole = false
  }
}

/** The last write of each changed row, until either bound is reached, as `Job.write` takes them. */
export const packWrites = (tables: Table[], mostRows = Infinity, mostBytes = Infinity) =>
  outbox.pack(() => tables.reduce((room, table) => room - table.drain(room, mostBytes), mostRows))

/** Gives the core what changed in `tables`, in one call. */
export function send(job: Job, tables: Table[]): void {
  const writes = packWrites(tables)
  if (writes.length > 0) job.write(writes)
}
