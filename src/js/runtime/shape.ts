// Helpers for making the plain objects that handlers are given.

export type Members = Record<string, unknown>

/** Sets a member whatever its name, and leaves out `undefined`. */
export function put(record: Members, name: string, value: unknown): void {
  if (value === undefined) return
  if (name !== '__proto__') record[name] = value
  else Object.defineProperty(record, name, { value, writable: true, enumerable: true, configurable: true })
}

/** Once a string has been a property key, it keeps no larger text alive, and engines compare it by pointer. */
export function intern(text: string): string {
  const holder = Object.create(null)
  holder[text] = 0
  return Object.keys(holder)[0]!
}

/** The member names of a record. */
export class Shape {
  /** Only an event has constants: its name and contract. */
  readonly isEvent: boolean
  /** No member is named `__proto__`, so each can be set by assignment. */
  readonly isPlain: boolean

  constructor(
    readonly names: string[],
    /** The values of its first members, which are on no tape. */
    readonly constants: string[],
  ) {
    this.isEvent = constants.length > 0
    this.isPlain = !names.includes('__proto__')
  }
}
