import { fileURLToPath } from 'node:url'
import { bundleProcessor } from '../../src/js/plugins/bundle.js'
import { alice, allRows, bob, expect, js, test, tokenProcessor, transfer } from '../support/index.js'
import { compile } from '../support/solidity.js'

const { Oracle, Token, PoolFactory, Collection } = compile(
  new URL('../support/contracts/Oracle.sol', import.meta.url),
  new URL('../../www/contracts/Demo.sol', import.meta.url),
)

/** Keeps what `ask(call, event)` gives at each `Set`, where `call(functionName, ...args)` reads the oracle. */
const asking = ({ address }, ask) => ({
  chainId: 31337,
  contracts: { oracle: { abi: Oracle.abi, address, startBlock: 0 } },
  entities: { answer: { key: 'block', fields: { block: 'uint32', value: 'json' } } },
  on: {
    'oracle.Set': js`async ({ address, blockNumber }, { db, read }) => {
      const call = (functionName, ...args) => read({ address, abi: ${Oracle.abi}, functionName, args })
      db.answer.set({ block: blockNumber, value: await ${ask}(call, read) })
    }`,
  },
})

async function answers(indexer) {
  await indexer.synced()
  return (await allRows(indexer, 'answer')).map(({ value }) => value)
}

test('reads see the end of their block, choose overloads and run together', async ({ anvil, connect }) => {
  const oracle = await anvil.deploy(Oracle)
  for (const price of [1n, 2n]) await oracle.write('set', [price])
  const ask = (call) =>
    Promise.all([
      call('price').then(String),
      call('kind', `0x${'AB'.repeat(20)}`),
      call('kind', 256),
      call('kind(uint8)', 1),
      call('echo', { maker: `0x${'AB'.repeat(20)}`, sizes: [1, 2n] }),
    ])
  const order = { maker: `0x${'ab'.repeat(20)}`, sizes: [1, 2] }
  const rest = ['address', 'uint256', 'uint8', [order, -1]]
  const indexer = await connect({ processor: asking(oracle, ask), rpc: anvil.url })
  expect(await answers(indexer)).toEqual(['1', '2'].map((price) => [price, ...rest]))
})

test('a revert can be caught, and halts the fold if it is not', async ({ anvil, connect }) => {
  const oracle = await anvil.deploy(Oracle)
  await oracle.write('set', [1n])
  const ask = (call, read) => {
    const nobody = { address: `0x${'12'.repeat(20)}`, abi: ['function f() returns (bool)'], functionName: 'f' }
    const reads = [...[0, 1, 2, 3, 4].map((how) => call('fail', how)), read(nobody)]
    return Promise.all(reads.map((answer) => answer.catch(({ code, message }) => `${code} ${message}`)))
  }
  const causes = ['not today', 'custom error 0x.*07', 'no reason', 'reverted', 'division by zero', 'no data']
  expect(await answers(await connect({ processor: asking(oracle, ask), rpc: anvil.url }))).toEqual([
    causes.map((cause) => expect.stringMatching(`^READ_REVERTED .*${cause}`)),
  ])
  const careless = await connect({ processor: asking(oracle, (call) => call('fail', 0)), rpc: anvil.url })
  await expect(careless.synced()).rejects.toMatchObject({
    code: 'HANDLER_FAILED',
    message: expect.stringMatching(/oracle\.Set.*fail\(uint8\) reverted: not today/s),
  })
})

test('a handler that does not await its read fails', async ({ node, connect }) => {
  node.mine([transfer(alice, bob, 1n)])
  const handler = ({ address }, { read }) => void read({ address, abi: ['function f()'], functionName: 'f' })
  const indexer = await connect({ processor: tokenProcessor({ on: { 'token.Transfer': handler } }) })
  await expect(indexer.synced()).rejects.toMatchObject({
    code: 'HANDLER_FAILED',
    message: expect.stringMatching(/await/),
  })
})

/** Connects to one of the demo's processors. Each `edition` is other bytes, and so another generation. */
async function example(name, { site, connect }) {
  const { code } = await bundleProcessor(
    fileURLToPath(new URL(`../../www/processors/${name}.processor.ts`, import.meta.url)),
  )
  return (edition, options) => {
    site.files.set(`/${edition}.js`, `${code}\n// ${edition}`)
    return connect({ processor: `${site.url}/${edition}.js`, ...options })
  }
}

async function expectRefoldOffline({ anvil, browser }, indexer, again, entity) {
  const [rows, [{ id }]] = [await allRows(indexer, entity), await indexer.generations.list()]
  await anvil.stop()
  await browser.restart()
  const next = await again()
  await expect.poll(async () => (await next.generations.slots()).predecessor).toBe(id)
  expect(await allRows(next, entity)).toEqual(rows)
}

test('the pools example survives a reorg and folds again offline', async ({ anvil, browser, site, connect }) => {
  const [gold, salt] = [await anvil.deploy(Token, ['GOLD']), await anvil.deploy(Token, ['SALT'])]
  const factory = await anvil.deploy(PoolFactory)
  await factory.write('create', [gold.address, salt.address])
  await factory.write('trade', [3n])
  await factory.write('create', [salt.address, gold.address])
  const pools = await example('pools', { site, connect })
  const options = { rpc: anvil.url, params: { chainId: anvil.chainId, factory: factory.address } }
  const indexer = await pools('first', options)
  const pairs = async () => Object.fromEntries((await allRows(indexer, 'pool')).map(({ pair, swaps }) => [pair, swaps]))
  await expect.poll(pairs).toEqual({ 'GOLD / SALT': 3, 'SALT / GOLD': 0 })

  await anvil.reorg(2, [
    factory.transaction('trade', [5n]),
    factory.transaction('create', [gold.address, factory.address]),
  ])
  await expect.poll(pairs).toEqual({ 'GOLD / SALT': 5, 'GOLD / ?': 0 })
  await expectRefoldOffline({ anvil, browser }, indexer, () => pools('second', options), 'pool')
})

test('the gallery example survives a reorg and folds again offline', async ({ anvil, browser, site, connect }) => {
  const [me, other] = anvil.accounts
  const [cats, dogs] = [await anvil.deploy(Collection), await anvil.deploy(Collection)]
  await anvil.deploy(Token, ['GOLD'])
  for (const owner of [me, other, me]) await cats.write('mint', [owner])
  await dogs.write('mint', [me])
  await cats.write('transferFrom', [me, other, 1n])
  const gallery = await example('gallery', { site, connect })
  const options = { rpc: anvil.url, params: { chainId: anvil.chainId, account: me } }
  const indexer = await gallery('first', options)
  const label = ({ collection, id }) => `${collection === cats.address ? 'cat' : 'dog'} ${id}`
  const items = async () => (await allRows(indexer, 'item')).map(label).sort()
  await expect.poll(items).toEqual(['cat 3', 'dog 1'])

  await anvil.reorg(2, [cats.transaction('transferFrom', [other, me, 2n], other)])
  await expect.poll(items).toEqual(['cat 1', 'cat 2', 'cat 3'])
  await expectRefoldOffline({ anvil, browser }, indexer, () => gallery('second', options), 'item')
})
