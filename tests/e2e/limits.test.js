import {
  alice,
  bob,
  eventLog,
  expect,
  expectExact,
  js,
  runInWorker,
  test,
  token,
  tokenProcessor,
  transfer,
} from '../support/index.js'

test('a row past the limit halts its generation with the cause, and the block changes nothing', async ({
  node,
  connect,
}) => {
  const processor = tokenProcessor({
    entities: { note: { key: ['id'], fields: { id: 'uint32', text: 'string' } } },
    on: { 'token.Transfer': ({ args }, { db }) => db.note.set({ id: 1, text: 'x'.repeat(Number(args.value)) }) },
  })
  node.mine([transfer(alice, bob, 1_000_000n)])
  node.mine([transfer(alice, bob, 1n), transfer(alice, bob, 1n << 21n)])
  const indexer = await connect({ processor })
  await expect(indexer.synced()).rejects.toThrow(/db\.note: .* several rows/)
  await expect.poll(() => indexer.status).toMatchObject({ phase: 'halted', indexed: 1 })
  expect(await indexer.tab.run(async () => (await indexer.db.note.get(1)).text.length)).toBe(1_000_000)
})

test('a state that is stored in parts is read back whole, and its index is built again', async ({
  browser,
  node,
  connect,
}) => {
  const processor = tokenProcessor({
    entities: { note: { key: ['id'], fields: { id: 'uint32', rank: 'uint32', text: 'string' }, indexes: [['rank']] } },
    on: {
      'token.Transfer': (_, { db }) => {
        globalThis.folded = true
        for (let id = 0; id < 6_000; id++) db.note.set({ id, rank: (id * 7) % 6_000, text: 'x'.repeat(1_000) })
      },
    },
  })
  node.mine([transfer(alice, bob, 1n)])
  await (await connect({ processor })).synced()

  await browser.restart()
  const indexer = await connect({ processor })
  expect(await indexer.db.note.count()).toBe(6_000)
  expect((await indexer.db.note.list({ where: { rank: 49 } })).rows).toMatchObject([{ id: 7 }])
  expect(await runInWorker(indexer.tab, () => 'folded' in globalThis)).toBe(false)
})

test('a module past the limit is refused, and harms no one', async ({ node, site, connect }) => {
  const indexer = await connect()
  site.files.set('/large.js', `//${'x'.repeat(8 << 20)}`)
  await expect(connect({ tab: indexer.tab, processor: `${site.url}/large.js` })).rejects.toMatchObject({
    code: 'LIMIT_EXCEEDED',
    message: expect.stringContaining('8 MiB'),
  })
  await expectExact(indexer, node)
})

test.for([
  ['__proto__', 'constructor'],
  ['constructor', '__proto__'],
])(
  '%s is a plain name for an entity, a field, a contract, a parameter and in params',
  async ([name, other], { node, connect }) => {
    const event = `event Set(uint32 indexed ${name}, uint32 ${other})`
    const processor = js`(params) => {
    const [name, other] = ${[name, other]}
    return {
      chainId: 31337,
      contracts: { [name]: { abi: [${event}], address: ${token}, startBlock: 0, events: { Set: { [name]: params[name] } } } },
      entities: { [name]: { key: [name], fields: { [name]: 'uint32', [other]: 'uint32?', data: 'json' }, indexes: [[other]] } },
      on: {
        [name + '.Set']({ args, contract }, { db }) {
          db[contract].set({ [name]: args[name], data: params })
          const absent = db[name].get(args[name])
          if (Object.hasOwn(absent, other) && absent[other] !== undefined) throw new Error('inherited')
          if (args[other] > 0) db[name].update(args[name], { [other]: args[other] })
        },
      },
    }
  }`
    // Made of hex, since the encoder of logs does not take such names.
    const set = (...values) => eventLog(token, 'event Set(uint32 indexed, uint32)', values)
    node.mine([set(1, 10), set(2, 0), set(3, 30)])
    const params = { [name]: [1, 2], [other]: { [name]: 5 } }
    const indexer = await connect({ processor, params })
    await indexer.synced()

    const members = (value) => Object.entries(value).sort(([a], [b]) => a.localeCompare(b))
    const ask = (query) => indexer.tab.run((name, query) => indexer.db[name].list(query), name, query)
    const { rows } = await ask({ where: { [other]: { gt: 0 } }, orderBy: { [other]: 'desc' } })
    expect(rows.map(({ data: _, ...row }) => members(row))).toEqual([members({ [name]: 1, [other]: 10 })])
    expect(JSON.stringify(members(rows[0].data))).toBe(JSON.stringify(members(params)))
    expect((await ask({ where: { [other]: null } })).rows.map((row) => row[name])).toEqual([2])

    const { events } = await indexer.events.list({ event: `${name}.Set`, where: { [name]: 1, [other]: 10 } })
    expect(events.map(({ contract, args }) => [contract, members(args)])).toEqual([
      [name, members({ [name]: 1, [other]: 10 })],
    ])
    const another = await connect({ tab: indexer.tab, processor, params: { ...params, [name]: [3] } })
    expect(await another.id).not.toBe(await indexer.id)
  },
)
