import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { alice, bob, engine, expect, expectExact, mineHistory, runInWorker, test, transfer } from '../support/index.js'

const onlyInChromium = test.skipIf(engine !== 'chromium')

test('a deleted database is synced again', async ({ node, connect }) => {
  mineHistory(node, 50)
  const indexer = await connect()
  await indexer.synced()
  const moves = await indexer.record('onStateMoved')
  await indexer.tab.run(async () => {
    for (const { name } of await indexedDB.databases()) indexedDB.deleteDatabase(name)
  })
  await expect.poll(moves).toContainEqual(expect.objectContaining({ kind: 'repointed' }))
  await expectExact(indexer, node)
})

onlyInChromium('evicted data is synced again', async ({ node, site, connect }) => {
  mineHistory(node, 50)
  const indexer = await connect()
  await indexer.synced()
  const moves = await indexer.record('onStateMoved')
  const devtools = await indexer.tab.devtools()
  await devtools.send('Storage.clearDataForOrigin', { origin: site.url, storageTypes: 'indexeddb' })
  await expect.poll(moves).toContainEqual(expect.objectContaining({ kind: 'repointed' }))
  await expectExact(indexer, node)
})

onlyInChromium(
  'a full quota stalls, still serves, and ends when there is room',
  async ({ node, site, open, connect }) => {
    const tab = await open()
    const devtools = await tab.devtools()
    await devtools.send('Storage.overrideQuotaForOrigin', { origin: site.url, quotaSize: 150_000 })
    mineHistory(node, 3000)
    const indexer = await connect({ tab })
    await expect.poll(() => indexer.status).toMatchObject({ phase: 'stalled', error: { code: 'STORAGE_FULL' } })
    expect(await indexer.db.balance.list()).toMatchObject({ caughtUp: false })
    await devtools.send('Storage.overrideQuotaForOrigin', { origin: site.url })
    await expectExact(indexer, node)
  },
)

test('a connection that is dropped goes unnoticed', async ({ node, connect }) => {
  const indexer = await connect()
  await indexer.synced()
  const coherence = await indexer.coherence()
  await runInWorker(indexer.tab, () => {
    const { transaction } = IDBDatabase.prototype
    IDBDatabase.prototype.transaction = function (...args) {
      IDBDatabase.prototype.transaction = transaction
      globalThis.dropped = true
      this.close()
      return this.transaction(...args)
    }
  })
  node.mine([transfer(alice, bob, 1n)])
  await expectExact(indexer, node)
  expect(await runInWorker(indexer.tab, () => globalThis.dropped)).toBe(true)
  expect(await indexer.coherence()).toBe(coherence)
})

test('a writer that never hears of its replacement is stopped by the fence', async ({ node, connect }) => {
  const indexer = await connect()
  await indexer.synced()
  const moves = await indexer.record('onStateMoved')
  // What a successor writes, without taking the lock.
  await indexer.tab.run(async () => {
    const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)))
    const [{ name }] = await indexedDB.databases()
    const database = await result(indexedDB.open(name))
    const fence = database.transaction('fence', 'readwrite').objectStore('fence')
    const writer = await result(fence.get('writer'))
    fence.add(true, writer)
    await result(fence.put(writer + 1, 'writer'))
    database.close()
  })
  node.mine([transfer(alice, bob, 1n)])
  await expect.poll(moves).toContainEqual(expect.objectContaining({ kind: 'repointed' }))
  await expectExact(indexer, node)
})

test('with no IndexedDB an indexer runs in memory, and says so', async ({ node, site, connect }) => {
  const worker = readFileSync(join(site.folders['/dist/'], 'worker.js'))
  site.files.set('/dist/worker.js', `Object.defineProperty(self, 'indexedDB', { value: undefined });${worker}`)
  mineHistory(node, 30)
  const [first, second] = [await connect(), await connect()]
  for (const indexer of [first, second]) await expectExact(indexer, node)
  expect(await second.status).toMatchObject({ host: 'shared-worker', storage: { kind: 'memory' } })
})
