// Handlers that take long or write much, all within the limits.

import { alice, bob, expect, js, test, tokenProcessor, transfer } from '../support/index.js'

const transfers = (count) => Array.from({ length: count }, () => transfer(alice, bob, 1n))

/** Counts its events in one row, and takes `ms` over each. */
const slowProcessor = (ms) =>
  tokenProcessor({
    entities: { total: { key: 'id', fields: { id: 'uint8', events: 'uint32' } } },
    on: {
      'token.Transfer': js`(_, { db }) => {
        for (const end = performance.now() + ${ms}; performance.now() < end; );
        db.total.set({ id: 0, events: (db.total.get(0)?.events ?? 0) + 1 })
      }`,
    },
  })

/** Reads the count until the indexer has synced, and gives each value that was seen. */
const countsWhileSyncing = ({ tab }, block) =>
  tab.run(async (block) => {
    const seen = []
    let isSynced = false
    const syncing = indexer.synced(block).finally(() => {
      isSynced = true
    })
    for (let isLast = false; !isLast; await new Promise((resolve) => setTimeout(resolve, 20))) {
      isLast = isSynced
      seen.push((await indexer.db.total.get(0))?.events ?? 0)
    }
    return syncing.then(() => seen)
  }, block)

test.for([
  { blocks: 200, logs: 1, ms: 100 },
  { blocks: 1, logs: 3000, ms: 4 },
])(
  '$blocks blocks of $logs logs at $ms ms each are no hang, and tabs see whole blocks',
  { timeout: 120_000 },
  async ({ blocks, logs, ms }, { node, connect }) => {
    const indexer = await connect({ processor: slowProcessor(ms) })
    await indexer.synced()
    const coherence = await indexer.coherence()
    for (let block = 0; block < blocks; block++) node.mine(transfers(logs))
    const seen = await countsWhileSyncing(indexer, node.head)
    expect(seen.filter((events) => events % logs !== 0)).toEqual([])
    expect(seen.at(-1)).toBe(blocks * logs)
    // A worker that had been replaced would have another.
    expect(await indexer.coherence()).toBe(coherence)
  },
)

/** Each event writes a row of 100 KB, made from the row of the event before. */
const bulkyProcessor = tokenProcessor({
  entities: { file: { key: 'id', fields: { id: 'uint32', text: 'string' } } },
  on: {
    'token.Transfer'({ args }, { db }) {
      const id = Number(args.value)
      db.file.set({ id, text: id === 0 ? 'x'.repeat(100_000) : db.file.get(id % 500 === 0 ? 0 : id - 1).text })
    },
  },
})

test.for([
  { place: 'history', blocks: 60, emptyAfter: 1000 },
  { place: 'the undo window', blocks: 60, emptyAfter: 0 },
  { place: 'one block', blocks: 1, emptyAfter: 0 },
])('6,000 rows of 100 KB sync in $place', { timeout: 240_000 }, async ({ blocks, emptyAfter }, { node, connect }) => {
  const logs = 6000 / blocks
  for (let block = 0; block < blocks; block++) {
    node.mine(Array.from({ length: logs }, (_, log) => transfer(alice, bob, block * logs + log)))
  }
  node.mineEmpty(emptyAfter)
  const indexer = await connect({ processor: bulkyProcessor })
  await indexer.synced()
  expect(await indexer.db.file.count()).toBe(6000)
  expect(await indexer.db.file.get(5999)).toEqual({ id: 5999, text: 'x'.repeat(100_000) })
  await indexer.destroy()
})

test('a handler that writes without end is refused, whatever it catches', { timeout: 240_000 }, async ({
  node,
  connect,
}) => {
  node.mine(transfers(1))
  const handler = (_, { db }) => {
    const text = 'x'.repeat(500_000)
    try {
      for (let id = 0; ; id++) db.file.set({ id, text })
    } catch {}
  }
  const indexer = await connect({ processor: { ...bulkyProcessor, on: { 'token.Transfer': handler } } })
  await expect(indexer.synced()).rejects.toMatchObject({
    code: 'HANDLER_FAILED',
    message: expect.stringContaining('more than the 1024 MiB'),
  })
  expect(await indexer.db.file.count()).toBe(0)
})
