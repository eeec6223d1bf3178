import { parseArgs } from 'node:util'
import { build } from './build/index.js'
import { ensurePackages } from './setup/packages.js'
import { main, packageBin, run } from './shell.js'

await main(async () => {
  const text = (fallback) => ({ type: 'string', default: fallback })
  const { values } = parseArgs({
    options: {
      seed: text(`${Date.now() % 1_000_000}`),
      tabs: text('10'),
      kills: text('200'),
      browser: text('chromium'),
      quick: { type: 'boolean' },
    },
  })
  ensurePackages()
  await build(values)
  const env = { TABFOLD_CHAOS: [values.seed, values.tabs, values.kills].join(), TABFOLD_BROWSER: values.browser }
  run(packageBin('vitest'), ['run', '--project', 'e2e', 'e2e/chaos'], { env })
})
