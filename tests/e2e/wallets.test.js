import { alice, bob, expect, expectExact, onTestFinished, startNode, test, transfer } from '../support/index.js'
import { startMetaMask } from '../support/metamask.js'
import { answers, asking, Oracle, plantJunk } from '../support/reads.js'

async function metaMask(...networks) {
  const wallet = await startMetaMask(...networks)
  onTestFinished(wallet.stop)
  return wallet
}

for (const kind of ['custom', 'infura']) {
  test(`each block has its own value through MetaMask's ${kind} network`, async ({ anvil, connect }) => {
    const oracle = await anvil.deploy(Oracle)
    for (const price of [1n, 2n, 3n, 4n]) await oracle.write('set', [price])
    const { provider } = await metaMask({ ...anvil, kind })
    const indexer = await connect({ processor: asking(oracle, (call) => call('price').then(String)), rpc: provider })
    expect(await answers(indexer)).toEqual(['1', '2', '3', '4'])
  })

  test(`a revert keeps its reason through MetaMask's ${kind} network`, async ({ anvil, connect }) => {
    const oracle = await anvil.deploy(Oracle)
    await oracle.write('set', [1n])
    const { provider } = await metaMask({ ...anvil, kind })
    const ask = (call) => call('fail', 0).catch(({ code, message }) => `${code} ${message}`)
    const indexer = await connect({ processor: asking(oracle, ask), rpc: provider })
    expect(await answers(indexer)).toEqual([expect.stringMatching(/^READ_REVERTED .*not today/)])
  })

  test(`junk tokens revert through MetaMask's ${kind} network`, async ({ anvil, connect }) => {
    const { ask, expected } = await plantJunk(anvil)
    const oracle = await anvil.deploy(Oracle)
    await oracle.write('set', [1n])
    const { provider } = await metaMask({ ...anvil, kind })
    expect(await answers(await connect({ processor: asking(oracle, ask), rpc: provider }))).toEqual([expected])
  })
}

test('an answer is void if MetaMask left the chain and came back while it was asked', async ({ node, connect }) => {
  const other = await startNode({ chainId: 5 })
  onTestFinished(() => other.stop())
  node.mine([transfer(alice, bob, 5n)])
  for (const chain of [node, other]) chain.mineEmpty(1000)
  const wallet = await metaMask({ url: node.url, chainId: 31337 }, { url: other.url, chainId: 5 })
  let detours = 0
  wallet.detour = ({ method, params }) => {
    const coversTransfer = method === 'eth_getLogs' && Number(params[0].fromBlock) <= 1
    return coversTransfer && detours++ < 3 ? 1 : 0
  }
  const indexer = await connect({ rpc: wallet.provider })
  await expect.poll(() => detours, { timeout: 30_000 }).toBeGreaterThan(3)
  await expectExact(indexer, node)

  await indexer.close()
  await expect.poll(() => indexer.tab.run(() => chainListeners.size)).toBe(0)
})
