import { startAnvil } from '../support/anvil.js'
import {
  alice,
  bob,
  expect,
  expectExact,
  js,
  onTestFinished,
  test,
  tokenProcessor,
  transfer,
} from '../support/index.js'
import { compile } from '../support/solidity.js'

const { Token } = compile(new URL('../support/contracts/Token.sol', import.meta.url))

/** A token with some history on a real node. */
async function deployToken(real) {
  const holders = real.accounts.slice(0, 3)
  const token = await real.deploy(Token, [10n ** 30n])
  const pay = () => token.write('transfer', [holders[1], 7n])
  await token.write('transfer', [holders[2], 10n ** 20n])
  await real.mine(3)
  await pay()
  return {
    pay,
    processor: tokenProcessor({ contract: { abi: Token, address: token.address, startBlock: 0 } }),
    async expectAgreement({ db }) {
      const onChain = await Promise.all(holders.map((holder) => token.read('balanceOf', [holder])))
      const amounts = () => Promise.all(holders.map(async (holder) => (await db.balance.get(holder))?.amount))
      await expect.poll(amounts).toEqual(onChain)
    },
  }
}

async function expectHistoryAndNewBlocks(real, connect, options) {
  const { processor, pay, expectAgreement } = await deployToken(real)
  const indexer = await connect({ processor, ...options })
  await expectAgreement(indexer)
  await pay()
  await expectAgreement(indexer)
  expect(await indexer.status).toMatchObject({ phase: 'live', indexed: await real.head() })
}

/** Runs in the page: an EIP-1193 provider that passes calls on to `wallet.url`, and fires no events. */
function installWallet(url) {
  globalThis.wallet = {
    url,
    asked: [],
    async request({ method, params }) {
      wallet.asked.push(method)
      await wallet.before?.(method)
      const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params })
      const response = await fetch(wallet.url, {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body,
      })
      const { result, error } = await response.json()
      if (error) throw error
      return result
    },
  }
  return wallet
}

const lent = (url) => js`(${installWallet})(${url})`

test('anvil is followed over HTTP', ({ anvil, connect }) =>
  expectHistoryAndNewBlocks(anvil, connect, { rpc: anvil.url }))

test("Hardhat's node is followed over HTTP, and through a revert to a snapshot", async ({ hardhat, connect }) => {
  const { processor, pay, expectAgreement } = await deployToken(hardhat)
  const indexer = await connect({ processor, rpc: hardhat.url })
  await expectAgreement(indexer)
  const snapshot = await hardhat.rpc('evm_snapshot')
  await pay()
  await pay()
  await expectAgreement(indexer)
  await hardhat.rpc('evm_revert', snapshot)
  await hardhat.mine(1)
  await expectAgreement(indexer)
})

test('anvil is followed over a WebSocket', ({ anvil, connect }) =>
  expectHistoryAndNewBlocks(anvil, connect, { rpc: anvil.wsUrl }))

test("anvil's newHeads prompts a look at the head", async ({ anvil, connect }) => {
  // With no block to read again, nothing else would within the hour.
  const processor = tokenProcessor({ contract: { startBlock: 1_000_000 } })
  const indexer = await connect({ processor, rpc: anvil.wsUrl, pollInterval: 3_600_000 })
  for (const head of [0, 1, 2]) {
    await expect.poll(() => indexer.status.head).toBe(head)
    await anvil.mine(1)
  }
})

test('a lost socket is opened again, with its subscription', async ({ node, connect }) => {
  const indexer = await connect({ rpc: node.wsUrl })
  await indexer.synced()
  node.closeSockets()
  node.mine([transfer(alice, bob, 5n)])
  await expectExact(indexer, node)
  await expect.poll(() => node.calls('eth_subscribe').length).toBe(2)
  expect(node.httpRequests).toBe(0)
})

test('a lent provider serves every tab, and another takes over when its tab closes', async ({ anvil, connect }) => {
  const { processor, pay, expectAgreement } = await deployToken(anvil)
  const first = await connect({ processor, rpc: lent(anvil.url) })
  const borrower = await connect({ processor, rpc: undefined })
  await expectAgreement(borrower)
  const second = await connect({ processor, rpc: lent(anvil.url) })
  await pay()
  await expectAgreement(borrower)

  const logCalls = ({ tab }) => tab.run(() => wallet.asked.filter((method) => method === 'eth_getLogs').length)
  const [lender, heir] = (await logCalls(second)) > 0 ? [second, first] : [first, second]
  const asked = new Set(await first.tab.run(() => wallet.asked))
  expect([...asked].sort()).toEqual(['eth_chainId', 'eth_getBlockByNumber', 'eth_getLogs'])
  await lender.tab.close()
  await pay()
  await expectAgreement(borrower)

  await heir.tab.close()
  await expect.poll(() => borrower.status.phase).toBe('waiting')
})

test('a wallet that changes chain under a request stores nothing foreign', async ({ anvil, connect }) => {
  const { processor, pay, expectAgreement } = await deployToken(anvil)
  // The same contract at the same address, with more transfers.
  const other = await startAnvil({ chainId: 5 })
  onTestFinished(other.stop)
  const foreign = await deployToken(other)
  for (let turn = 0; turn < 3; turn++) await foreign.pay()

  const indexer = await connect({ processor, rpc: lent(anvil.url) })
  await expectAgreement(indexer)
  const moves = await indexer.record('onStateMoved')
  await indexer.tab.run((url) => {
    wallet.before = (method) => {
      if (method === 'eth_getLogs') Object.assign(wallet, { url, before: undefined })
    }
  }, other.url)
  await anvil.mine(3)
  await expect.poll(() => indexer.status).toMatchObject({ phase: 'waiting', error: { code: 'NO_ENDPOINT' } })
  expect(await indexer.status.error.message).toContain('chain 5')
  await expectAgreement(indexer)

  await indexer.tab.run((url) => void Object.assign(wallet, { url }), anvil.url)
  await pay()
  await expectAgreement(indexer)
  expect((await moves()).filter(({ kind }) => kind !== 'applied')).toEqual([])
})
