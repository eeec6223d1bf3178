import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { root } from '../../../scripts/shell.js'
import { appFiles, expectMainJob } from '../../support/app.js'
import { onTestFinished, startSite, test } from '../../support/index.js'
import { createApp, pinned } from '../../support/package.js'

test('the last commit, installed from a git URL, works in a Vite app', async ({ node, open }) => {
  const app = await createApp(appFiles, [pinned('vite')], {
    source: `git+${pathToFileURL(root)}`,
    // The clone reuses the dependencies that the checkout has compiled.
    variables: { CARGO_BUILD_BUILD_DIR: join(root, 'target') },
  })
  onTestFinished(app.remove)
  await app.run('npx', 'vite', 'build')
  const site = await startSite({ folder: join(app.folder, 'dist') })
  onTestFinished(site.stop)
  await expectMainJob(site.url, { node, open })
})
