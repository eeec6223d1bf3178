// Another tab's slowest read, through each long piece of work on 2,000,000 rows with three indexes.
import { deepEqual, equal, ok } from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { runInWorker } from '../../tests/support/remote.js'
import { js } from '../../tests/support/source.js'
import { account, alice, tokenProcessor, transfer } from '../../tests/support/token.js'
import { megabytes, ms, percentile } from '../figures.js'

export const size = 2_000
export const rounds = 1

const rows = 2_000_000
const rowsALog = rows / size
/** Once a third of the rows have changed, a checkpoint writes all of them afresh. */
const changedRows = 0.4 * rows
/** An indexer with no tab is closed after 15 seconds. */
const closingMs = 18_000
const changer = account(0)

// The factor is odd, so no two rows have one score.
const rowOf = (id, edition) => ({
  id,
  score: Math.imul(id, 0x9e3779b1) >>> 0,
  owner: `0x${(Math.imul(id % 50_000, 0x9e3779b1) >>> 0).toString(16).padStart(8, '0').repeat(5)}`,
  label: `row ${(id * 7) % 2_000_000}`,
  edition,
})

/** Each log of history adds its share of the rows. A transfer from `changer` writes a share again, from its value on. */
const processor = tokenProcessor({
  entities: {
    item: {
      key: ['id'],
      fields: { id: 'uint32', score: 'uint48', owner: 'address', label: 'string', edition: 'uint8' },
      indexes: [['score'], ['owner', 'score'], ['label']],
    },
    next: { key: ['id'], fields: { id: 'uint8', row: 'uint32' } },
  },
  on: {
    'token.Transfer': js`({ args: { from, value } }, { db }) => {
      const isChange = from === ${changer} && db.next.get(0)?.row === ${rows}
      const first = isChange ? Number(value) : (db.next.get(0)?.row ?? 0)
      for (let id = first; id < first + ${rowsALog}; id++) db.item.set(${rowOf}(id, Number(isChange)))
      if (!isChange) db.next.set({ id: 0, row: first + ${rowsALog} })
    }`,
  },
})

/** Runs in the worker: counts the bytes of rows that are stored, and fails those writes while `refusesRows` is set. */
function watchCheckpoints() {
  const { put } = IDBObjectStore.prototype
  Object.assign(globalThis, { refusesRows: true, rowBytes: 0, lastPut: 0 })
  IDBObjectStore.prototype.put = function (value, key) {
    if (String(key).includes('/state/')) {
      if (refusesRows) throw new DOMException('Held back by the benchmark', 'NotReadableError')
      rowBytes += value.length
      lastPut = performance.now()
    }
    return put.call(this, value, key)
  }
}

/** Runs in the worker: lets checkpoints through, and ends when they have come to rest. */
async function finishCheckpoints(leastBytes) {
  refusesRows = false
  const deadline = performance.now() + 120_000
  while ((rowBytes < leastBytes || performance.now() < lastPut + 2_000) && performance.now() < deadline) {
    await new Promise((resolve) => setTimeout(resolve, 100))
  }
  return rowBytes
}

async function firstIndexedQueries(owner) {
  const { item } = indexer.db
  const top = await bench.timed(() => item.list({ orderBy: { score: 'desc' }, limit: 1 }))
  return {
    ms: top.ms,
    top: top.value.rows[0].score,
    owned: await item.count({ where: { owner } }),
    labelled: (await item.list({ where: { label: 'row 7' } })).rows,
  }
}

/** No index serves it, and no row matches. */
function watchCostly() {
  const or = Array.from({ length: 3_000 }, (_, branch) => ({ edition: 2 + branch }))
  const { promise, resolve } = Promise.withResolvers()
  const stop = indexer.db.item.watch({ where: { or } }, resolve, (error) => resolve(error.code))
  return bench.timed(() => promise.finally(stop))
}

export async function round(lab) {
  const workload = await lab.workload()
  const { options, open, site } = await lab.sync(workload, { processor })
  await sleep(3_000)
  await lab.browser.restart()

  const [reader, tab] = [await open(), await open()]
  const figures = []
  /** `reading` is the name of the reader's indexer, its entity and a key. */
  async function whileReading(what, reading, work) {
    await reader.run(([name, entity, key]) => {
      globalThis.stopReading = bench.keepReading(globalThis[name], key, entity)
    }, reading)
    const result = await work()
    figures.push(ms(`slowest read: ${what}`, percentile(await reader.run(() => stopReading()), 1), { atMost: 50 }))
    return result
  }
  const connect = (page, name, given) =>
    page.run(
      async (as, own) => {
        globalThis[as] = await tabfold.connect(own)
      },
      name,
      given,
    )
  const [ofSmall, ofLarge] = [
    ['small', 'balance', alice],
    ['large', 'item', 654_321],
  ]

  await connect(reader, 'small', { ...options, name: 'small', processor: site.module(workload.processor) })
  await reader.run(() => small.synced())
  const started = performance.now()
  await whileReading('restart', ofSmall, () => connect(tab, 'indexer', options))
  const restartMs = performance.now() - started
  equal(await tab.run(() => indexer.db.item.count()), rows)

  await connect(reader, 'large', options)
  const found = await whileReading('first indexed queries', ofLarge, () => tab.run(firstIndexedQueries, rowOf(1).owner))
  let top = 0
  for (let id = 0; id < rows; id++) top = Math.max(top, Math.imul(id, 0x9e3779b1) >>> 0)
  deepEqual([found.top, found.owned, found.labelled], [top, rows / 50_000, [rowOf(1, 0)]])

  const scanned = await whileReading('full scan', ofLarge, () =>
    tab.run(() => bench.timed(() => indexer.db.item.count({ where: { edition: 0 } }))),
  )
  equal(scanned.value, rows)

  const costly = await whileReading('a watch with 3,000 branches', ofLarge, () => tab.run(watchCostly))
  equal(costly.value, 'LIMIT_EXCEEDED')

  await runInWorker(tab, watchCheckpoints)
  for (let first = 0; first < changedRows; first += rowsALog) {
    await workload.rpc('bench_mine', [transfer(changer, changer, first)])
  }
  // `synced` would wait for the checkpoint.
  while ((await tab.run((id) => indexer.db.item.get(id), changedRows - 1)).edition === 0) await sleep(200)
  const leastBytes = rows * 40
  const written = await whileReading('full checkpoint', ofLarge, () => runInWorker(tab, finishCheckpoints, leastBytes))
  ok(written >= leastBytes, `The checkpoint wrote only ${written} bytes`)
  equal(await tab.run(() => indexer.db.item.count({ where: { edition: 1 } })), changedRows)
  const memory = await runInWorker(tab, () => wasmMemory.buffer.byteLength / 2 ** 20)

  await Promise.all([tab.run(() => indexer.close()), reader.run(() => large.close())])
  await whileReading('closing', ofSmall, () => sleep(closingMs))
  return [
    ...figures,
    ms('restart', restartMs),
    ms('first indexed query', found.ms),
    ms('full scan', scanned.ms),
    ms('refusing the watch', costly.ms),
    megabytes('full checkpoint', written / 2 ** 20),
    megabytes('wasm memory', memory),
  ]
}
