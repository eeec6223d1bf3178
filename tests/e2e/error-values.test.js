// The values and the cause of an error, as a page gets them from a real worker.

import { alice, bob, expect, js, RpcError, test, tokenProcessor, transfer } from '../support/index.js'

const handling = (handler) => tokenProcessor({ on: { 'token.Transfer': handler } })

/** Runs in the page: what `call` rejects with, as the page's own code can see it. */
async function rejectionOf(call) {
  const error = await call().then(
    () => undefined,
    (thrown) => thrown,
  )
  const { block, transaction, entity, endpoint, limit, cause } = error
  return {
    isTabfoldError: error instanceof tabfold.TabfoldError,
    fields: { code: error.code, block, transaction, entity, endpoint, limit, cause },
    json: JSON.parse(JSON.stringify(error)),
  }
}

test("a handler's failure has its block, its transaction and what it threw", async ({ node, connect }) => {
  node.mineEmpty(10)
  const block = node.mine([transfer(alice, bob, 1n), transfer(alice, bob, 13n)])
  const { transactionHash } = node.chain.logs({ fromBlock: block })[1]
  const processor = handling(({ args }) => {
    if (args.value === 13n) throw new RangeError('thirteen is unlucky')
  })
  const { tab } = await connect({ processor })

  const { isTabfoldError, fields, json } = await tab.run(rejectionOf, () => indexer.synced())
  const cause = expect.stringMatching(/^RangeError: thirteen is unlucky/)
  expect(isTabfoldError).toBe(true)
  expect(fields).toEqual({ code: 'HANDLER_FAILED', block, transaction: transactionHash, cause })
  expect(json).toEqual({ ...fields, message: expect.any(String), retryable: false })
  await expect.poll(() => tab.run(() => indexer.status.error)).toEqual(json)
})

test("a handler's wrong write has the entity, and a row that is too large the limit", async ({ node, connect }) => {
  node.mine([transfer(alice, bob, 1n)])
  const entities = { note: { key: 'id', fields: { id: 'uint8', text: 'string' } } }
  const on = { 'token.Transfer': (_, { db }) => db.note.set({ id: 1, text: 'a'.repeat(2 ** 21) }) }
  const indexer = await connect({ processor: tokenProcessor({ entities, on }) })
  await expect(indexer.synced()).rejects.toMatchObject({ code: 'HANDLER_FAILED', entity: 'note', limit: 2 ** 20 })
})

test('an error that a handler catches has its values too', async ({ node, connect }) => {
  node.mine([transfer(alice, bob, 1n)])
  const handler = js`({ args }, { db }) => {
    const caught = (call) => { try { call() } catch (error) { return error } }
    const { entity } = caught(() => db.balance.update(args.to, { amount: 0n }))
    const { limit } = caught(() => db.balance.list({ limit: 100_001 }))
    throw new Error('saw ' + entity + ' and ' + limit)
  }`
  const indexer = await connect({ processor: handling(handler) })
  await expect(indexer.synced()).rejects.toThrow('saw balance and 100000')
})

test('a refused read has its entity, its limit or its block', async ({ node, connect }) => {
  node.mine([transfer(alice, bob, 1n)])
  const indexer = await connect()
  await indexer.synced()
  await expect(indexer.db.balanse.list()).rejects.toMatchObject({ code: 'INVALID_QUERY', entity: 'balanse' })
  await expect(indexer.db.balance.list({ limit: 100_001 })).rejects.toMatchObject({ limit: 100_000 })
  await expect(indexer.db.balance.get(bob, { at: 99 })).rejects.toMatchObject({ code: 'BLOCK_UNAVAILABLE', block: 99 })

  const watch = await indexer.record('db.balanse.watch', {})
  await expect.poll(watch).toMatchObject([{ error: { entity: 'balanse' } }])
})

test('an endpoint that refuses is named with what it said, and no field holds its key', async ({ node, connect }) => {
  const key = 'pathkey71'
  node.intercept = ({ path }) => {
    throw new RpcError(-32000, `unauthorized: ${path} has expired`)
  }
  const { tab } = await connect({ rpc: `${node.url}/v3/${key}` })

  const rejection = await tab.run(rejectionOf, () => indexer.synced())
  const cause = expect.stringMatching(/unauthorized: .* has expired/)
  expect(rejection.fields).toEqual({ code: 'RPC_UNAUTHORIZED', endpoint: new URL(node.url).origin, cause })
  expect(JSON.stringify([rejection, await tab.run(() => indexer.inspect())])).not.toContain(key)
})

test('an error that is made in the tab has the original exception, or its limit', async ({ connect }) => {
  const { tab } = await connect()
  const missing = await tab.run(rejectionOf, () => tabfold.connect({ name: 'other', processor: '/missing.js' }))
  expect(missing.fields.cause).toBeInstanceOf(Error)
  expect(missing.json).toMatchObject({ code: 'MODULE_LOAD_FAILED', cause: 'Error: HTTP 404' })

  const cycle = await tab.run(rejectionOf, () => {
    const where = {}
    where.or = [where]
    return indexer.db.balance.list({ where })
  })
  expect(cycle.fields).toEqual({ code: 'INVALID_QUERY', limit: 100 })
})
