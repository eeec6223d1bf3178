// Each call that the other scenarios leave out, on a synced indexer.
import { deepEqual } from 'node:assert/strict'
import { ms } from '../figures.js'

export const rounds = 1

/** Runs in the page. Each call gives something to check, beside what that must be. */
async function measure({ digest, size, head }) {
  const { balance } = indexer.db
  const { rows: all } = await balance.list({ limit: 100, orderBy: { amount: 'desc' } })
  const [richest] = all
  const key = richest.owner
  const { canonical } = await indexer.generations.slots()
  const [newest] = (await indexer.events.list({ order: 'desc', limit: 1 })).events
  const first = (start) =>
    new Promise((resolve) => {
      const stop = start((value) =>
        resolve(
          Promise.resolve()
            .then(() => stop())
            .then(() => value),
        ),
      )
    })
  const total = async (items, wanted, count) => {
    let seen = 0
    for await (const item of items) {
      seen += count(item)
      if (seen >= wanted) break
    }
    return seen
  }
  const transfersTo = { event: 'token.Transfer', where: { to: key }, order: 'desc', limit: 1 }
  const calls = {
    get: [async () => (await balance.get(key)).amount, richest.amount],
    'get at a block': [async () => (await balance.get(key, { at: head })).amount, richest.amount],
    'list 100, in key order': [async () => (await balance.list({ limit: 100 })).rows.length, 100],
    'top 20, no index': [
      async () => (await balance.list({ orderBy: { amount: 'desc' }, limit: 20 })).rows[19].owner,
      all[19].owner,
    ],
    count: [() => balance.count(), digest.rows],
    'count where': [() => balance.count({ where: { amount: { gt: all[99].amount } } }), 99],
    sum: [() => balance.sum('amount'), 0n],
    max: [() => balance.max('amount'), richest.amount],
    min: [async () => (await balance.min('amount')) < 0n, true],
    'readAll of 100 gets': [
      async () => (await indexer.readAll(all.map(({ owner }) => ({ entity: 'balance', get: owner })))).results,
      all,
    ],
    'events.list, newest 20': [
      async () => (await indexer.events.list({ order: 'desc', limit: 20 })).events[0].blockNumber,
      head,
    ],
    "events.list, a holder's newest": [async () => (await indexer.events.list(transfersTo)).events[0].args.to, key],
    'events.subscribe, all history': [
      () => total(indexer.events.subscribe({ from: 'start' }), size, (item) => item.events.length),
      size,
    ],
    'subscribe, the seed of all rows': [
      () => total(balance.subscribe({ seed: true }), digest.rows, (item) => item.rows.length),
      digest.rows,
    ],
    'watch, first answer': [
      async () => (await first((told) => balance.watch({ where: { owner: key } }, told))).rows,
      [richest],
    ],
    'onHead, first answer': [async () => (await first((told) => indexer.onHead(told))).number, head],
    'events.watch, first answer': [
      async () => (await first((told) => indexer.events.watch({ order: 'desc', limit: 20 }, told))).events.length,
      20,
    ],
    'onStatus, first answer': [async () => (await first((told) => indexer.onStatus(told))).indexed, head],
    'onChainParams, first answer': [async () => typeof (await first((told) => indexer.onChainParams(told))), 'object'],
    'onTransaction, first answer': [
      async () => (await first((told) => indexer.onTransaction(newest.transactionHash, told))).indexed,
      true,
    ],
    inspect: [async () => (await indexer.inspect()).streams[0].logs, size],
    'generations.slots': [async () => (await indexer.generations.slots()).canonical, canonical],
    synced: [() => indexer.synced().then(() => indexer.status.indexed), head],
    coherence: [() => indexer.coherence(), await indexer.coherence()],
    'generations.list': [async () => (await indexer.generations.list())[0].id, canonical],
    'ingest.streams': [async () => (await indexer.ingest.streams()).length, 1],
    listIndexers: [async () => (await tabfold.listIndexers())[0].name, 'bench'],
  }
  const results = []
  for (const [label, [call, expected]] of Object.entries(calls))
    results.push({ label, expected, ...(await bench.repeated(call)) })
  return results
}

export async function round(lab) {
  const workload = await lab.workload()
  const { tab } = await lab.sync(workload)
  const results = await tab.run(measure, { digest: workload.digest, size: workload.size, head: workload.head })
  for (const { label, value, expected } of results) deepEqual({ label, value }, { label, value: expected })
  return results.map((result) => ms(result.label, result.ms))
}
