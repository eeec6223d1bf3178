import puppeteer from 'puppeteer-core'

export async function start({ program, profile }) {
  const browser = await puppeteer.launch({
    browser: 'firefox',
    executablePath: program,
    userDataDir: profile,
    protocolTimeout: 3_600_000,
  })
  return { newPage: () => browser.newPage(), close: () => browser.close() }
}
