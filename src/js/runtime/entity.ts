import { type EntityLayout, fault } from './core.js'
import { describe } from './describe.js'
import { type Cell, cellOf, Field, leastBytes, type Stored } from './field.js'
import { intern, type Members, put } from './shape.js'

/** A row: a value for each field, or `undefined` where it is absent. */
export type Values = (Stored | undefined)[]

/**
 * A key as a Map compares it: the cell of a single scalar field, or else its cells as JSON. Never a bigint, because
 * V8 hashes only the lowest 64 bits of one, and token ids often share those.
 */
export type Id = string | number | boolean

/** Converts between what handlers hold and what is cached, and refuses what does not fit. */
export class Entity {
  readonly name: string
  readonly fields: Field[]
  /** The field whose stored value is the row's id, or -1. */
  readonly idField: number
  readonly holdsText: boolean
  private readonly names: string[]
  private readonly key: number[]
  private readonly unbounded: number[]
  private readonly hasScalarKey: boolean
  private readonly isPlain: boolean

  constructor(
    { name, fields, key }: EntityLayout,
    private readonly maxRowBytes: number,
  ) {
    this.name = name
    this.key = key
    this.fields = fields.map(([name, type]) => new Field(name, type))
    this.names = fields.map(([name]) => intern(name))
    this.unbounded = this.fields.flatMap((field, index) => (field.isUnbounded ? [index] : []))
    this.holdsText = this.fields.some((field) => field.holdsText)
    this.isPlain = !this.names.includes('__proto__')
    const first = this.fields[key[0]!]!
    this.hasScalarKey = key.length === 1 && !first.isList
    this.idField = this.hasScalarKey && ['hex', 'string', 'number', 'bool'].includes(first.kind) ? key[0]! : -1
  }

  /** The members of `row` in field order, unchecked, over those of `base`. */
  gather(row: unknown, base?: unknown[]): unknown[] {
    if (typeof row !== 'object' || row === null || Array.isArray(row) || row instanceof Promise) {
      throw this.refusal(`expected an object of fields, but got ${describe(row)}`)
    }
    const { names } = this
    const given = base ? base.slice() : new Array(names.length)
    let index = 0
    for (const name in row) {
      if (names[index] !== name) index = names.indexOf(name)
      if (index < 0) throw this.refusal(`there is no field ${describe(name)}; its fields are ${names.join(', ')}`)
      given[index++] = (row as Members)[name]
    }
    return given
  }

  /** Checks and converts `given` in place, but for the field `trusted`. */
  store(given: unknown[], trusted = -1): Values {
    for (let index = 0; index < given.length; index++) {
      if (index !== trusted) given[index] = this.storeField(index, given[index])
    }
    return given as Values
  }

  /** `values` with `changes` made. */
  change(values: Values, changes: unknown): Values {
    const kept = values.map(() => KEPT)
    const changed = this.gather(changes, kept).map((value, index) =>
      value === KEPT ? values[index] : this.storeField(index, value),
    )
    for (const index of this.key) {
      if (changed[index] === values[index] || `${changed[index]}` === `${values[index]}`) continue
      throw this.refusal(`update cannot change the key field "${this.names[index]}"; delete the row and set another`)
    }
    return changed
  }

  private storeField(index: number, value: unknown): Stored | undefined {
    const field = this.fields[index]!
    if (field.isOptional && (value === undefined || value === null)) return undefined
    const stored = field.store(value)
    if (stored !== undefined) return stored
    const problem = value === undefined ? 'is missing or undefined' : `cannot hold ${describe(value)}`
    throw this.refusal(`the field "${field.name}" (${field.type}) ${problem}; it takes ${field.expects()}`)
  }

  /** Roughly the bytes in the fields of no fixed size. Refuses a row that is certainly past the limit. */
  measure(values: Values): number {
    let bytes = 0
    for (const index of this.unbounded) {
      bytes += leastBytes(this.fields[index]!, values[index])
      if (bytes <= this.maxRowBytes) continue
      const problem = `the field "${this.names[index]}" takes the row past the limit of ${this.maxRowBytes} bytes`
      throw fault('LIMIT_EXCEEDED', `db.${this.name}: ${problem}; spread it over several rows`)
    }
    return bytes
  }

  /** A row for a handler, sharing nothing with `values`. */
  load(values: Values): Members {
    const { names, fields } = this
    const row: Members = {}
    for (let index = 0; index < values.length; index++) {
      const stored = values[index]
      if (stored === undefined) continue
      const name = names[index]!
      const value = fields[index]!.isUnbounded ? fields[index]!.load(stored) : stored
      // A store for each of the first fields, as in `Tape.record`.
      if (!this.isPlain) put(row, name, value)
      else if (index === 0) row[name] = value
      else if (index === 1) row[name] = value
      else row[name] = value
    }
    return row
  }

  idOfRow(values: Values): Id {
    if (this.hasScalarKey) return cellOf(values[this.key[0]!]) as Id
    return JSON.stringify(this.key.map((index) => cellOf(values[index])))
  }

  idOfKey(key: unknown): Id {
    const fields = this.key
    if (this.hasScalarKey) {
      return cellOf(this.storeField(fields[0]!, Array.isArray(key) && key.length === 1 ? key[0] : key)) as Id
    }
    const parts = fields.length === 1 ? [key] : key
    if (!Array.isArray(parts) || parts.length !== fields.length) {
      const names = fields.map((index) => this.names[index]).join(', ')
      throw this.refusal(`the key is an array [${names}], but got ${describe(key)}`)
    }
    return JSON.stringify(fields.map((index, part) => cellOf(this.storeField(index, parts[part]))))
  }

  cellsOfId(id: Id): Cell[] {
    return this.hasScalarKey ? [id] : JSON.parse(id as string)
  }

  refusal(problem: string): Error {
    return fault('HANDLER_FAILED', `db.${this.name}: ${problem}`)
  }
}

const KEPT = Symbol()
