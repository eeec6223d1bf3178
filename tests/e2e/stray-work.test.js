// Mistakes in handlers that would otherwise leave wrong rows in silence.

import { alice, allRows, bob, expect, js, RpcError, test, tokenProcessor, transfer } from '../support/index.js'

const abi = ['function echo(uint8) returns (uint8)', 'function echo(uint16) returns (uint8)']

/**
 * Writes the row of each event's block, but leaves block 2 to `work({ read, call, echo, write, db })`. `echo(n)` is a
 * read that gives `n`, and reverts for 0.
 */
function processorOf(work, isAsync = true) {
  const handler = js`({ address, blockNumber }, { db, read }) => {
    const call = { address, abi: ${abi}, functionName: 'echo(uint8)', args: [1] }
    const echo = (n) => read({ ...call, args: [n] })
    const write = (id) => db.row.set({ id })
    return blockNumber === 2 ? ${work}({ read, call, echo, write, db }) : write(blockNumber)
  }`
  return tokenProcessor({
    entities: { row: { key: 'id', fields: { id: 'uint8' } } },
    on: { 'token.Transfer': isAsync ? js`async (...given) => ${handler}(...given)` : handler },
  })
}

function prepare(node) {
  for (let block = 1; block <= 3; block++) node.mine([transfer(alice, bob, 1n)])
  node.call = ({ data }) => {
    if (data.endsWith('00')) throw new RpcError(3, 'execution reverted', '0x')
    return `0x${data.slice(10)}`
  }
}

const ids = async (indexer) => (await allRows(indexer, 'row')).map(({ id }) => id)

async function expectHaltAtBlock2(indexer, cause) {
  const message = expect.stringMatching(new RegExp(`token.Transfer failed at block 2,.*${cause}`))
  await expect
    .poll(() => indexer.status)
    .toMatchObject({ phase: 'halted', indexed: 1, error: { code: 'HANDLER_FAILED', message } })
  expect(await ids(indexer)).toEqual([1])
}

test('a mistake in a read halts the generation, past any catch', async ({ node, connect, open }) => {
  prepare(node)
  const tab = await open()
  for (const [change, cause] of [
    [js`{ functionName: 'ecko' }`, 'ecko'],
    [js`{ address: undefined }`, '`address` must be'],
    [js`{ blockTag: 'latest' }`, 'no option `blockTag`'],
    [js`{ args: [256] }`, '256'],
    [js`{ functionName: 'echo' }`, 'fit each of'],
    [js`{ args: new Set() }`, 'is a Set'],
    [js`{ abi: undefined }`, 'read: '],
  ]) {
    const work = js`({ read, call, write }) => read({ ...call, ...${change} }).catch(() => 9).then(write)`
    await expectHaltAtBlock2(await connect({ tab, name: cause, processor: processorOf(work) }), cause)
  }
})

test('work that a handler does not await halts the generation before its block', async ({ node, connect, open }) => {
  prepare(node)
  const tab = await open()
  const later = js`async (write) => { for (let step = 0; step < 20; step++) await null; write(2) }`
  const cases = [
    [({ echo, write }) => [2, 4].forEach(async (n) => void write(await echo(n))), 'await'],
    [({ echo, write }) => void echo(2).then(write), 'await'],
    [js`({ write }) => void (${later})(write)`, 'await'],
    [({ write }) => void setTimeout(write, 200, 2), 'await'],
    [({ db }) => [2].forEach(async (id) => void db.row.update(id, {})), 'no row with the key 2'],
  ]
  for (const [index, [work, cause]] of cases.entries()) {
    for (const isAsync of [true, false]) {
      await expectHaltAtBlock2(
        await connect({ tab, name: `${index} ${isAsync}`, processor: processorOf(work, isAsync) }),
        cause,
      )
    }
  }
})

test('reads that are combined give the same rows from the node as from storage', async ({ node, connect }) => {
  prepare(node)
  const work = async ({ echo, write }) => {
    write(await Promise.race([echo(10), echo(11)]))
    write(await Promise.race([echo(12), 13]))
    await Promise.all([0, 14, 15].map(async (n) => write(await echo(n)))).catch(() => write(16))
  }
  const expected = [1, 3, 10, 13, 14, 15, 16]
  const first = await connect({ processor: processorOf(work) })
  await first.synced()
  expect(await ids(first)).toEqual(expected)

  const second = await connect({ processor: processorOf(js`(tools) => (${work})(tools)`) })
  await second.synced()
  expect((await second.generations.slots()).predecessor).toBeTruthy()
  expect(await ids(second)).toEqual(expected)
})
