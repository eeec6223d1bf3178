import { createPublicClient, http } from 'viem'
import { alice, bob, expect, expectExact, mineHistory, test, token, tokenAbi, transfer } from '../support/index.js'

/** Two ways for an app to get a range's logs. */
const sources = {
  eth_getLogs: (client, { filters }, fromBlock, toBlock) => {
    const range = { fromBlock: `0x${fromBlock.toString(16)}`, toBlock: `0x${toBlock.toString(16)}` }
    const answers = filters.map((filter) =>
      client.request({ method: 'eth_getLogs', params: [{ ...filter, ...range }] }),
    )
    return Promise.all(answers).then((lists) => lists.flat())
  },
  viem: (client, _stream, fromBlock, toBlock) =>
    client.getContractEvents({ address: token, abi: tokenAbi, fromBlock, toBlock }),
}

/** The loop that the manual gives. */
async function feed(indexer, node, getLogs) {
  const client = createPublicClient({ transport: http(node.url) })
  const head = await client.getBlockNumber()
  // biome-ignore lint/complexity/useMathMinMax: these are bigints
  const lower = (a, b) => (a < b ? a : b)
  for (const live of await indexer.ingest.streams()) {
    let fromBlock = lower(BigInt(live.expectedFromBlock), head)
    while (fromBlock <= head) {
      const toBlock = lower(fromBlock + 99n, head)
      const { hash: toHash } = await client.getBlock({ blockNumber: toBlock })
      const { parentHash } = await client.getBlock({ blockNumber: fromBlock })
      const logs = await getLogs(client, live, fromBlock, toBlock)
      const batch = { stream: live.stream, fromBlock, toBlock, head, parentHash, toHash, logs }
      fromBlock = BigInt((await indexer.ingest.push(batch)).expectedFromBlock)
    }
  }
}

for (const [name, getLogs] of Object.entries(sources)) {
  test(`logs pushed as ${name} gives them fold exactly, through reorgs`, async ({ node, connect }) => {
    mineHistory(node, 100)
    const indexer = await connect({ rpc: undefined })
    expect(await indexer.status.phase).toBe('waiting')
    await feed(indexer, node, getLogs)
    await expectExact(indexer, node)
    expect(await indexer.status).toMatchObject({ phase: 'live', indexed: node.chain.head })

    for (const depth of [1, 12, 200]) {
      node.reorg(depth, [[transfer(alice, bob, BigInt(depth))]])
      await feed(indexer, node, getLogs)
      await expectExact(indexer, node)
    }
  })
}

test('a wrong start is a value, and a bad batch an error that leaves the stream as it was', async ({
  node,
  connect,
}) => {
  node.mine([transfer(alice, bob, 5n)])
  const indexer = await connect({ rpc: undefined })
  const [{ stream }] = await indexer.ingest.streams()
  const [parentHash, toHash] = [node.chain.hash(0), node.chain.hash(1)]
  const batch = { stream, fromBlock: 0, toBlock: 1, head: 1, parentHash, toHash, logs: [] }

  expect(await indexer.ingest.push({ ...batch, fromBlock: 1 })).toEqual({ accepted: false, expectedFromBlock: 0 })
  for (const bad of [undefined, { ...batch, logs: undefined }, { ...batch, logs: [{}] }, { ...batch, to: 1 }]) {
    await expect(indexer.ingest.push(bad)).rejects.toMatchObject({ code: 'INVALID_BATCH', retryable: false })
  }
  await expect(indexer.ingest.push({ ...batch, stream: 'other' })).rejects.toMatchObject({ code: 'FOREIGN_STREAM' })
  await feed(indexer, node, sources.viem)
  await expectExact(indexer, node)
})
