import type { ErrorCode } from '../protocol.js'
import { escaped, parse } from '../tagged.js'
import { failure } from './error.js'

/** Below what the core's parser accepts. It also ends the walk of a cycle. */
const MAX_DEPTH = 100

/**
 * Tagged JSON of what the app passed. Whatever would be lost or changed on the way is a `TabfoldError` with `code`,
 * which names its place below `path`.
 */
export function encode(value: unknown, code: ErrorCode, path: (string | number)[] = []): string {
  if (typeof value === 'string') {
    const text = JSON.stringify(value)
    // JSON escapes a surrogate only where it stands alone.
    if (!text.includes('\\ud') || !/\p{Surrogate}/u.test(value)) return text
    throw refusal(code, path, 'has half of a surrogate pair. Pass whole characters')
  }
  if (typeof value === 'bigint') return `{"$bigint":"${value}"}`
  if (typeof value === 'number' && !Number.isFinite(value)) return `{"$number":"${value}"}`
  if (typeof value === 'number' || typeof value === 'boolean' || value === null) return `${value}`
  if (value === undefined) return '{"$undefined":true}'

  const isList = Array.isArray(value)
  const kind = Object.prototype.toString.call(value)
  if (!isList && kind !== '[object Object]' && kind !== '[object Module]') {
    throw refusal(
      code,
      path,
      `is of type ${kind.slice(8, -1)}. Pass strings, numbers, bigints, booleans, arrays and plain objects`,
    )
  }
  if (path.length > MAX_DEPTH) {
    throw refusal(code, path, `contains itself, or is over ${MAX_DEPTH} levels deep. Pass plain data`)
  }
  let members = ''
  for (const name of isList ? value.keys() : Object.keys(value)) {
    path.push(name)
    if (members) members += ','
    if (!isList) members += `${encode(escaped(`${name}`), code, path)}:`
    members += encode((value as Record<string, unknown>)[name], code, path)
    path.pop()
  }
  return isList ? `[${members}]` : `{${members}}`
}

const refusal = (code: ErrorCode, path: unknown[], problem: string) =>
  failure(code, `\`${path.slice(0, 8).join('.')}\` ${problem}.`)

export const decode = (text: string): unknown => (text.includes('"$') ? parse(text) : JSON.parse(text))

/** For finding out whether two decoded values are equal. `member` has been through any `toJSON` that BigInt was given. */
export const fingerprint = (value: unknown) =>
  JSON.stringify(value, function (name, member) {
    return /bigint|number/.test(typeof this[name]) ? `${this[name]}n` : member
  })
