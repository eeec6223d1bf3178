import {
  alice,
  allRows,
  bob,
  carol,
  describe,
  expect,
  expectExact,
  expectedBalances,
  HttpReply,
  mineHistory,
  randomTransfers,
  runInWorker,
  seeded,
  test,
  transfer,
} from '../support/index.js'

// Around the node's finality depth and the least undo window, and far past both.
const depths = [1, 2, 7, 63, 64, 65, 127, 128, 129, 300, 600]

const branches = {
  full: (depth, random) => Array.from({ length: depth }, () => randomTransfers(random, 1 + random(3))),
  sparse: (depth, random) =>
    Array.from({ length: depth }, (_, index) => (index === depth >> 1 ? randomTransfers(random, 2) : [])),
  empty: (depth) => Array.from({ length: depth }, () => []),
}

describe.for([{ finalizedDepth: 64 }, { finalizedDepth: null }])('on a node with %o', ({ finalizedDepth }) => {
  test.for([
    ['full', 'full'],
    ['full', 'empty'],
    ['sparse', 'sparse'],
    ['empty', 'full'],
    ['empty', 'empty'],
  ])('reorgs from %s to %s blocks end exact at every depth', async ([from, to], { node, connect }) => {
    node.finalizedDepth = finalizedDepth
    mineHistory(node, 50)
    const indexer = await connect()
    for (const depth of depths) {
      const random = seeded(depth)
      for (const logs of branches[from](depth, random)) node.mine(logs)
      await expectExact(indexer, node)
      const before = await indexer.coherence()
      const moves = await indexer.record('onStateMoved')

      const forkPoint = node.reorg(depth, branches[to](depth, random))
      await indexer.synced()
      expect(await allRows(indexer), `depth ${depth}`).toEqual(expectedBalances(node))
      await moves.stop()
      if (from === 'empty') continue

      const retractions = (await moves()).filter(({ kind }) => kind === 'retracted')
      const firstOrphan = forkPoint + 1 + (from === 'sparse' ? depth >> 1 : 0)
      expect(Math.min(...retractions.map((move) => move.forkPoint)), `depth ${depth}`).toBeLessThan(firstOrphan)
      expect(retractions.map((move) => move.coherence)).not.toContain(before)
      expect(await indexer.coherence()).toBe(retractions.at(-1).coherence)
    }
  })
})

test('a retraction names the highest block that stays, in every tab', async ({ node, connect }) => {
  for (let value = 1n; value <= 10n; value++) node.mine([transfer(alice, bob, value)])
  const tabs = [await connect(), await connect()]
  for (const indexer of tabs) await indexer.synced()
  const heard = await Promise.all(tabs.map((indexer) => indexer.record('onStateMoved')))
  node.reorg(3, [[transfer(alice, carol, 1n)]])
  await expectExact(tabs[0], node)
  const [coherence, generation] = [await tabs[0].coherence(), await tabs[0].status.generation]
  for (const moves of heard) {
    await expect.poll(moves).toMatchObject([
      { kind: 'retracted', forkPoint: 7, generation, coherence },
      { kind: 'applied', block: 8, hash: node.chain.hash(8), generation, coherence },
    ])
  }
})

test.for([5, 2])('five blocks replaced by %i are noticed with no higher head', async (length, { node, connect }) => {
  for (let value = 1n; value <= 10n; value++) node.mine([transfer(alice, bob, value)])
  const indexer = await connect()
  await indexer.synced()
  node.reorg(5, [[transfer(alice, carol, 1n)]], { length })
  await expect.poll(() => allRows(indexer)).toEqual(expectedBalances(node))
})

test.for([3, 600])(
  'a reorg of depth %i while the browser is closed ends exact',
  async (depth, { browser, node, connect }) => {
    mineHistory(node, 400)
    await expectExact(await connect(), node)
    await browser.restart()
    node.reorg(depth, branches.full(depth, seeded(depth)))
    node.mineEmpty(1000)
    await expectExact(await connect(), node)
  },
)

test('a reorg in the middle of a catch-up ends exact', async ({ node, connect }) => {
  node.blockCap = 50
  mineHistory(node, 400)
  let answered = 0
  node.intercept = ({ method }, next) => {
    const result = next()
    if (method === 'eth_getLogs' && ++answered === 20) node.reorg(600, branches.full(600, seeded(3)))
    return result
  }
  const indexer = await connect()
  await expect.poll(() => answered).toBeGreaterThan(20)
  await expectExact(indexer, node)
})

test('the head is still followed after the system clock is set back an hour', async ({ node, connect }) => {
  node.mine([transfer(alice, bob, 5n)])
  const indexer = await connect()
  await indexer.synced()
  // A rate limit leaves the times behind that calls then wait for.
  let limited = 2
  node.intercept = (_, next) => {
    if (limited-- > 0) throw new HttpReply({ status: 429 })
    return next()
  }
  await expect.poll(() => limited).toBeLessThan(0)
  await runInWorker(indexer.tab, () => {
    const { now } = Date
    Date.now = () => now() - 3_600_000
  })
  node.mine([transfer(bob, carol, 2n)])
  await expect.poll(() => allRows(indexer)).toEqual(expectedBalances(node))
})
