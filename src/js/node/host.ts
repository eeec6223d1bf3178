// The wasm core in this very process, with nothing stored.

import { readFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { setImmediate, setTimeout } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import init, { Host, type InitOutput } from '#core'
import { attach } from '../client/attach.js'
import { dialHost } from '../client/link.js'
import { Session } from '../client/session.js'
import type { Request } from '../protocol.js'
import { download } from '../runtime/download.js'
import { programOf } from '../runtime/program.js'
import type { AnyProcessor, Indexer, IndexerOptions } from '../types/index.js'

export interface Setup extends Omit<IndexerOptions, 'name'> {
  /** The default export of a processor's module. */
  processor: unknown
  /** What errors call it. */
  label: string
  params?: object | undefined
  /** Changes the processor, once it has its params. */
  adapt(processor: Record<string, unknown>): object
}

export interface Running {
  indexer: Indexer
  /** For a request that `Indexer` has no method for. */
  call<Value>(request: Request): Promise<Value>
}

let core: Promise<InitOutput> | undefined

/** The core's timers keep no process alive, so whoever waits for it must. */
export async function keepAlive<Value>(work: () => Promise<Value>): Promise<Value> {
  const over = new AbortController()
  setTimeout(2 ** 31 - 1, undefined, { signal: over.signal }).catch(() => {})
  return work().finally(() => over.abort())
}

const readSeed: typeof fetch = (url) =>
  readFile(fileURLToPath(`${url}`)).then(
    (bytes) => new Response(bytes),
    () => new Response(null, { status: 404 }),
  )

export async function runInNode({ processor, label, adapt, ...options }: Setup): Promise<Running> {
  // Not `new URL`: test runners rewrite it, or replace it with a page's.
  core ??= readFile(join(dirname(fileURLToPath(import.meta.url)), 'tabfold.wasm')).then((bytes) =>
    init({ module_or_path: bytes }),
  )
  const { memory } = await core
  // What is no processor is left as it is, for the usual error.
  const adapted = (given: unknown) =>
    given?.constructor?.name === 'Object' ? adapt(given as Record<string, unknown>) : given
  const made = typeof processor === 'function' ? (params: unknown) => adapted(processor(params)) : adapted(processor)
  const imported = { exports: { default: made }, origin: { specifier: 'tabfold:processor', url: label } }
  const host = new Host('node', {
    load: async (_hash: string, _code: string, _url: string, params?: string) => programOf(memory, imported, params),
    download: (url: string, sha256: string | undefined, most: number) => download(url, sha256, most, readSeed),
    sleep: (ms: number) => setTimeout(ms, undefined, { ref: false }),
    pause: () => setImmediate(),
  })
  const dial = dialHost(host)
  const session = new Session(dial)
  const given = { ...options, name: 'node', processor: imported.origin.specifier }
  const indexer = await attach<AnyProcessor>(given, dial, async () => '', session)
  return { indexer, call: (request) => session.call(request) }
}
