// The values that cross between a processor and the core as objects: params, its definition, queries and calls.

import { alice, allRows, bob, expect, js, test, tokenProcessor, transfer } from '../support/index.js'

const entities = { note: { key: 'text', fields: { text: 'string' } } }
const processorOf = (handler) => tokenProcessor({ entities, on: { 'token.Transfer': handler } })

test('a processor is given its params exactly', async ({ node, site, open }) => {
  node.mine([transfer(alice, bob, 1n)])
  const handler = js`(_, { db }) => db.note.set({
    text: JSON.stringify(params, (_, value) => (typeof value === 'bigint' ? value + 'n' : value)),
  })`
  const processor = site.module(js`(params) => (${processorOf(handler)})`)
  const tab = await open()
  const { rows } = await tab.run(
    async (options) => {
      const params = { $bigint: '1', ['__proto__']: { wide: 2n ** 200n }, list: [1e18, 1e21, -3, 0.1, null, {}] }
      const indexer = await tabfold.connect({ ...options, params })
      await indexer.synced()
      return indexer.db.note.list()
    },
    { name: 'test', processor, rpc: node.url },
  )
  const list = '[1000000000000000000,1e+21,-3,0.1,null,{}]'
  expect(rows).toEqual([{ text: `{"$bigint":"1","__proto__":{"wide":"${2n ** 200n}n"},"list":${list}}` }])
})

test("a mistake in a module's definition is quoted as it is in a plain one", async ({ open, connect }) => {
  const tab = await open()
  for (const [startBlock, quoted] of [
    [1e18, '1000000000000000000'],
    [[2 ** 60, 0.5], '[1152921504606847000,0.5]'],
    [-1n, '-1n'],
  ]) {
    const { chainId, contracts } = tokenProcessor({ contract: { startBlock } })
    const refusal = (processor) => connect({ tab, processor }).catch((error) => error.message)
    const message = await refusal({ chainId, contracts })
    expect(message).toContain(quoted)
    expect(await refusal({ chainId, contracts, entities })).toBe(message)
  }
})

test('a handler that cuts a character in half finds the row that it wrote', async ({ node, connect }) => {
  node.mine([transfer(alice, bob, 1n)])
  const processor = processorOf((_, { db }) => {
    const text = 'a😀'.slice(0, 2)
    db.note.set({ text })
    db.note.set({ text: `found ${db.note.list({ where: { text } }).length}` })
  })
  const indexer = await connect({ processor })
  await indexer.synced()
  expect(await allRows(indexer, 'note')).toEqual([{ text: 'a\ufffd' }, { text: 'found 1' }])
})

test("a handler's failure has the entity and the limit that its message names", async ({ node, open, connect }) => {
  const block = node.mine([transfer(alice, bob, 1n)])
  const tab = await open()
  for (const [name, handler, values] of [
    ['wrong type', (_, { db }) => db.note.set({ text: 1 }), { entity: 'note' }],
    ['large row', (_, { db }) => db.note.set({ text: 'x'.repeat(2 ** 21) }), { entity: 'note', limit: 2 ** 20 }],
    ['long list', (_, { db }) => void db.note.list({ limit: 100_001 }), { limit: 100_000 }],
  ]) {
    const indexer = await connect({ tab, name, processor: processorOf(handler) })
    await expect.poll(() => indexer.status.error).toMatchObject({ code: 'HANDLER_FAILED', block, ...values })
  }
})

test('a module that fails to load has what it threw as the cause', async ({ site, open }) => {
  const processor = site.module(js`(() => { throw new RangeError('no') })()`)
  const connecting = (options) => tabfold.connect(options).catch((error) => error.toJSON())
  const error = await (await open()).run(connecting, { name: 'test', processor })
  expect(error).toMatchObject({ code: 'MODULE_LOAD_FAILED', cause: expect.stringMatching(/^RangeError: no/) })
})
