import { expect } from 'vitest'
import { alice, bob, carol, expectedBalances, mineHistory, token, transfer } from './token.js'

/** An app that lists a token's balances, from the node that the page's `?rpc=` names. */
export const appFiles = {
  'vite.config.js': `
    import tabfold from 'tabfold/vite'
    export default { plugins: [tabfold()] }`,

  'index.html': '<!doctype html><pre id="rows"></pre><script type="module" src="/main.js"></script>',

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

  'main.js': `
    import { connect } from 'tabfold'
    import processor from './token.processor.ts'
    const rpc = new URLSearchParams(location.search).get('rpc')
    const indexer = await connect({ name: 'app', processor, rpc, pollInterval: 50 })
    async function render() {
      const { rows } = await indexer.db.balance.list()
      document.querySelector('#rows').textContent = rows.map((row) => row.owner + ' ' + row.amount).join('\\n')
    }
    indexer.onStateMoved(render)
    await render()`,
}

export const textOf = (tab, selector) => tab.run((wanted) => document.querySelector(wanted)?.textContent, selector)

/** Waits for every tab to list exactly the node's balances. */
export async function expectShown(tabs, node) {
  const lines = expectedBalances(node).map(({ owner, amount }) => `${owner} ${amount}`)
  for (const tab of tabs) await expect.poll(() => textOf(tab, '#rows')).toBe(lines.join('\n'))
}

/** Two tabs of the app at `url` show history, a new block and a reorg, and the rows are there with no node. */
export async function expectMainJob(url, { node, open }) {
  mineHistory(node, 50)
  const tabs = [await open(`${url}/?rpc=${node.url}`), await open(`${url}/?rpc=${node.url}`)]
  await expectShown(tabs, node)
  node.mine([transfer(alice, bob, 5n)])
  await expectShown(tabs, node)
  node.reorg(1, [[transfer(alice, carol, 6n)]])
  await expectShown(tabs, node)
  node.down = true
  await tabs[0].reload()
  await expectShown(tabs, node)
}
