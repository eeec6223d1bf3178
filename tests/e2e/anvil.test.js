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
