import { expect, test, tokenProcessor } from '../support/index.js'
import { compile } from '../support/solidity.js'

const { Token } = compile(new URL('../support/contracts/Token.sol', import.meta.url))

test("two tabs agree with a real contract's own balances, through a reorg", async ({ anvil, connect }) => {
  const holders = anvil.accounts.slice(0, 4)
  const token = await anvil.deploy(Token, [10n ** 30n])
  for (const holder of holders) await token.write('transfer', [holder, 10n ** 20n])
  const processor = tokenProcessor({ contract: { abi: Token, address: token.address, startBlock: token.startBlock } })
  const tabs = [await connect({ processor, rpc: anvil.url }), await connect({ processor, rpc: anvil.url })]

  async function expectAgreement() {
    const onChain = await Promise.all(holders.map((holder) => token.read('balanceOf', [holder])))
    for (const { db } of tabs) {
      const amounts = () => Promise.all(holders.map(async (holder) => (await db.balance.get(holder))?.amount))
      await expect.poll(amounts).toEqual(onChain)
    }
  }

  await expectAgreement()
  await token.write('transfer', [holders[2], 7n], holders[1])
  await anvil.mine(2)
  await expectAgreement()

  const moves = await tabs[1].record('onStateMoved')
  await anvil.reorg(3, [token.transaction('transfer', [holders[3], 9n], holders[1])])
  await expectAgreement()
  expect(await moves()).toContainEqual(expect.objectContaining({ kind: 'retracted' }))
})

/** Each holder's balance as the contract has it, and as the indexer does, without asking it to look at the chain. */
async function expectBalances(indexer, token, holders) {
  const onChain = await Promise.all(holders.map((holder) => token.read('balanceOf', [holder])))
  const amounts = () => Promise.all(holders.map(async (holder) => (await indexer.db.balance.get(holder))?.amount ?? 0n))
  await expect.poll(amounts).toEqual(onChain)
}

test('a real node that goes back to a snapshot is followed with no new block', async ({ anvil, connect }) => {
  const holders = anvil.accounts.slice(0, 3)
  const token = await anvil.deploy(Token, [1000n])
  const processor = tokenProcessor({ contract: { abi: Token, address: token.address, startBlock: token.startBlock } })
  const indexer = await connect({ processor, rpc: anvil.url })
  const snapshot = await anvil.rpc('evm_snapshot')
  await token.write('transfer', [holders[1], 7n])
  await token.write('transfer', [holders[2], 9n])
  await expectBalances(indexer, token, holders)

  await anvil.rpc('evm_revert', snapshot)
  await indexer.synced()
  expect(await indexer.db.balance.get(holders[1])).toBeUndefined()
  expect(await indexer.status).toMatchObject({ phase: 'live', indexed: token.startBlock })
  await expectBalances(indexer, token, holders)
})

test('a start behind the head follows a real node that is replaced by a short chain', async ({ anvil, connect }) => {
  const holders = anvil.accounts.slice(0, 3)
  await anvil.mine(600)
  const old = await anvil.deploy(Token, [1000n])
  await old.write('transfer', [holders[1], 7n])
  const processor = tokenProcessor({ contract: { abi: Token, address: old.address, startBlock: { behindHead: 100 } } })
  const indexer = await connect({ processor, rpc: anvil.url })
  await expectBalances(indexer, old, holders)

  await anvil.rpc('anvil_reset')
  const token = await anvil.deploy(Token, [500n])
  await token.write('transfer', [holders[2], 9n])
  expect([token.address, await anvil.head()]).toEqual([old.address, 2])
  await expectBalances(indexer, token, holders)
})
