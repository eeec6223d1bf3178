import { expect, onTestFinished, test } from 'vitest'
import { startAnvil } from './anvil.js'
import { compile } from './solidity.js'

test('a reorg on anvil replaces mined transactions', { timeout: 120_000 }, async () => {
  const anvil = await startAnvil()
  onTestFinished(anvil.stop)
  const [, second, third] = anvil.accounts
  const token = await anvil.deploy(compile(new URL('./contracts/Token.sol', import.meta.url)).Token, [100n])
  await token.write('transfer', [second, 5n])
  await anvil.mine(2)
  expect(await token.read('balanceOf', [second])).toBe(5n)

  await anvil.reorg(3, [token.transaction('transfer', [third, 7n])])
  expect(await anvil.head()).toBe(token.startBlock + 3)
  expect(await token.read('balanceOf', [second])).toBe(0n)
  expect(await token.read('balanceOf', [third])).toBe(7n)
})
