/// <reference lib="es2024.string" />

const MAX_VALUE = 100
const MAX_MESSAGE = 2000

function cut(text: string, most: number): string {
  return (text.length > most ? `${text.slice(0, most)}…` : text).toWellFormed()
}

/** A value as its author would write it, cut short. Never throws. */
export function describe(value: unknown, most = MAX_VALUE): string {
  try {
    if (typeof value === 'bigint') return cut(`${value}n`, most)
    if (typeof value === 'function') return 'a function'
    if (value instanceof Promise) return 'a promise (is an `await` missing?)'
    if (typeof value !== 'object' && typeof value !== 'string') return String(value)
    return cut(
      JSON.stringify(value, (_, member) => (typeof member === 'bigint' ? `${member}n` : member)),
      most,
    )
  } catch {
    return 'an object that is not JSON'
  }
}

/** The two names of a module: the one that it was imported by, and the one that its author knows. */
export interface Origin {
  specifier: string
  url: string
}

/** What user code threw, with the place in its module where the stack gives one. Never throws. */
export function describeThrown(thrown: unknown, { specifier, url }: Origin): string {
  try {
    const { message, stack, name } = Object(thrown) as Partial<Error>
    const own = typeof thrown === 'string' ? thrown : typeof message === 'string' ? message : undefined
    const kind = typeof name === 'string' && name !== 'Error' && name !== 'TabfoldError' ? `${name}: ` : ''
    const text = own ? kind + own.split(specifier).join(url) : `threw ${describe(thrown, MAX_MESSAGE)}`
    // WebKit leaves a URL's query and fragment out of a stack.
    const frames = `${stack}`.split(specifier.replace(/[?#].*/, '')).slice(1)
    const position = frames.map((frame) => frame.match(/^\S*?:(\d+:\d+)/)?.[1]).find(Boolean)
    return cut(text, MAX_MESSAGE) + (position ? ` (at ${cut(url, 2 * MAX_VALUE)}:${position})` : '')
  } catch {
    return 'threw a value that cannot be read'
  }
}
