// Under Vite's dev server, a wrong handler is corrected: from saving the file to the new rows in two tabs.
import { deepEqual } from 'node:assert/strict'
import { mkdtempSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { createServer } from 'vite'
import { toSource } from '../../tests/support/source.js'
import { ms, number } from '../figures.js'
import { balancesDigest } from '../plain.js'

const page = (rpc) => `<!doctype html><script type="module">
  import { connect } from 'tabfold'
  import processor from './token.processor.ts'
  globalThis.connecting = connect({ name: 'bench', processor, rpc: '${rpc}' })
</script>`

/** Runs in a tab: once synced, notes when its top 20 next changes. */
async function awaitChange() {
  globalThis.indexer = await connecting
  await indexer.synced()
  await new Promise((watching) => {
    globalThis.changed = new Promise((resolve, reject) => {
      let before
      const onRows = ({ rows, caughtUp }) => {
        before ??= rows[0].amount
        watching()
        if (caughtUp && rows[0].amount !== before) resolve(Date.now())
      }
      indexer.db.balance.watch({ orderBy: { amount: 'desc' }, limit: 20 }, onRows, reject)
      setTimeout(reject, 300_000, new Error('The rows did not change'))
    })
  })
}

export async function round(lab) {
  const workload = await lab.workload()
  // In the app that installed the tarball, which is removed after the run.
  const root = mkdtempSync(join(lab.dist, '../../../saved-'))
  const save = (source) => writeFileSync(join(root, 'token.processor.ts'), `export default ${source}`)
  const right = toSource(workload.processor)
  save(right.replace('+ value', '+ 2n * value'))
  writeFileSync(join(root, 'index.html'), page(workload.url))

  const { default: tabfold } = await import(pathToFileURL(join(lab.dist, 'vite.js')))
  const listening = { host: '127.0.0.1', port: 0 }
  const server = await createServer({
    root,
    configFile: false,
    logLevel: 'error',
    plugins: [tabfold()],
    server: listening,
  })
  try {
    const [url] = (await server.listen()).resolvedUrls.local
    const tabs = [await lab.browser.open(url), await lab.browser.open(url)]
    for (const tab of tabs) await tab.run(awaitChange)
    await workload.rpc('bench_takeRequests')

    const saved = Date.now()
    save(right)
    const shown = await Promise.all(tabs.map((tab) => tab.run(() => changed)))

    const { ranges } = await workload.rpc('bench_takeRequests')
    for (const tab of tabs) {
      const { rows } = await tab.run(() => indexer.db.balance.list())
      deepEqual(balancesDigest(rows.map(({ owner, amount }) => [owner, amount])), workload.digest)
    }
    return [
      ms('from the save to rows in both tabs', Math.max(...shown) - saved, lab.size <= 200_000 && { atMost: 1000 }),
      number('requests for history', ranges.filter(([from]) => from < workload.head - 1000).length, { atMost: 0 }),
    ]
  } finally {
    await server.close()
  }
}
