/// <reference lib="es2024.string" />

// The values that cross to and from the core as objects. src/web/processor/convert.rs is the other side.

import { type Named, type Path, type TagOptions, tag, untag } from '../tagged.js'

function error(path: Path, problem: string, { type }: Named = {}): Error {
  const subject = path.length > 0 ? `"${path.at(-1)}"` : 'the value'
  return new TypeError(`${subject} ${type ? `is a ${type}: pass plain objects, arrays and primitives` : problem}`)
}

/** A processor may use objects such as dates, which say how they are written. A `toJSON` of BigInt is not asked. */
function applyToJson(value: unknown): unknown {
  const object = typeof value === 'object' ? (value as { toJSON?: unknown } | null) : null
  return typeof object?.toJSON === 'function' ? object.toJSON() : value
}

const FROM_PROCESSOR: TagOptions = { error, convert: applyToJson }

/**
 * A handler may cut text from the chain in the middle of a character, and chain data must not be able to halt a fold.
 * So its text is made well-formed, exactly as in the rows that it writes, and a query finds what `set` has stored.
 */
const FROM_HANDLER: TagOptions = {
  error,
  convert(given) {
    const value = applyToJson(given)
    return typeof value === 'string' ? value.toWellFormed() : value
  },
}

/** A processor's definition, as the core takes it. Throws a TypeError for what is not data. */
export const definitionToCore = (definition: object): unknown => tag(definition, FROM_PROCESSOR)

/** What a handler has passed to `list` or `read`, as the core takes it. Throws a TypeError for what is not data. */
export const toCore = (value: unknown): unknown => tag(value, FROM_HANDLER)

/** The core gives each object of tagged JSON as a Map, and each integer as a bigint. This makes plain JSON of them. */
function toJson(value: unknown): unknown {
  if (typeof value === 'bigint') return Number(value)
  if (Array.isArray(value)) return value.map(toJson)
  if (!(value instanceof Map)) return value
  return Object.fromEntries(Array.from(value, ([name, member]) => [name, toJson(member)]))
}

/** A value from the core, as the app's code is given it. */
export const fromCore = (value: unknown): unknown => untag(toJson(value))

/** Text that is the same for two values from the core only if they are equal. */
export const fingerprintOf = (value: unknown): string | undefined => JSON.stringify(toJson(value))
