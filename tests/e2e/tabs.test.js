import { setTimeout as sleep } from 'node:timers/promises'
import { getAddress } from 'viem'
import {
  alice,
  allRows,
  bob,
  carol,
  expect,
  expectExact,
  expectedBalances,
  js,
  mineHistory,
  onTestFinished,
  startNode,
  test,
  tokenProcessor,
  transfer,
} from '../support/index.js'

const receivedBy = js`({ me }) => {
  const processor = ${tokenProcessor()}
  processor.contracts.token.events = { Transfer: { to: me } }
  return processor
}`

const stored = ({ tab }) => tab.run(() => tabfold.listIndexers())
const names = async (indexer) => (await stored(indexer)).map(({ name }) => name).sort()

/** Whether the node goes unasked for ten polls' worth of time. */
async function isQuiet(node) {
  const before = node.httpRequests
  await sleep(500)
  return node.httpRequests === before
}

test('every tab is told of a block once, with the token unchanged', async ({ node, connect }) => {
  mineHistory(node, 20)
  const tabs = [await connect(), await connect(), await connect()]
  for (const indexer of tabs) await indexer.synced()
  const { generation } = await tabs[0].status
  const coherence = await tabs[0].coherence()
  const heard = await Promise.all(tabs.map((indexer) => indexer.record('onStateMoved')))

  const blocks = [node.mine([transfer(alice, bob, 1n), transfer(bob, carol, 1n)])]
  node.mineEmpty(2)
  blocks.push(node.mine([transfer(alice, bob, 2n)]))
  for (const [index, indexer] of tabs.entries()) {
    await expectExact(indexer, node)
    await expect.poll(heard[index]).toEqual(
      blocks.map((block) => ({
        kind: 'applied',
        fromBlock: expect.any(Number),
        block,
        hash: node.chain.hash(block),
        entities: ['balance'],
        generation,
        coherence,
      })),
    )
  }
})

test('onStatus answers at once, follows the sync, and stops when detached', async ({ node, connect }) => {
  mineHistory(node, 20)
  const indexer = await connect()
  const calledAtOnce = await indexer.tab.run(() => {
    let calls = 0
    indexer.onStatus(() => calls++)()
    return calls
  })
  expect(calledAtOnce).toBe(1)
  const statuses = await indexer.record('onStatus')
  const live = { phase: 'live', indexed: node.mine(), host: 'shared-worker', outdated: false, undecodable: 0 }
  await expect.poll(async () => (await statuses()).at(-1)).toMatchObject(live)

  await statuses.stop()
  const count = (await statuses()).length
  node.mine()
  await expect.poll(() => indexer.status.indexed).toBe(node.head)
  expect(await statuses()).toHaveLength(count)
})

test('synced waits for the block that it is given', async ({ node, connect }) => {
  node.mineEmpty(5)
  const indexer = await connect()
  await indexer.tab.run(() => {
    globalThis.reached = indexer.synced(7).then(() => indexer.db.balance.count())
  })
  node.mine()
  await indexer.synced()
  node.mine([transfer(alice, bob, 1n)])
  expect(await indexer.tab.run(() => reached)).toBe(2)
})

test('a listener that throws harms no one else', async ({ node, connect }) => {
  const indexer = await connect()
  await indexer.synced()
  await indexer.tab.run(() => {
    indexer.onStateMoved(() => {
      throw new Error('a faulty listener')
    })
  })
  const moves = await indexer.record('onStateMoved')
  const blocks = [1n, 2n].map((value) => node.mine([transfer(alice, bob, value)]))
  await expect.poll(async () => (await moves()).map(({ block }) => block)).toEqual(blocks)
})

test('twenty tabs cost the node the same calls as one', async ({ node, connect }) => {
  const pollInterval = 200
  mineHistory(node, 100)
  const historyEnd = node.head
  node.mineEmpty(10_000)
  const historyCalls = () => node.ranges().filter(([from]) => from <= historyEnd).length
  const tabs = [await connect({ pollInterval })]
  await tabs[0].synced()
  const alone = historyCalls()
  while (tabs.length < 20) tabs.push(await connect({ pollInterval }))
  for (const indexer of tabs) expect(await allRows(indexer)).toEqual(expectedBalances(node))
  expect(historyCalls()).toBe(alone)

  const polls = () => node.calls('eth_getBlockByNumber').filter(({ params }) => params[0] === 'latest').length
  const [before, started] = [polls(), Date.now()]
  await expect.poll(polls).toBeGreaterThan(before + 5)
  // A slow machine can only make fewer polls; a poller for each tab would make twenty times as many.
  expect(polls() - before).toBeLessThanOrEqual((2 * (Date.now() - started)) / pollInterval + 2)
})

