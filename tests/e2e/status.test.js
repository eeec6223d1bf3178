import {
  alice,
  bob,
  expect,
  expectedBalances,
  HttpReply,
  mineHistory,
  test,
  tokenProcessor,
  transfer,
} from '../support/index.js'

const reshaped = () =>
  tokenProcessor({ entities: { balance: { key: ['owner'], fields: { owner: 'address', amount: 'int128' } } } })

const valuesIn = (items) => items.flatMap(({ events = [] }) => events.map(({ args }) => args.value))

test('a transfer mined after subscribe is delivered, though the node had not answered yet', async ({
  node,
  connect,
}) => {
  let answer
  const answering = new Promise((resolve) => {
    answer = resolve
  })
  node.intercept = (_call, next) => answering.then(next)
  node.mine([transfer(alice, bob, 1n)])
  node.mineEmpty(1000)
  const indexer = await connect()
  const items = await indexer.record('events.subscribe', {})
  node.mine([transfer(alice, bob, 2n)])
  node.mine([transfer(alice, bob, 3n)])
  answer()
  await expect.poll(async () => valuesIn(await items())).toEqual([2n, 3n])
})

test('a subscription made while the node is down loses nothing, through a restart of the worker', async ({
  browser,
  node,
  connect,
}) => {
  mineHistory(node, 5)
  const indexer = await connect()
  await indexer.synced()
  node.down = true
  await expect.poll(() => indexer.status.phase).toBe('stalled')
  const items = await indexer.record('events.subscribe', {})
  node.mine([transfer(alice, bob, 2n)])
  await browser.killWorkers(indexer.tab)
  node.down = false
  await expect.poll(async () => valuesIn(await items())).toEqual([2n])
})

test('a watch is told when the node revokes its key', async ({ node, connect }) => {
  mineHistory(node, 5)
  const indexer = await connect()
  await indexer.synced()
  const pages = await indexer.record('db.balance.watch', {})
  node.intercept = () => {
    throw new HttpReply({ status: 401 })
  }
  await expect.poll(pages).toMatchObject([{ caughtUp: true }, { caughtUp: false }])
  expect(await indexer.status).toMatchObject({ phase: 'halted', error: { code: 'RPC_UNAUTHORIZED' } })
  expect(await indexer.db.balance.list()).toMatchObject({ rows: expectedBalances(node), caughtUp: false })
})

test('a watch that got OUTDATED resumes when the deploy is rolled back', async ({ node, connect }) => {
  mineHistory(node, 5)
  const old = await connect()
  await old.synced()
  const pages = await old.record('db.balance.watch', {})
  const last = async () => (await pages()).at(-1)
  await connect({ processor: reshaped() })
  await expect.poll(last).toMatchObject({ error: { code: 'OUTDATED' } })

  await connect()
  await expect.poll(last).toMatchObject({ rows: expectedBalances(node), caughtUp: true })
  node.mine([transfer(alice, bob, 9n)])
  await expect.poll(last).toMatchObject({ rows: expectedBalances(node) })
  expect(await old.status).toMatchObject({ phase: 'live', outdated: false, error: null })
})

test('a call with a missing or misspelt option is refused, and changes nothing', async ({ node, connect, site }) => {
  mineHistory(node, 5)
  const indexer = await connect()
  await indexer.synced()
  const coherence = await indexer.coherence()
  const refusal = { code: 'INVALID_OPTIONS', message: expect.stringContaining('fromBlock') }
  for (const options of [
    undefined,
    123,
    123n,
    {},
    { from: 3 },
    { fromBlock: undefined },
    { fromBlock: 3, toBlock: 4 },
  ]) {
    await expect(indexer.resync(options)).rejects.toMatchObject(refusal)
  }
  const adding = indexer.generations.add({ processor: site.module(reshaped()), promotion: 'manual' })
  await expect(adding).rejects.toMatchObject({ code: 'INVALID_OPTIONS' })
  expect(await indexer.coherence()).toBe(coherence)

  await indexer.resync({ fromBlock: 3n })
  expect(await indexer.coherence()).not.toBe(coherence)
})
