import { join } from 'node:path'
import { appFiles, expectShown } from '../support/app.js'
import { alice, bob, carol, expect, mineHistory, onTestFinished, startSite, test, transfer } from '../support/index.js'
import { createApp, pinned } from '../support/package.js'

test('the tarball, in a Vite app, keeps five tabs exact and resumes after a restart', { timeout: 300_000 }, async ({
  browser,
  node,
  open,
}) => {
  const app = await createApp(appFiles, [pinned('vite')])
  onTestFinished(app.remove)
  await app.run('npx', 'vite', 'build')
  const site = await startSite({ folder: join(app.folder, 'dist') })
  onTestFinished(site.stop)
  const openApp = () => open(`${site.url}/?rpc=${node.url}`)

  mineHistory(node, 500)
  const historyEnd = node.head
  node.mineEmpty(10_000)
  const tabs = await Promise.all(Array.from({ length: 5 }, openApp))
  await expectShown(tabs, node)
  node.mine([transfer(alice, bob, 5n)])
  await expectShown(tabs, node)
  await tabs.shift().close()
  node.reorg(1, [[transfer(alice, carol, 6n)]])
  await expectShown(tabs, node)

  await browser.restart()
  node.requests.length = 0
  node.mine([transfer(bob, carol, 7n)])
  await expectShown([await openApp()], node)
  expect(node.ranges().filter(([from]) => from <= historyEnd)).toEqual([])
})