test('close detaches one tab, and an indexer with no tab stops polling', async ({ node, connect }) => {
  const [first, second, third] = [await connect(), await connect(), await connect()]
  // It keeps the worker alive, so that silence means that the indexer stopped.
  await connect({ name: 'other', rpc: undefined })
  await first.close()
  await expect(first.db.balance.count()).rejects.toMatchObject({ name: 'TabfoldError', code: 'CLOSED' })
  await second.tab.close()
  node.mine([transfer(alice, bob, 1n)])
  await expect.poll(() => third.db.balance.count()).toBe(2)

  await third.tab.close()
  await expect.poll(() => isQuiet(node)).toBe(true)
  node.mine([transfer(alice, carol, 1n)])
  await expectExact(await connect({ tab: first.tab }), node)
})

test('a tab that reloads attaches again', async ({ node, connect }) => {
  mineHistory(node, 50)
  const { tab, synced } = await connect()
  await synced()
  await tab.reload()
  node.mine([transfer(alice, bob, 1n)])
  await expectExact(await connect({ tab }), node)
})

test('name, chain and params each make another indexer, in one worker', async ({ node, connect }) => {
  const otherChain = await startNode({ chainId: 10 })
  onTestFinished(otherChain.stop)
  node.mine([transfer(alice, bob, 1n), transfer(alice, carol, 2n)])
  otherChain.mine([transfer(alice, bob, 40n)])
  const indexers = [
    await connect(),
    await connect({ name: 'late', processor: tokenProcessor({ contract: { startBlock: 2 } }) }),
    await connect({ processor: tokenProcessor({ chainId: 10 }), rpc: otherChain.url }),
    await connect({ processor: receivedBy, params: { me: bob, page: 1 } }),
    await connect({ processor: receivedBy, params: { me: carol, page: 1 } }),
    await connect({ processor: receivedBy, params: { page: 1, me: getAddress(bob) } }),
  ]
  node.mine([transfer(alice, alice, 1n)])
  const sent = []
  for (const indexer of indexers) sent.push((await indexer.db.balance.get(alice, { wait: 'synced' })).amount)
  expect(sent).toEqual([-3n, 0n, -40n, -1n, -2n, -1n])
  expect(await stored(indexers[0])).toHaveLength(5)
  expect(await stored(indexers[0])).toContainEqual(
    expect.objectContaining({ name: 'test', chainId: 31337, params: { me: carol, page: 1 } }),
  )
  expect(await indexers[0].tab.run(() => probe.workers())).toHaveLength(1)
})

test('destroy deletes one database, and tells the other tabs', async ({ node, connect }) => {
  mineHistory(node, 20)
  const [first, second, kept] = [await connect(), await connect(), await connect({ name: 'kept' })]
  await first.synced()
  await first.destroy()
  await expect(second.db.balance.count()).rejects.toMatchObject({ code: 'DESTROYED' })
  expect(await names(kept)).toEqual(['kept'])
  await expectExact(kept, node)
  expect(await (await connect({ rpc: undefined })).db.balance.count()).toBe(0)
})

test('an indexer that is not open can be listed and deleted', async ({ browser, node, connect }) => {
  mineHistory(node, 20)
  for (const name of ['__proto__', 'kept']) await (await connect({ name })).synced()
  await browser.restart()
  const kept = await connect({ name: 'kept', rpc: undefined })
  expect(await names(kept)).toEqual(['__proto__', 'kept'])
  const { id } = (await stored(kept)).find(({ name }) => name === '__proto__')
  await kept.tab.run((doomed) => tabfold.deleteIndexer(doomed), id)
  expect(await names(kept)).toEqual(['kept'])
  expect(await allRows(kept)).toEqual(expectedBalances(node))
  expect(await (await connect({ name: '__proto__', rpc: undefined })).db.balance.count()).toBe(0)
})
