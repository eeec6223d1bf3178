import type { ErrorCode } from '../protocol.js'
import { parse } from '../tagged.js'
import { failure } from './error.js'

/** Below what the core's parser accepts. It also ends the walk of a cycle. */
const MAX_DEPTH = 100
const LONE_SURROGATE = /\p{Surrogate}/u

/** Tagged JSON of what the app passed. Whatever would be lost or changed on the way is a `TabfoldError` with `code`. */
export function encode(root: unknown, code: ErrorCode): string {
  const path: (string | number)[] = []
  const refuse = (problem: string): never => {
    throw failure(code, `${path.slice(0, 8).join('.')} ${problem}.`)
  }
  const quote = (text: string) =>
    LONE_SURROGATE.test(text) ? refuse('has half of a surrogate pair. Pass whole characters') : JSON.stringify(text)
  const member = (name: string | number, value: unknown) => {
    if (path.push(name) > MAX_DEPTH) refuse(`contains itself, or is over ${MAX_DEPTH} levels deep. Pass plain data`)
    const text = write(value)
    path.pop()
    return text
  }
  const write = (value: unknown): string => {
    if (typeof value === 'string') return quote(value)
    if (typeof value === 'bigint') return `{"$bigint":"${value}"}`
    if (typeof value === 'number' && !Number.isFinite(value)) return `{"$number":"${value}"}`
    if (typeof value === 'number' || typeof value === 'boolean' || value === null) return `${value}`
    if (value === undefined) return '{"$undefined":true}'
    if (Array.isArray(value)) return `[${Array.from(value, (item, index) => member(index, item))}]`
    const kind = Object.prototype.toString.call(value).slice(8, -1)
    if (kind !== 'Object' && kind !== 'Module') {
      refuse(`is of type ${kind}. Pass strings, numbers, bigints, booleans, arrays and plain objects`)
    }
    return `{${Object.entries(value).map(([name, item]) => `${quote(name)}:${member(name, item)}`)}}`
  }
  return write(root)
}

export const decode = (text: string): unknown => (text.includes('{"$') ? parse(text) : JSON.parse(text))

/** For finding out whether two decoded values are equal. */
export const fingerprint = (value: unknown) =>
  JSON.stringify(value, (_, member) => (typeof member === 'bigint' ? `${member}n` : member))
