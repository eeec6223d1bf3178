// Runs an indexer in this Node process, with no worker and nothing stored. `tabfold/testing` and `tabfold seed` use it.

import { readFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { setImmediate, setTimeout } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import init, { Host, type InitOutput } from '#core'
import { attach } from '../client/attach.js'
import { Session } from '../client/session.js'
import type { Request } from '../protocol.js'
import { download } from '../runtime/download.js'
import { programOf } from '../runtime/program.js'
import type { AnyProcessor, Indexer, IndexerOptions } from '../types/index.js'
import { dialHost } from './link.js'

export interface NodeOptions extends Omit<IndexerOptions, 'name'> {
  /** The default export of a processor's module. */
  processor: unknown
  /** The processor's name in error messages. */
  label: string
  params?: object | undefined
  /** Changes the processor, once it has its params. */
  adapt(processor: Record<string, unknown>): object
}

export interface NodeIndexer {
  indexer: Indexer
  /** Sends a request that `Indexer` has no method for. */
  call<Value>(request: Request): Promise<Value>
}

/** The longest delay that a timer takes, which is about 25 days. */
export const LONGEST_DELAY_MS = 2 ** 31 - 1

let core: Promise<InitOutput> | undefined

/** The core's timers do not keep the process alive, so this does until `work` is done. */
export async function keepAlive<Value>(work: () => Promise<Value>): Promise<Value> {
  const done = new AbortController()
  setTimeout(LONGEST_DELAY_MS, undefined, { signal: done.signal }).catch(() => {})
  return work().finally(() => done.abort())
}

/** A `fetch` for `file:` URLs, with which the command reads a seed that it has written. */
const fetchFile: typeof fetch = (url) =>
  readFile(fileURLToPath(`${url}`)).then(
    (bytes) => new Response(bytes),
    () => new Response(null, { status: 404 }),
  )

export async function runInNode({ processor, label, adapt, ...options }: NodeOptions): Promise<NodeIndexer> {
  // This avoids `new URL`, because test runners rewrite that expression or replace the class with a browser's.
  core ??= readFile(join(dirname(fileURLToPath(import.meta.url)), 'tabfold.wasm')).then((bytes) =>
    init({ module_or_path: bytes }),
  )
  const { memory } = await core
  // Anything but a plain object is left as it is, so that the core refuses it with its usual error.
  const adapted = (given: unknown) =>
    given?.constructor?.name === 'Object' ? adapt(given as Record<string, unknown>) : given
  const exported =
    typeof processor === 'function' ? (params: unknown) => adapted(processor(params)) : adapted(processor)
  const imported = { exports: { default: exported }, origin: { specifier: 'tabfold:processor', url: label } }
  const host = new Host('node', {
    load: async (_hash: string, _code: string, _url: string, params?: unknown) => programOf(memory, imported, params),
    download: (url: string, sha256: string | undefined, most: number) => download(url, sha256, most, fetchFile),
    sleep: (ms: number) => setTimeout(ms, undefined, { ref: false }),
    pause: () => setImmediate(),
  })
  const dial = dialHost(host)
  const session = new Session(dial)
  const connectOptions = { ...options, name: 'node', processor: imported.origin.specifier }
  // `load` above has the processor already, so its module needs no text.
  const readModule = async () => ''
  const indexer = await attach<AnyProcessor>(connectOptions, dial, readModule, session)
  return { indexer, call: (request) => session.call(request) }
}
