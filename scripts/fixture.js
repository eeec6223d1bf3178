// Writes tests/fixtures/format-1 with the build in dist/. A format that has been released keeps its fixture for good.

import { deepStrictEqual, ok } from 'node:assert'
import { execFile } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { launch } from '../tests/support/browser/index.js'
import { dumpDatabase, fixtureFolder, minePart, newer, older, readless, survey } from '../tests/support/format.js'
import { startNode } from '../tests/support/node/index.js'
import { connectIn } from '../tests/support/remote.js'
import { startSite } from '../tests/support/site.js'
import { allRows, expectedBalances } from '../tests/support/token.js'
import { main, root } from './shell.js'

const kinds = 'registry code definition progress state/r state/j claim logs summary children call'.split(' ')

await main(async () => {
  const [browser, node, site] = await Promise.all([launch(), startNode(), startSite()])
  try {
    const tab = await browser.open(site.url)
    let indexer
    for (const [part, processor] of [older, newer].entries()) {
      const options = { name: 'fixture', processor: site.module(processor), rpc: node.url, pollInterval: 50 }
      indexer = await connectIn(tab, options)
      await indexer.synced()
      minePart(node, part)
      await indexer.synced()
      deepStrictEqual(await allRows(indexer), expectedBalances(node))
    }
    const answers = await survey(indexer)
    // Checkpoints trail the fold by up to a second.
    await sleep(3000)
    const database = await tab.run(dumpDatabase)
    const keys = database.stores.records.map(([key]) => key).join()
    for (const kind of kinds) ok(keys.includes(kind), `The fixture has no ${kind} record.`)
    for (const [name, data] of Object.entries({ database, answers })) {
      writeFileSync(new URL(`${name}.json`, fixtureFolder), oneItemALine(data))
    }
    await writeSeed(node, site)
  } finally {
    await Promise.all([browser.close(), node.stop(), site.stop()])
  }
})

async function writeSeed(node, site) {
  // Until every block with logs has settled.
  node.mineEmpty(1000)
  const processor = join(mkdtempSync(join(tmpdir(), 'tabfold-fixture-')), 'fixture.processor.ts')
  writeFileSync(processor, site.files.get(new URL(site.module(readless)).pathname))
  const options = ['--rpc', node.url, '--out', fileURLToPath(new URL('seed', fixtureFolder))]
  await promisify(execFile)(process.execPath, [join(root, 'dist/command.js'), 'seed', processor, ...options])
  rmSync(dirname(processor), { recursive: true })
}

function oneItemALine(data) {
  const lines = (value) => {
    if (Array.isArray(value)) return `[\n${value.map((item) => JSON.stringify(item)).join(',\n')}\n]`
    if (typeof value !== 'object') return JSON.stringify(value)
    return `{\n${Object.entries(value)
      .map(([key, member]) => `"${key}": ${lines(member)}`)
      .join(',\n')}\n}`
  }
  return `${lines(data)}\n`
}
