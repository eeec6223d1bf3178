import { chromium } from 'playwright-core'

export async function start({ program, profile }) {
  const context = await chromium.launchPersistentContext(profile, {
    executablePath: program,
    args: ['--disable-gpu', '--disable-quic', '--disable-sync'],
  })
  const devtools = await context.browser().newBrowserCDPSession()
  return {
    newPage: () => context.newPage(),
    close: () => context.close(),
    devtools: (page) => context.newCDPSession(page),
    async killWorkers(origin) {
      const { targetInfos } = await devtools.send('Target.getTargets')
      const workers = targetInfos.filter(({ type, url }) => type === 'shared_worker' && url.startsWith(`${origin}/`))
      for (const { targetId } of workers) await devtools.send('Target.closeTarget', { targetId })
      return workers.length
    },
  }
}
