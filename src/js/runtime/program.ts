import { parse, stringify } from '../tagged.js'
import { fault, type Layout } from './core.js'
import { describe, describeThrown, type Origin } from './describe.js'
import { type Handler, Handlers } from './handlers.js'
import type { Imported } from './import.js'
import type { Instance } from './instances.js'

/** A processor that is ready to run. */
export interface Program {
  /** The processor as tagged JSON, with the keys of `on` in place of `on`. */
  definition: string
  /** `layout` is a `Layout` as JSON. */
  handlers(layout: string): Handlers
  /** Neither it nor its handlers will be used again. */
  release(): void
}

/** `params` is tagged JSON. */
export function programOf(memory: WebAssembly.Memory, module: Imported & Partial<Instance>, params?: string): Program {
  const { exports, origin, release = () => {} } = module
  const invalid = (problem: string) => fault('INVALID_PROCESSOR', `The processor ${origin.url} ${problem}.`)
  if (exports.default === undefined) {
    throw invalid('has no default export. End it with `export default defineProcessor({ … })`')
  }
  const processor = typeof exports.default === 'function' ? apply(exports.default, params, origin) : exports.default
  if (!isRecord(processor)) {
    throw invalid(`must give an object such as { chainId, contracts, entities, on }, but gave ${describe(processor)}`)
  }
  const { on = {}, ...rest } = processor
  if (!isRecord(on)) throw invalid(`must have an object of handlers as \`on\`, but has ${describe(on)}`)
  for (const [key, handler] of Object.entries(on)) {
    // Calling a generator would run none of its body.
    if (typeof handler === 'function' && !/Generator/.test(Object.prototype.toString.call(handler))) continue
    throw invalid(`must have a plain or async function as on[${describe(key)}], but has ${describe(handler)}`)
  }
  try {
    return {
      definition: stringify({ ...rest, on: Object.keys(on) }),
      handlers: (layout) => new Handlers(memory, on as Record<string, Handler>, origin, JSON.parse(layout) as Layout),
      release,
    }
  } catch (thrown) {
    throw invalid(`may hold only data outside \`on\`: ${describeThrown(thrown, origin)}`)
  }
}

function apply(make: CallableFunction, params: string | undefined, origin: Origin): unknown {
  if (params === undefined) {
    throw fault('INVALID_OPTIONS', `The processor ${origin.url} is a function, so \`connect\` needs \`params\`.`)
  }
  try {
    return make(parse(params))
  } catch (thrown) {
    const cause = describeThrown(thrown, origin)
    throw fault('INVALID_PROCESSOR', `The processor ${origin.url} failed with these params: ${cause}`)
  }
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Promise)
}
