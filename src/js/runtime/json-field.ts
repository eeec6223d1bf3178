// The text of a `json` field. `JSON.stringify` would silently change what JSON cannot hold, and obeys any `toJSON`.
// This is plain JSON with no tags: the core stores it unread, and tabs get it back as it is.

/** A value that would not come back as it went in. */
export class NotJson {
  /** The members and items that lead to it. */
  readonly path: (string | number)[] = []

  constructor(private readonly kind: string) {}

  toString(): string {
    return this.path.length === 0 ? this.kind : `${this.kind} at ${this.path.slice(0, 8).join('.')}`
  }
}

/** Text that `JSON.parse` makes an equal value of. As in a row, a member that is `undefined` is absent. */
export function jsonText(value: unknown): string | NotJson {
  try {
    return textOf(value)
  } catch (thrown) {
    if (thrown instanceof NotJson) return thrown
    return new NotJson('a value that contains itself, is too deep or cannot be read')
  }
}

function textOf(value: unknown): string {
  switch (typeof value) {
    case 'string':
    case 'boolean':
      return JSON.stringify(value)
    case 'number':
      if (!Number.isFinite(value)) throw new NotJson(`${value}`)
      return Object.is(value, -0) ? '-0' : `${value}`
    case 'object':
      if (value === null) return 'null'
      return Array.isArray(value) ? textOfArray(value) : textOfObject(value)
    default:
      throw new NotJson(value === undefined ? 'undefined' : `a ${typeof value}`)
  }
}

function textOfArray(items: unknown[]): string {
  const texts = []
  for (let index = 0; index < items.length; index++) texts.push(textAt(index, items[index]))
  if (Object.keys(items).length > items.length) throw new NotJson('an array with named members')
  return `[${texts.join()}]`
}

function textOfObject(object: object): string {
  // Not compared with `Object.prototype`, since a test runner may make objects in another realm.
  const prototype = Object.getPrototypeOf(object)
  if (prototype !== null && Object.getPrototypeOf(prototype) !== null) {
    throw new NotJson(`an instance of ${prototype.constructor?.name || 'a class'}`)
  }
  const texts = []
  for (const [name, member] of Object.entries(object)) {
    if (member !== undefined) texts.push(`${JSON.stringify(name)}:${textAt(name, member)}`)
  }
  return `{${texts.join()}}`
}

function textAt(place: string | number, value: unknown): string {
  try {
    return textOf(value)
  } catch (thrown) {
    if (thrown instanceof NotJson) thrown.path.unshift(place)
    throw thrown
  }
}
