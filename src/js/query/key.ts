const identities = new WeakMap<object, number>()
let made = 0

function isPlain(value: object): boolean {
  const prototype = Object.getPrototypeOf(value)
  if (Array.isArray(value)) return true
  return (prototype === Object.prototype || !prototype) && !Object.values(value).some((v) => typeof v === 'function')
}

/**
 * Text that is equal for equal arguments. Data counts by content, in the order written, since `orderBy` depends on it.
 * An `undefined` is kept, so that a refused query never shares a key with a wider one. Providers count by identity.
 */
export function keyOf(value: unknown): string {
  if (typeof value === 'bigint') return `${value}n`
  if (typeof value === 'string' || value instanceof URL) return JSON.stringify(value)
  if (Object(value) !== value) return String(value)
  const object = value as object
  if (typeof value === 'function' || !isPlain(object)) {
    if (!identities.has(object)) identities.set(object, ++made)
    return `#${identities.get(object)}`
  }
  if (Array.isArray(value)) return `[${value.map(keyOf)}]`
  return `{${Object.entries(object).map(([name, member]) => `${JSON.stringify(name)}:${keyOf(member)}`)}}`
}
