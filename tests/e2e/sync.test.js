import { setTimeout as sleep } from 'node:timers/promises'
import {
  alice,
  allRows,
  bob,
  expect,
  expectExact,
  expectedBalances,
  mineHistory,
  runInWorker,
  test,
  tokenProcessor,
  transfer,
} from '../support/index.js'

const countingProcessor = tokenProcessor({
  on: {
    'token.Transfer'({ args: { from, to, value } }, { db }) {
      globalThis.folded = (globalThis.folded ?? 0) + 1
      db.balance.set({ owner: from, amount: (db.balance.get(from)?.amount ?? 0n) - value })
      db.balance.set({ owner: to, amount: (db.balance.get(to)?.amount ?? 0n) + value })
    },
  },
})

test('history is indexed, and then each new block', async ({ node, connect }) => {
  mineHistory(node, 300)
  const indexer = await connect()
  await expectExact(indexer, node)
  await expect
    .poll(() => indexer.status)
    .toMatchObject({ phase: 'live', indexed: node.head, head: node.head, progress: 1 })

  node.mine([transfer(alice, bob, 2n ** 200n)])
  await expect.poll(() => allRows(indexer)).toEqual(expectedBalances(node))
})

test('connect does not wait for the network, and reads say that history is missing', async ({ node, connect }) => {
  mineHistory(node, 10)
  let answer
  const held = new Promise((resolve) => {
    answer = resolve
  })
  node.intercept = (_, next) => held.then(() => next())
  const indexer = await connect()
  expect(await indexer.db.balance.list()).toMatchObject({ rows: [], caughtUp: false })
  answer()
  expect(await indexer.db.balance.list({ wait: 'synced' })).toMatchObject({
    rows: expectedBalances(node),
    block: node.head,
    caughtUp: true,
  })
})

test('only the blocks from startBlock on are asked for and folded', async ({ node, connect }) => {
  mineHistory(node, 50)
  const startBlock = node.mine([transfer(alice, bob, 1n)])
  mineHistory(node, 50, { seed: 2 })
  const indexer = await connect({ processor: tokenProcessor({ contract: { startBlock: BigInt(startBlock) } }) })
  await indexer.synced()
  expect(await allRows(indexer)).toEqual(expectedBalances(node, { fromBlock: startBlock }))
  expect(Math.min(...node.ranges().map(([from]) => from))).toBe(startBlock)
})

test('ranges grow over empty blocks', async ({ node, connect }) => {
  node.mine([transfer(alice, bob, 1n)])
  node.mineEmpty(20_000_000)
  node.mine([transfer(alice, bob, 2n)])
  await expectExact(await connect({ pollInterval: 60_000 }), node)
  expect(node.ranges().length).toBeLessThan(40)
})

test.for([{ resultCap: 25 }, { blockCap: 40 }])(
  'ranges shrink to fit a node with %o',
  async (caps, { node, connect }) => {
    Object.assign(node, caps)
    mineHistory(node, 400)
    await expectExact(await connect(), node)
  },
)

test('several requests are in flight, and answers that come out of order fold in order', async ({ node, connect }) => {
  node.blockCap = 50
  mineHistory(node, 600)
  let [asked, open, most] = [0, 0, 0]
  node.intercept = async ({ method }, next) => {
    if (method !== 'eth_getLogs') return next()
    const result = next()
    most = Math.max(most, ++open)
    await sleep(asked++ % 3 === 0 ? 150 : 20)
    open--
    return result
  }
  const processor = tokenProcessor({
    entities: {
      seen: { key: ['position'], fields: { position: 'uint32', transactionHash: 'bytes32' } },
      count: { key: ['id'], fields: { id: 'bool', value: 'uint32' } },
    },
    on: {
      'token.Transfer'({ transactionHash }, { db }) {
        const position = db.count.get(true)?.value ?? 0
        db.seen.set({ position, transactionHash })
        db.count.set({ id: true, value: position + 1 })
      },
    },
  })
  const indexer = await connect({ processor })
  await indexer.synced()
  expect(await allRows(indexer, 'seen')).toEqual(
    node.chain.logs().map(({ transactionHash }, position) => ({ position, transactionHash })),
  )
  expect(most).toBeGreaterThan(1)
})

test('after a browser restart, history is neither fetched nor folded again', async ({ browser, node, connect }) => {
  mineHistory(node, 300)
  const historyEnd = node.head
  node.mineEmpty(10_000)
  const before = await connect({ processor: countingProcessor })
  await expectExact(before, node)
  expect(await runInWorker(before.tab, () => globalThis.folded)).toBe(node.chain.logs().length)

  await browser.restart()
  node.requests.length = 0
  node.mine([transfer(alice, bob, 1n)])
  const after = await connect({ processor: countingProcessor })
  await expectExact(after, node)
  expect(await runInWorker(after.tab, () => globalThis.folded)).toBe(1)
  expect(node.ranges().filter(([from]) => from <= historyEnd)).toEqual([])
})

test('with no endpoint, stored state is served and nothing is fetched', async ({ browser, node, connect }) => {
  mineHistory(node, 100)
  await expectExact(await connect(), node)
  await browser.restart()
  node.requests.length = 0
  const indexer = await connect({ rpc: undefined })
  expect(await allRows(indexer)).toEqual(expectedBalances(node))
  expect(await indexer.status).toMatchObject({ phase: 'waiting', indexed: node.head })
  expect(node.requests).toEqual([])
})

test('changed processor bytes fold the stored stream afresh', async ({ browser, node, connect }) => {
  node.mine([transfer(alice, bob, 5n)])
  node.mineEmpty(10_000)
  const before = await connect()
  await before.synced()
  const generation = await before.status.generation

  await browser.restart()
  node.requests.length = 0
  const on = { 'token.Transfer': ({ args }, { db }) => db.balance.set({ owner: args.to, amount: args.value * 2n }) }
  const after = await connect({ processor: tokenProcessor({ on }) })
  await after.synced()
  expect(await allRows(after)).toEqual([{ owner: bob, amount: 10n }])
  await expect.poll(() => after.status.generation).not.toBe(generation)
  expect(node.ranges().filter(([from]) => from <= 1)).toEqual([])
})
