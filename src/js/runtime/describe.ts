/// <reference lib="es2024.string" />

// Words for error messages, about values that the app's code has passed or thrown.

import type { Thrown } from './core.js'
import { detailsOf } from './error.js'

const MAX_VALUE_LENGTH = 100
const MAX_URL_LENGTH = 200
const MAX_MESSAGE_LENGTH = 2000

function cut(text: string, maxLength: number): string {
  return (text.length > maxLength ? `${text.slice(0, maxLength)}…` : text).toWellFormed()
}

/** A value as its author would write it, cut short. Never throws. */
export function describe(value: unknown, maxLength = MAX_VALUE_LENGTH): string {
  try {
    if (typeof value === 'bigint') return cut(`${value}n`, maxLength)
    if (typeof value === 'function') return 'a function'
    if (value instanceof Promise) return 'a promise (is an `await` missing?)'
    if (typeof value !== 'object' && typeof value !== 'string') return String(value)
    return cut(
      JSON.stringify(value, (_, member) => (typeof member === 'bigint' ? `${member}n` : member)),
      maxLength,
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

/** What the app's code threw, with the place in its module where the stack gives one. Never throws. */
export function describeThrown(thrown: unknown, { specifier, url }: Origin): string {
  try {
    const { message, stack, name } = Object(thrown) as Partial<Error>
    const ownText = typeof thrown === 'string' ? thrown : typeof message === 'string' ? message : undefined
    const kind = typeof name === 'string' && name !== 'Error' && name !== 'TabfoldError' ? `${name}: ` : ''
    const text = ownText ? kind + ownText.split(specifier).join(url) : `threw ${describe(thrown, MAX_MESSAGE_LENGTH)}`
    // WebKit leaves a URL's query and fragment out of a stack.
    const frames = `${stack}`.split(specifier.replace(/[?#].*/, '')).slice(1)
    const position = frames.map((frame) => frame.match(/^\S*?:(\d+:\d+)/)?.[1]).find(Boolean)
    return cut(text, MAX_MESSAGE_LENGTH) + (position ? ` (at ${cut(url, MAX_URL_LENGTH)}:${position})` : '')
  } catch {
    return 'threw a value that cannot be read'
  }
}

/** What a handler threw, as the core takes it. Never throws. */
export function summariseThrown(thrown: unknown, origin: Origin): Thrown {
  const { entity, limit } = detailsOf(thrown)
  return { message: describeThrown(thrown, origin), entity, limit }
}
