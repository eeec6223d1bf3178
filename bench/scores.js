// A large indexed table, made from few logs, for the scenarios about reads.
import { runInWorker } from '../tests/support/remote.js'
import { js } from '../tests/support/source.js'
import { account, tokenProcessor, transfer } from '../tests/support/token.js'

export const topQuery = { orderBy: { score: 'desc' }, limit: 20 }

// The factor is odd, so no two rows have one score.
export const scoreRow = (id) => ({ id, score: Math.imul(id, 0x9e3779b1) >>> 0, label: `row ${id}` })

export const topOf = (rows) => rows.toSorted((a, b) => b.score - a.score).slice(0, topQuery.limit)

/** Changes that each put another row first. */
export const scoreChanges = (first, count) =>
  Array.from({ length: count }, (_, index) => ({ ...scoreRow(first + index), score: 2 ** 32 + first + index }))

const changer = account(0)

/** Each log of history adds its share of `rows`. A transfer from `changer` raises the row that its value names. */
export function syncScores(lab, workload, rows) {
  const handler = js`({ args: { from, value } }, { db }) => {
    if (from === ${changer}) {
      db.item.update(Number(value), { score: 2 ** 32 + Number(value) })
      globalThis.changedAt = performance.now()
      return
    }
    const first = db.next.get(0)?.row ?? 0
    const end = first + ${rows / workload.size}
    for (let id = first; id < end; id++) db.item.set(${scoreRow}(id))
    db.next.set({ id: 0, row: end })
  }`
  const entities = {
    item: { key: ['id'], fields: { id: 'uint32', score: 'uint48', label: 'string' }, indexes: [['score']] },
    next: { key: ['id'], fields: { id: 'uint8', row: 'uint32' } },
  }
  return lab.sync(workload, { processor: tokenProcessor({ entities, on: { 'token.Transfer': handler } }) })
}

/** Runs in the worker: times from a handler's change to the end of the run of code that posts new rows. */
function noteChangeTimes() {
  const { postMessage } = MessagePort.prototype
  globalThis.changeTimes = []
  MessagePort.prototype.postMessage = function (message, ...rest) {
    postMessage.call(this, message, ...rest)
    const since = globalThis.changedAt
    if (since === undefined || !JSON.stringify(message ?? null).includes('row ')) return
    globalThis.changedAt = undefined
    queueMicrotask(() => changeTimes.push(performance.now() - since))
  }
}

/** Starts a live top 20. The function returned mines a block for each change, and gives the worker's mean time. */
export async function watchTop(tab, workload) {
  await runInWorker(tab, noteChangeTimes)
  await tab.run((query) => {
    const { promise, resolve } = Promise.withResolvers()
    globalThis.top20 = { told: resolve }
    indexer.db.item.watch(query, ({ rows }) => top20.told(rows))
    return promise
  }, topQuery)

  return async (changes) => {
    const logs = changes.map(({ id }) => transfer(changer, changer, id))
    const rows = await tab.run(
      async (url, given) => {
        let latest
        for (const log of given) {
          const { promise, resolve } = Promise.withResolvers()
          top20.told = resolve
          await bench.rpcAt(url)('bench_mine', [log])
          await indexer.synced()
          latest = await promise
        }
        return latest
      },
      workload.url,
      logs,
    )
    const times = await runInWorker(tab, () => changeTimes.splice(0))
    if (times.length !== changes.length) throw new Error(`Timed ${times.length} of ${changes.length} changes`)
    return { ms: times.reduce((sum, time) => sum + time) / times.length, rows }
  }
}
