/// <reference lib="es2024.string" />

// JSON that also carries bigints, numbers that are not finite, and `undefined`. src/value defines the tags.

const LIKE_TAG = /^\$+(bigint|number|undefined|json)$/

/** A member's name as it travels. */
export const escaped = (name: string) => (LIKE_TAG.test(name) ? `$${name}` : name)

const unescaped = (name: string) => (LIKE_TAG.test(name) ? name.slice(1) : name)

function renamed(members: object, names: string[], rename: (name: string) => string): object {
  if (!names.some((name) => name[0] === '$')) return members
  return Object.fromEntries(Object.entries(members).map(([name, member]) => [rename(name), member]))
}

/** Throws a TypeError for what is not data: a function, a symbol, a Map, a cycle. */
export function stringify(value: unknown): string {
  return JSON.stringify(value, tag)
}

function tag(this: Record<string, unknown>, name: string, converted: unknown): unknown {
  // Many apps give BigInt a `toJSON`, which has already run.
  const value = typeof this[name] === 'bigint' ? this[name] : converted
  switch (typeof value) {
    case 'undefined':
      return { $undefined: true }
    case 'bigint':
      return { $bigint: `${value}` }
    case 'number':
      return Number.isFinite(value) ? value : { $number: `${value}` }
    case 'string':
      return value.toWellFormed()
    case 'boolean':
      return value
  }
  // JSON would write a Set or a promise as `{}`, which as a filter means "everything".
  const kind = Object.prototype.toString.call(value).slice(8, -1)
  if (kind === 'Null' || kind === 'Array') return value
  if (kind === 'Object' || kind === 'Module') return renamed(value as object, Object.keys(value as object), escaped)
  throw new TypeError(`${name ? `"${name}"` : 'the value'} is a ${kind}: pass plain objects, arrays and primitives`)
}

export function parse(text: string): unknown {
  return untag(JSON.parse(text))
}

/** Replaces the tags in freshly parsed JSON, in place. */
export function untag(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value
  const members = value as Record<string, unknown>
  const names = Object.keys(members)
  if (names.length === 1) {
    if (names[0] === '$bigint') return BigInt(members.$bigint as string)
    if (names[0] === '$number') return Number(members.$number)
    if (names[0] === '$json') return members.$json
  }
  for (const name of names) members[name] = untag(members[name])
  return renamed(members, names, unescaped)
}
