import { join } from 'node:path'
import { encodeFunctionData, toHex } from 'viem'
import { readPage, samplesOf } from '../../scripts/samples.js'
import { startAnvil } from '../support/anvil.js'
import { textOf } from '../support/app.js'
import { alice, bob, expect, onTestFinished, startSite, test } from '../support/index.js'
import { createFolder } from '../support/package.js'
import { compile } from '../support/solidity.js'

const guide = 'docs/guide.md'
const { Token } = compile(new URL('../support/contracts/Token.sol', import.meta.url))

/** A node that passes for Ethereum, with a token at `address`. */
async function startMainnet(address) {
  const anvil = await startAnvil({ chainId: 1 })
  onTestFinished(anvil.stop)
  const [sender] = anvil.accounts
  const model = await anvil.deploy(Token, [1n])
  await anvil.rpc('anvil_setCode', address, await anvil.rpc('eth_getCode', model.address, 'latest'))
  const { accessList } = await anvil.rpc('eth_createAccessList', model.transaction('balanceOf', [sender]))
  await anvil.rpc('anvil_setStorageAt', address, accessList[0].storageKeys[0], toHex(10n ** 18n, { size: 32 }))
  async function pay(to, dollars) {
    const data = encodeFunctionData({ abi: Token.abi, functionName: 'transfer', args: [to, dollars * 1_000_000n] })
    const hash = await anvil.rpc('eth_sendTransaction', { from: sender, to: address, data })
    await anvil.client.waitForTransactionReceipt({ hash })
  }
  return { ...anvil, sender, pay }
}

test('the guide, followed in an empty folder, gives what it promises', async ({ open }) => {
  const chain = await startMainnet(readPage(guide).match(/0x\w{40}/)[0])
  await chain.pay(alice, 1000n)
  await chain.mine(120)
  await chain.pay(alice, 5n)

  const app = createFolder({ npm_config_prefer_offline: 'true', npm_config_audit: 'false' })
  onTestFinished(app.remove)
  const tarball = await app.pack()
  const samples = samplesOf(guide)
  const commands = samples.flatMap(({ language, code }) => (language === 'sh' ? code.trim().split('\n') : []))
  const [dev, build] = commands.splice(-2).map((line) => line.split(' '))
  for (const line of commands) await app.run(...line.replace(/ tabfold$/, ` ${tarball}`).split(' '))
  for (const { file, code } of samples) if (file) app.write(file, code.replace(/https:[^']+/, chain.url))

  async function expectTop(tabs, ...lines) {
    for (const tab of tabs) await expect.poll(() => textOf(tab, '#top')).toBe(lines.join('\n'))
  }

  const server = await app.serve(...dev)
  onTestFinished(server.stop)
  const tabs = [await open(server.url)]
  await expectTop(tabs, `${alice} 5 USDC`)
  await expect.poll(() => textOf(tabs[0], '#status')).toBe(`live at block ${await chain.head()}`)
  tabs.push(await open(server.url))
  await tabs[0].reload()
  await chain.pay(bob, 7n)
  await expectTop(tabs, `${bob} 7 USDC`, `${alice} 5 USDC`)

  for (const tab of tabs) await tab.run(() => Object.assign(globalThis, { sameLoad: true }).sameLoad)
  const processor = samples.find(({ file }) => file?.endsWith('.processor.ts'))
  app.write(processor.file, processor.code.replace('args.to', 'args.from'))
  await expectTop(tabs, `${chain.sender} 12 USDC`)
  for (const tab of tabs) expect(await tab.run(() => globalThis.sameLoad)).toBe(true)

  await app.run(...build)
  const site = await startSite({ folder: join(app.folder, 'dist') })
  onTestFinished(site.stop)
  await expectTop([await open(site.url)], `${chain.sender} 12 USDC`)
})
