import { once } from 'node:events'
import { createPublicClient, http } from 'viem'
import { WebSocket } from 'ws'
import {
  alice,
  bob,
  carol,
  expect,
  HttpReply,
  hasCorpus,
  loadCorpus,
  RpcError,
  readCorpus,
  test,
  token,
  tokenAbi,
  transfer,
} from '../index.js'

const clientOf = (node, options) =>
  createPublicClient({ transport: http(node.url, { retryCount: 0, ...options }), cacheTime: 0 })

test('blocks link by hash through millions of empty ones, and a reorg changes only those past the fork', async ({
  node,
}) => {
  const client = clientOf(node, { batch: true })
  node.mineEmpty(50_000_000)
  node.mine([transfer(alice, bob, 1n)])
  const blocks = () => Promise.all([50_000_000n, 50_000_001n].map((blockNumber) => client.getBlock({ blockNumber })))
  const [kept, orphan] = await blocks()
  expect(orphan).toMatchObject({ parentHash: kept.hash, timestamp: kept.timestamp + 12n })

  expect(node.reorg(1)).toBe(50_000_000)
  const [same, other] = await blocks()
  expect(same).toEqual(kept)
  expect(other).toMatchObject({ parentHash: kept.hash, transactions: [] })
  expect(await client.getBlock({ blockHash: other.hash })).toEqual(other)
  await expect(client.getBlock({ blockHash: orphan.hash })).rejects.toThrow('could not be found')
  expect(await client.getLogs({ fromBlock: 0n })).toEqual([])

  const genesis = node.chain.hash(0)
  node.reset()
  expect((await client.getBlock()).hash).not.toBe(genesis)
})

test('logs are filtered by range, address and topics, and agree with receipts', async ({ node }) => {
  const client = clientOf(node)
  node.mine([transfer(alice, bob, 1n), transfer(bob, carol, 2n), transfer(alice, bob, 3n, carol)])
  node.mine([transfer(carol, alice, 4n)])
  const values = async (filter) =>
    (await client.getLogs({ event: tokenAbi[0], fromBlock: 0n, ...filter })).map((log) => log.args.value)
  expect(await values({ address: token })).toEqual([1n, 2n, 4n])
  expect(await values({ args: { to: [bob, alice] } })).toEqual([1n, 3n, 4n])
  expect(await values({ fromBlock: 2n, toBlock: 99n })).toEqual([4n])
  const [log] = await client.getLogs({ blockHash: node.chain.hash(2) })
  expect((await client.getTransactionReceipt({ hash: log.transactionHash })).logs).toEqual([log])

  node.lag = 1
  expect(await values({ toBlock: 2n })).toEqual([1n, 2n, 3n])
  node.resultCap = 2
  await expect(values({})).rejects.toThrow('more than 2 results')
  node.blockCap = 1
  await expect(values({})).rejects.toThrow('at most 1 blocks')
})

test('a hook can refuse a call or the whole request', async ({ node }) => {
  const client = clientOf(node)
  node.intercept = () => Promise.reject(new RpcError(-32099, 'not today'))
  await expect(client.getChainId()).rejects.toMatchObject({ code: -32099 })
  node.intercept = () => Promise.reject(new HttpReply({ status: 429, body: '{}' }))
  await expect(client.getChainId()).rejects.toMatchObject({ status: 429 })
  expect(node.calls('eth_chainId')).toHaveLength(2)
})

test('a WebSocket is told of new heads', async ({ node }) => {
  const socket = new WebSocket(node.wsUrl)
  const message = async () => JSON.parse((await once(socket, 'message'))[0])
  await once(socket, 'open')
  socket.send(JSON.stringify({ id: 1, method: 'eth_subscribe', params: ['newHeads'] }))
  const { result: subscription } = await message()
  node.mine()
  expect((await message()).params).toMatchObject({ subscription, result: { number: '0x1' } })
})

test.skipIf(!hasCorpus)('real logs are served as they were, with hashes where they had none', async ({ node }) => {
  const sets = ['uniswap-v3-usdc-weth-mainnet', 'uniswap-v3-positions-mainnet']
  const [{ address, startBlock }] = loadCorpus(node, ...sets)
  const logs = await clientOf(node).request({ method: 'eth_getLogs', params: [{ address, fromBlock: '0x0' }] })
  expect(logs).toMatchObject(readCorpus(sets[0], 'logs.jsonl.gz'))
  expect(node.chain.header(startBlock)).toMatchObject({ hash: logs[0].blockHash, timestamp: logs[0].blockTimestamp })
})
