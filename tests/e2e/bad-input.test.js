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
  js,
  mineHistory,
  onTestFinished,
  startNode,
  test,
  tokenProcessor,
  transfer,
} from '../support/index.js'

const failure = (code, cause) => ({ code, message: expect.stringMatching(cause) })
const tabfoldError = (code, cause) => ({ name: 'TabfoldError', ...failure(code, cause) })

describe('a bad endpoint shows in status, and what is stored stays', () => {
  const webPage = () =>
    Promise.reject(new HttpReply({ headers: { 'content-type': 'text/html' }, body: '<h1>Sign in</h1>' }))

  test.for([
    [
      'another chain',
      { chainId: 137 },
      'halted',
      { ...failure('WRONG_CHAIN', /137.*31337|31337.*137/s), retryable: false },
    ],
    ['unreachable', { down: true }, 'stalled', { ...failure('RPC_UNREACHABLE', /127\.0\.0\.1/), retryable: true }],
    ['not JSON', { intercept: webPage }, 'stalled', { ...failure('RPC_INVALID_RESPONSE', /JSON/), retryable: true }],
  ])('%s', async ([, behaviour, phase, error], { node, connect }) => {
    const bad = await startNode(behaviour)
    onTestFinished(bad.stop)
    mineHistory(bad, 100, { seed: 2 })
    mineHistory(node, 20)
    const first = await connect()
    await first.synced()
    await first.close()

    const indexer = await connect({ rpc: bad.url })
    await expect.poll(() => indexer.status).toMatchObject({ phase, error })
    expect(await allRows(indexer)).toEqual(expectedBalances(node))
    await indexer.close()
    node.mine([transfer(alice, bob, 1n)])
    await expectExact(await connect(), node)
  })
})

test('a node that comes back ends the stall by itself', async ({ node, connect }) => {
  mineHistory(node, 20)
  node.down = true
  const indexer = await connect()
  await expect.poll(() => indexer.status.phase).toBe('stalled')
  node.down = false
  await expectExact(indexer, node)
  await expect.poll(() => indexer.status).toMatchObject({ phase: 'live', error: null })
})

describe('connect refuses a bad processor, and what is stored stays', () => {
  const withContract = (contract) => () => tokenProcessor({ contract })
  const withText = (text) => (site) => {
    site.files.set('/broken.js', text)
    return `${site.url}/broken.js`
  }
  const unknownType = [{ type: 'event', name: 'Transfer', inputs: [{ type: 'uint257', name: 'value' }] }]
  const badField = { balance: { key: ['owner'], fields: { owner: 'adress' } } }

  test.for([
    ['an ABI with an unknown type', withContract({ abi: unknownType }), 'INVALID_ABI', /uint257/],
    ['an ABI that is a number', withContract({ abi: 42 }), 'INVALID_ABI', /token/],
    ['a short address', withContract({ address: '0x1234' }), 'INVALID_PROCESSOR', /0x1234/],
    ['no startBlock', withContract({ startBlock: undefined }), 'INVALID_PROCESSOR', /startBlock/],
    [
      'a handler for no event',
      () => tokenProcessor({ on: { 'token.Tranfser'() {} } }),
      'INVALID_PROCESSOR',
      /Tranfser/,
    ],
    ['a handler for no contract', () => tokenProcessor({ on: { 'coin.Transfer'() {} } }), 'INVALID_PROCESSOR', /coin/],
    ['an unknown field type', () => tokenProcessor({ entities: badField }), 'INVALID_PROCESSOR', /adress/],
    ['a module that is not there', withText(null), 'MODULE_LOAD_FAILED', /broken\.js/],
    ['a module that does not parse', withText('export default {'), 'MODULE_LOAD_FAILED', /broken\.js/],
    ['a module that throws', withText('throw new Error("no window here")'), 'MODULE_LOAD_FAILED', /no window here/],
    ['a module with no default export', withText('export const processor = {}'), 'INVALID_PROCESSOR', /default/],
  ])('%s', async ([, processor, code, cause], { node, site, connect }) => {
    mineHistory(node, 20)
    const good = await connect()
    await good.synced()
    const generations = await good.generations.list()
    await expect(connect({ processor: processor(site) })).rejects.toMatchObject({
      ...tabfoldError(code, cause),
      retryable: false,
    })
    expect(await good.generations.list()).toEqual(generations)
    node.mine([transfer(alice, bob, 1n)])
    await expectExact(good, node)
  })
})

describe.for(['in history', 'at the tip'])('a handler that fails %s halts at the last whole block', (when) => {
  test.for([
    ['by throwing', js`() => { throw new Error('thirteen is unlucky') }`, /thirteen is unlucky/],
    ['by rejecting', async () => Promise.reject(new Error('thirteen is unlucky')), /thirteen is unlucky/],
    [
      'on a value out of range',
      (db, owner) => db.balance.set({ owner, amount: 2n ** 255n }),
      /amount.*int256|int256.*amount/s,
    ],
    ['on a value of another type', (db) => db.balance.set({ owner: 'nobody', amount: 0n }), /owner/],
    ['on a missing field', (db, owner) => db.balance.set({ owner }), /amount/],
    ['on updating no row', (db) => db.balance.update(`0x${'f'.repeat(40)}`, { amount: 0n }), /balance/],
  ])('%s', async ([, fail, cause], { node, connect }) => {
    const handler = js`(event, context) => {
      if (event.args.value === 13n) return ${fail}(context.db, event.args.to);
      ${tokenProcessor().on['token.Transfer']}(event, context)
    }`
    const processor = tokenProcessor({ on: { 'token.Transfer': handler } })
    node.mineEmpty(1232)
    node.mine([transfer(alice, bob, 1n)])
    let indexer
    if (when === 'at the tip') {
      indexer = await connect({ processor })
      await indexer.synced()
    }
    const block = node.mine([transfer(alice, carol, 2n), transfer(alice, bob, 13n), transfer(alice, bob, 3n)])
    node.mine([transfer(alice, bob, 4n)])
    if (!indexer) {
      node.mineEmpty(10_000)
      indexer = await connect({ processor })
    }

    const error = await indexer.synced().catch((thrown) => thrown)
    expect(error).toMatchObject({ ...tabfoldError('HANDLER_FAILED', cause), retryable: false })
    const { transactionHash } = node.chain.logs({ fromBlock: block })[1]
    for (const part of ['token.Transfer', '1234', transactionHash]) expect(error.message).toContain(part)
    await expect
      .poll(() => indexer.status)
      .toMatchObject({ phase: 'halted', indexed: block - 1, error: { message: error.message } })
    expect(await allRows(indexer)).toEqual(expectedBalances(node, { toBlock: block - 1 }))
  })
})
