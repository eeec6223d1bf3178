// What storage relies on in an IndexedDB transaction, and where the three engines differ: that a commit is whole or
// nothing, that the fence shuts out a replaced writer, and that a full quota is recognised.

import { alice, bob, expect, expectExact, mineHistory, runInWorker, test, transfer } from '../support/index.js'

/**
 * Runs in the worker, and makes its commits fail in one way until `globalThis.failure` is unset.
 *
 * A failing commit also puts a probe before and after its failure. The probes are in the fence's object store, from
 * which the core never deletes them, so any part of that commit that takes effect leaves one behind.
 */
function failCommits(kind) {
  const { put } = IDBObjectStore.prototype
  const realError = Object.getOwnPropertyDescriptor(IDBTransaction.prototype, 'error').get
  const quotaError = new DOMException('The disk is full.', 'QuotaExceededError')
  const failing = new WeakSet()
  Object.assign(globalThis, { failure: kind, aborts: 0, uncaught: [] })
  // Firefox also reports here each failed request that has no handler of its own.
  self.addEventListener('error', ({ message }) => /closure/.test(message) && globalThis.uncaught.push(message))

  IDBObjectStore.prototype.put = function (...args) {
    const request = put.apply(this, args)
    const { transaction } = this
    if (!globalThis.failure || this.name !== 'records' || failing.has(transaction)) return request
    failing.add(transaction)
    transaction.addEventListener('abort', () => globalThis.aborts++)
    const fence = transaction.objectStore('fence')
    put.call(fence, true, 'probe before')
    if (kind === 'a request throws') throw new DOMException('No.', 'UnknownError')
    if (kind === 'a request throws for the quota') throw quotaError
    // Only Chromium lets a test set the quota. So the engine aborts for a key that exists, and the reason is replaced.
    fence.add(true, 'probe before')
    Object.defineProperty(transaction, 'error', { get: () => realError.call(transaction) && quotaError })
    put.call(fence, true, 'probe after')
    return request
  }
}

/** Runs in a tab. Gives the writer's number, the probes that are stored, and the records of the stream. */
async function readDatabase() {
  const result = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)))
  const [{ name }] = await indexedDB.databases()
  const database = await result(indexedDB.open(name))
  const transaction = database.transaction(['records', 'fence'])
  const [fence, records] = [transaction.objectStore('fence'), transaction.objectStore('records')]
  const startingWith = (prefix) => IDBKeyRange.bound(prefix, `${prefix}~`)
  const requests = [
    fence.get('writer'),
    fence.getAllKeys(startingWith('probe')),
    records.getAll(startingWith('stream/')),
  ]
  const [writer, probes, stream] = await Promise.all(requests.map(result))
  database.close()
  return { writer, probes, stream: stream.map((bytes) => bytes.join()) }
}

test.for([
  ['a request throws', 'STORAGE_FAILED'],
  ['a request throws for the quota', 'STORAGE_FULL'],
  ['the engine aborts for the quota', 'STORAGE_FULL'],
])('when %s, nothing of the commit is stored, and it is made again', async ([kind, code], { node, connect }) => {
  mineHistory(node, 20)
  const indexer = await connect()
  await expectExact(indexer, node)
  await runInWorker(indexer.tab, failCommits, kind)
  const before = await indexer.tab.run(readDatabase)
  expect(before.stream).not.toEqual([])

  node.mine([transfer(alice, bob, 1n)])
  await expect.poll(() => indexer.status).toMatchObject({ phase: 'stalled', error: { code } })
  await expect.poll(() => runInWorker(indexer.tab, () => globalThis.aborts)).toBeGreaterThan(0)
  expect(await indexer.tab.run(readDatabase)).toEqual({ ...before, probes: [] })
  expect((await indexer.db.balance.list()).rows).not.toEqual([])

  await runInWorker(indexer.tab, () => delete globalThis.failure)
  await expectExact(indexer, node)
  const after = await indexer.tab.run(readDatabase)
  expect(after).toMatchObject({ writer: before.writer, probes: [] })
  expect(after.stream).not.toEqual(before.stream)
  expect(await runInWorker(indexer.tab, () => globalThis.uncaught)).toEqual([])
})

/** Runs in the worker. Just before its next commit, another writer claims the database, without taking the lock. */
function replaceWriter(writer) {
  const { transaction } = IDBDatabase.prototype
  const { put } = IDBObjectStore.prototype
  IDBDatabase.prototype.transaction = function (stores, mode, options) {
    if (mode !== 'readwrite') return transaction.call(this, stores, mode, options)
    IDBDatabase.prototype.transaction = transaction
    const claim = transaction.call(this, 'fence', mode).objectStore('fence')
    claim.add(true, writer)
    claim.put(writer + 1, 'writer')

    const commit = transaction.call(this, stores, mode, options)
    commit.addEventListener('abort', () => (globalThis.abortedFor = commit.error.name))
    IDBObjectStore.prototype.put = function (...args) {
      if (this.transaction === commit) put.call(commit.objectStore('fence'), true, 'probe')
      return put.apply(this, args)
    }
    return commit
  }
}

test('the fence lets no part of a commit by a replaced writer through', async ({ node, connect }) => {
  const indexer = await connect()
  await indexer.synced()
  const { writer } = await indexer.tab.run(readDatabase)
  await runInWorker(indexer.tab, replaceWriter, writer)

  node.mine([transfer(alice, bob, 1n)])
  await expect.poll(() => runInWorker(indexer.tab, () => globalThis.abortedFor)).toBe('ConstraintError')
  // The worker then takes the database back, as the writer after the one that replaced it.
  await expect.poll(() => indexer.tab.run(readDatabase)).toMatchObject({ writer: writer + 2, probes: [] })
  await expectExact(indexer, node)
})
