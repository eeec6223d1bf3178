// Turns the options that cannot cross a port, such as URLs, wallets and modules, into what the core takes.
// The core checks all the others, in src/value/options.rs.

import { failure } from '../error.js'
import type { EndpointSpec, ErrorCode, Processor } from '../protocol.js'
import type { IndexerOptions, ProcessorReference, Provider } from '../types/index.js'

/** Gives the text of the module at an absolute URL. */
export type ReadModule = (url: string) => Promise<string>

const isUrl = (value: unknown): value is string | URL => typeof value === 'string' || value instanceof URL

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : value == null ? [] : [value])

function absolute(url: unknown, option: string, code: ErrorCode = 'INVALID_OPTIONS'): string {
  try {
    if (url && isUrl(url)) return new URL(url, globalThis.document?.baseURI).href
  } catch {}
  throw failure(code, `${option} is not a URL. Pass a whole one, or one relative to the page.`)
}

const hasUnknownKey = (options: object, known: string[]) => Object.keys(options).some((key) => !known.includes(key))

/** For a call that takes one option. Anything else in its place, or beside it, is a mistake. */
export function soleOption<Options extends object>(options: Options, key: keyof Options & string) {
  if (Object.hasOwn(options ?? {}, key) && !hasUnknownKey(options, [key])) return options[key]
  throw failure('INVALID_OPTIONS', `This call takes { ${key} } and nothing else.`)
}

export const seedUrls = (seed: IndexerOptions['seed']) =>
  seed == null ? undefined : listOf(seed).map((url) => absolute(url, 'seed'))

/** A wallet's number is its place in `wallets`. */
export function endpointsOf(rpc: IndexerOptions['rpc']): { endpoints: EndpointSpec[]; wallets: Provider[] } {
  const wallets: Provider[] = []
  const endpoints = listOf(rpc).map((given): EndpointSpec => {
    const endpoint = (isUrl(given) ? { url: given } : (given ?? {})) as Provider & { url?: unknown; headers?: object }
    if (typeof endpoint.request === 'function') return { kind: 'wallet', wallet: wallets.push(endpoint) - 1 }
    const { url, headers } = endpoint
    const pairs = headers instanceof Headers ? [...headers] : Object.entries(headers ?? {})
    const hasBadHeader = pairs.some(([, value]) => typeof value !== 'string')
    if (!isUrl(url) || hasUnknownKey(endpoint, ['url', 'headers']) || hasBadHeader) {
      throw failure(
        'INVALID_OPTIONS',
        'rpc takes a URL, { url, headers } with text for each header, an EIP-1193 provider, or a list of these.',
      )
    }
    // A host name with no scheme is a mistake for the core to name, not a path on this origin.
    return { kind: 'url', url: /^[./]/.test(`${url}`) ? absolute(url, 'rpc') : `${url}`, headers: pairs }
  })
  return { endpoints, wallets }
}

export const isReference = (processor: unknown): processor is ProcessorReference =>
  isUrl((processor as ProcessorReference | undefined)?.url)

/** As long as the worker gives a module to run. It covers the body too. */
const MODULE_TIMEOUT_MS = 20_000

export const fetchModule: ReadModule = async (url) => {
  const response = await fetch(url, { signal: AbortSignal.timeout(MODULE_TIMEOUT_MS) })
  if (!response.ok) throw new Error(`HTTP ${response.status}`)
  if (response.headers.get('content-type')?.includes('html')) throw new Error('the server sent an HTML page')
  return response.text()
}

export async function loadProcessor(input: unknown, read: ReadModule): Promise<Processor> {
  const given = isReference(input) ? input.url : input
  if (!isUrl(given)) {
    if (typeof given === 'function' || (given as { on?: object } | undefined)?.on) {
      throw failure(
        'INVALID_PROCESSOR',
        "Handlers cannot be sent to the worker. Add tabfold's bundler plugin and import a *.processor.ts file, or pass the URL of a built module.",
      )
    }
    return { kind: 'plain', definition: given }
  }
  const url = absolute(given, 'processor', 'MODULE_LOAD_FAILED')
  try {
    return { kind: 'module', url, code: await read(url) }
  } catch (cause) {
    const message = `The processor at ${url} could not be read (${cause}). Check that it is served there.`
    throw failure('MODULE_LOAD_FAILED', message, { cause })
  }
}
