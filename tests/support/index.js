import { test as base, expect } from 'vitest'
import { startAnvil } from './anvil.js'
import { launch } from './browser/index.js'
import { startHardhat } from './hardhat.js'
import { startNode } from './node/index.js'
import { connectIn } from './remote.js'
import { startSite } from './site.js'
import { isSource } from './source.js'
import { allRows, expectedBalances, tokenProcessor } from './token.js'

export { describe, expect, onTestFinished } from 'vitest'
export { engine } from './browser/index.js'
export * from './corpus.js'
export * from './node/index.js'
export { runInWorker } from './remote.js'
export { startSite } from './site.js'
export { js } from './source.js'
export * from './token.js'

/** Waits for an indexer of `tokenProcessor` to reach the head, and checks every row against the test node's chain. */
export async function expectExact(indexer, node) {
  await indexer.synced()
  expect(await allRows(indexer)).toEqual(expectedBalances(node))
}

/** A fixture that is started for a test that names it, and stopped after. */
const service =
  (start) =>
  async ({ task: _ }, use) => {
    const started = await start()
    await use(started)
    await started.stop()
  }

const hasCode = (processor) =>
  typeof processor === 'function' || isSource(processor) || processor?.on || processor?.entities

/** Vitest's `test`, with fixtures. A file shares one browser; each test has its own origin, and so its own storage. */
export const test = base.extend({
  browser: [
    // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern
    async ({}, use) => {
      const browser = await launch()
      await use(browser)
      await browser.close()
    },
    { scope: 'file' },
  ],
  node: service(startNode),
  anvil: service(startAnvil),
  hardhat: service(startHardhat),
  site: service(startSite),

  async open({ browser, site, task }, use) {
    await use((url = site.url) => browser.open(url))
    await browser.closeTabs()
    if (task.result?.state !== 'fail') return
    for (const { place, level, text } of site.console) console.error(`[${place} ${level}] ${text}`)
  },

  async connect({ open, site, node }, use) {
    await use(async ({ tab, processor = tokenProcessor(), ...changes } = {}) => {
      const served = hasCode(processor) ? site.module(processor) : processor
      const options = { name: 'test', processor: served, rpc: node.url, pollInterval: 50, ...changes }
      const given = Object.entries(options).filter(([, value]) => value !== undefined)
      return connectIn(tab ?? (await open()), Object.fromEntries(given))
    })
  },
})
