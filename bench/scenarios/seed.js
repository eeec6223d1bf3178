// A first load from a seed that `tabfold seed` wrote, beside the bare loop over the same logs.
import { execFile } from 'node:child_process'
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { toSource } from '../../tests/support/source.js'
import { megabytes, ms, number, ratio } from '../figures.js'

export const sizes = [1_000_000]

const seeds = new WeakMap()

/** The seed's files by name, and how long they took to write. */
async function writeSeed({ dist }, { processor, url }) {
  const cwd = mkdtempSync(join(tmpdir(), 'tabfold-seed-'))
  try {
    writeFileSync(join(cwd, 'processor.js'), `export default ${toSource(processor)}`)
    const command = [join(dist, 'command.js'), 'seed', 'processor.js', '--rpc', url]
    const started = performance.now()
    await promisify(execFile)(process.execPath, command, { cwd })
    const took = performance.now() - started
    return { took, files: readdirSync(join(cwd, 'seed')).map((name) => [name, readFileSync(join(cwd, 'seed', name))]) }
  } finally {
    rmSync(cwd, { recursive: true })
  }
}

export async function round(lab) {
  const workload = await lab.workload()
  if (!seeds.has(workload)) seeds.set(workload, await writeSeed(lab, workload))
  const { took, files } = seeds.get(workload)
  const { site } = await lab.origin(workload)
  site.headers['access-control-allow-origin'] = '*'
  for (const [name, bytes] of files) site.files.set(`/seed/${name}`, bytes)

  const bare = await lab.baseline('bare', workload)
  await workload.rpc('bench_takeRequests')
  const sync = await lab.sync(workload, { seed: `${site.url}/seed/` })
  const error = await sync.tab.run(() => indexer.status.error)
  if (error) throw new Error(error.message)
  const downloaded = site.requests.reduce((sum, path) => sum + site.files.get(path).length, 0)
  const isTarget = lab.size >= 1_000_000 && lab.browser.engine === 'chromium'
  return [
    ms('tabfold seed', took),
    ms('bare loop', bare),
    ms('first load', sync.ms),
    ratio('first load / bare loop', sync.ms / bare, isTarget && { atMost: 0.5 }),
    number('downloaded bytes a log', downloaded / lab.size, { atMost: 100 }),
    megabytes('wasm memory', sync.memory),
    number('eth_getLogs calls', sync.requests.getLogs),
  ]
}
