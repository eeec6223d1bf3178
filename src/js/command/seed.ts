import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { parseArgs } from 'node:util'
import { keepAlive, type Running, runInNode } from '../node/host.js'
import { bundleProcessor } from '../plugins/bundle.js'
import type { SeedPiece } from '../protocol.js'
import { importModule } from '../runtime/import.js'
import { parse } from '../tagged.js'
import { splitDefinition } from './build.js'
import type { Command } from './main.js'
import { SeedFolder } from './seed-folder.js'
import { Progress, summary } from './seed-progress.js'

const usage = `tabfold seed <processor> --rpc <url>... [--out <folder>] [--params <JSON>] [--finality <blocks>]

  Writes the settled history of a processor's logs as static files, for connect({ seed: url }).
  Run it again to go on after an interruption, or to add what has settled since.

  --rpc       An endpoint. Several are used in order of preference
  -o, --out   The seed's folder. Default: seed
  --params    For a processor that is a function, as in --params '{"token":"0x…"}'
  --finality  The depth at which a block is settled. Default: the node's finalized block
  --define    As for tabfold build`

/** A file that is not full is written after a quarter of the run so far: little is lost, and few files are small. */
const patienceAfter = (elapsed: number) => Math.round(Math.max(2000, elapsed / 4))

async function run(args: string[]): Promise<void> {
  const { source, define, out, ...options } = readArguments(args)
  const { code } = await bundleProcessor(resolve(source), { define })
  const { exports } = await importModule({ code, hash: '', url: source })
  const folder = new SeedFolder(out)
  const before = folder.total('logs')
  const running = await runInNode({
    ...options,
    processor: exports.default,
    label: source,
    adapt: ({ chainId, contracts }) => ({ chainId, contracts }),
    // What is there already comes in as it would for a visitor: it is checked, and names the factories' children.
    seed: folder.manifest && pathToFileURL(resolve(out, 'manifest.json')).href,
  })
  await write(running, folder).finally(() => running.indexer.destroy())
  const { manifest } = folder
  if (!manifest) {
    throw new Error('None of the blocks that the processor wants has settled yet, so there is nothing to write.')
  }
  const added = (folder.total('logs') - before).toLocaleString('en-US')
  console.log(`${out}  blocks ${manifest.fromBlock} to ${manifest.toBlock}, ${summary(folder)} (${added} logs added)`)
}

async function write({ indexer, call }: Running, folder: SeedFolder): Promise<void> {
  const [started, progress] = [performance.now(), new Progress(folder)]
  const stream = (await indexer.inspect()).streams[0]!
  // Not a race with one lasting promise, which would keep every piece in memory.
  let abandon = (_error: unknown) => {}
  const watching = setInterval(() => {
    try {
      progress.check(indexer.status)
      progress.show(indexer.status)
    } catch (error) {
      abandon(error)
    }
  }, 100)
  try {
    for (let failures = 0; ; ) {
      const patience = patienceAfter(performance.now() - started)
      const piece = await new Promise<SeedPiece>((resolve, reject) => {
        abandon = reject
        call<SeedPiece>({ op: 'export', fromBlock: folder.next, patience }).then(resolve, reject)
      }).catch((error) => {
        progress.check(indexer.status)
        if (!error.retryable || error.code === 'SEED_FAILED' || ++failures > 3) throw error
      })
      if (!piece) continue
      failures = 0
      folder.append(piece, stream)
      if (piece.done) return
    }
  } finally {
    clearInterval(watching)
    progress.clear()
  }
}

/** No message here quotes an argument that may be an endpoint. */
function readArguments(args: string[]) {
  const { values, positionals } = parseArgs({
    args,
    allowPositionals: true,
    options: {
      rpc: { type: 'string', multiple: true, default: [] },
      out: { type: 'string', short: 'o', default: 'seed' },
      params: { type: 'string' },
      finality: { type: 'string' },
      define: { type: 'string', multiple: true, default: [] },
    },
  })
  const { rpc, out, params, finality } = values
  const [source] = positionals
  if (source === undefined || positionals.length > 1 || source.includes('://') || rpc.length === 0) {
    throw new Error(`Name one processor file, and an endpoint with --rpc.\n\n${usage}`)
  }
  if (!existsSync(source)) throw new Error(`There is no file ${resolve(source)}.`)
  if (!globalThis.WebSocket && rpc.some((url) => /^ws/i.test(url))) {
    throw new Error('This version of Node has no WebSocket. Give --rpc an http(s) URL, or use Node 22.')
  }
  if (finality !== undefined && !/^\d+$/.test(finality)) throw new Error('--finality takes a number of blocks.')
  return {
    source,
    rpc,
    out,
    define: Object.fromEntries(values.define.map(splitDefinition)),
    params: params === undefined ? undefined : readParams(params),
    finality: finality === undefined ? undefined : Number(finality),
  }
}

function readParams(json: string): object {
  try {
    return parse(json) as object
  } catch {
    throw new Error(`--params takes JSON, as in --params '{"token":"0x…"}'. A bigint is {"$bigint":"1"}.`)
  }
}

export const seed: Command = { usage, run: (args) => keepAlive(() => run(args)) }
