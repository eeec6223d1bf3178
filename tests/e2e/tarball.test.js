import { join } from 'node:path'
import {
  alice,
  bob,
  carol,
  expect,
  expectedBalances,
  mineHistory,
  onTestFinished,
  startSite,
  test,
  token,
  transfer,
} from '../support/index.js'
import { createApp, pinned } from '../support/package.js'

const files = {
  'vite.config.js': `
    import tabfold from 'tabfold/vite'
    export default { plugins: [tabfold()] }`,

  'index.html': '<!doctype html><pre id="rows"></pre><script type="module" src="/main.ts"></script>',

  'token.processor.ts': `
    import { defineProcessor } from 'tabfold/processor'
    export default defineProcessor({
      chainId: 31337,
      contracts: {
        token: {
          abi: ['event Transfer(address indexed from, address indexed to, uint256 value)'],
          address: '${token}',
          startBlock: 0,
        },
      },
      entities: { balance: { key: ['owner'], fields: { owner: 'address', amount: 'int256' } } },
      on: {
        'token.Transfer'({ args: { from, to, value } }, { db }) {
          db.balance.set({ owner: from, amount: (db.balance.get(from)?.amount ?? 0n) - value })
          db.balance.set({ owner: to, amount: (db.balance.get(to)?.amount ?? 0n) + value })
        },
      },
    })`,

  'main.ts': `
    import { connect } from 'tabfold'
    import processor from './token.processor'
    const rpc = new URLSearchParams(location.search).get('rpc')!
    const indexer = await connect({ name: 'app', processor, rpc, pollInterval: 50 })
    async function render() {
      const { rows } = await indexer.db.balance.list()
      document.querySelector('#rows')!.textContent = rows.map((row) => row.owner + ' ' + row.amount).join('\\n')
    }
    indexer.onStateMoved(render)
    await render()`,
}

test('the tarball, in a Vite app, keeps five tabs exact and resumes after a restart', { timeout: 300_000 }, async ({
  browser,
  node,
  open,
}) => {
  const app = await createApp(files, [pinned('vite')])
  onTestFinished(app.remove)
  await app.run('npx', 'vite', 'build')
  const site = await startSite({ folder: join(app.folder, 'dist') })
  onTestFinished(site.stop)
  const openApp = () => open(`${site.url}/?rpc=${node.url}`)

  async function expectShown(tabs) {
    const lines = expectedBalances(node).map(({ owner, amount }) => `${owner} ${amount}`)
    for (const tab of tabs) {
      await expect.poll(() => tab.run(() => document.querySelector('#rows').textContent)).toBe(lines.join('\n'))
    }
  }

  mineHistory(node, 500)
  const historyEnd = node.head
  node.mineEmpty(10_000)
  const tabs = await Promise.all(Array.from({ length: 5 }, openApp))
  await expectShown(tabs)
  node.mine([transfer(alice, bob, 5n)])
  await expectShown(tabs)
  await tabs.shift().close()
  node.reorg(1, [[transfer(alice, carol, 6n)]])
  await expectShown(tabs)

  await browser.restart()
  node.requests.length = 0
  node.mine([transfer(bob, carol, 7n)])
  await expectShown([await openApp()])
  expect(node.ranges().filter(([from]) => from <= historyEnd)).toEqual([])
})
