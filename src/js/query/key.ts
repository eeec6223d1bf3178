// Turns arguments into text, so that TanStack Query and the React hooks can tell whether they have changed.

/** A number for each object that is compared by identity. */
const identities = new WeakMap<object, number>()
let lastIdentity = 0

/** An object with a method, such as a provider, is not plain data. */
function isPlain(value: object): boolean {
  if (Array.isArray(value)) return true
  const prototype = Object.getPrototypeOf(value)
  const isInstance = prototype !== null && prototype !== Object.prototype
  return !isInstance && !Object.values(value).some((member) => typeof member === 'function')
}

/**
 * Gives text that is equal for equal arguments. Plain data is compared by content, with its keys in the order written,
 * since `orderBy` depends on that. An `undefined` is kept, so that a query that is refused for one never shares a key
 * with a wider query. Anything else, such as a provider, is compared by identity.
 */
export function keyOf(value: unknown): string {
  if (typeof value === 'bigint') return `${value}n`
  if (typeof value === 'string' || value instanceof URL) return JSON.stringify(value)
  const isPrimitive = Object(value) !== value
  if (isPrimitive) return String(value)
  const object = value as object
  if (typeof value === 'function' || !isPlain(object)) {
    if (!identities.has(object)) identities.set(object, ++lastIdentity)
    return `#${identities.get(object)}`
  }
  if (Array.isArray(value)) return `[${value.map(keyOf)}]`
  return `{${Object.entries(object).map(([name, member]) => `${JSON.stringify(name)}:${keyOf(member)}`)}}`
}
