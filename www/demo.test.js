import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { chromium } from 'playwright-core'
import { afterAll, beforeAll, expect, test, vi } from 'vitest'
import { ensureProgram } from '../scripts/setup/browsers.js'

vi.setConfig({ testTimeout: 120_000, hookTimeout: 120_000 })

let server
let url
let browser
let context

beforeAll(async () => {
  server = spawn(process.execPath, [fileURLToPath(new URL('./start.js', import.meta.url))], {
    env: { ...process.env, PORT: '0', NODE_ENV: 'development' },
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  for await (const line of createInterface(server.stdout)) {
    url = line.match(/The demo is at (\S+)/)?.[1]
    if (url) break
  }
  server.stdout.resume()
  browser = await chromium.launch({ executablePath: ensureProgram('chromium') })
  context = await browser.newContext()
})

afterAll(async () => {
  await browser?.close()
  if (server.kill()) await once(server, 'exit')
})

async function visit(hash) {
  const page = await context.newPage()
  await page.goto(url + hash)
  return page
}

const eventually = (read) => expect.poll(read, { timeout: 30_000 })
const press = (page, name) => page.getByRole('button', { name, exact: true }).first().click()
const figure = (page, name) => page.locator(`dt:text-is("${name}") + dd`).innerText()
const slots = (page) => page.getByRole('cell', { name: /^(canonical|successor|predecessor)$/ }).allInnerTexts()

test('two tabs share a transfer, a reorg, an upgrade and its revert', async () => {
  const [first, second] = [await visit('#token'), await visit('#token')]
  await eventually(() => figure(first, 'Attached tabs')).toBe('2')
  await press(first, 'Send a transfer')
  await first.getByText('and indexed').waitFor()
  await press(first, 'Force a reorg')
  await eventually(() => figure(second, 'Last reorg, back to')).toMatch(/\d/)
  await press(first, 'Rank by volume sent')
  await eventually(() => slots(second)).toEqual(['predecessor', 'canonical'])
  await press(second, 'Revert')
  await eventually(() => slots(first)).toEqual(['canonical', 'predecessor'])
})

test('a new pool appears under the symbols of its tokens', async () => {
  const page = await visit('#pools')
  const pairs = () =>
    page
      .locator('section')
      .getByRole('cell', { name: /^[A-Z]+ \/ [A-Z]+$/ })
      .count()
  await eventually(pairs).toBe(4)
  await press(page, 'Create a pool')
  await eventually(pairs).toBe(5)
})

test("an NFT that is given away moves to the next account's gallery", async () => {
  const page = await visit('#gallery')
  const items = () => page.getByRole('listitem').count()
  await eventually(items).toBe(5)
  await press(page, 'Give away')
  await eventually(items).toBe(4)
  await page.getByLabel('Account').selectOption({ index: 1 })
  await eventually(items).toBe(6)
})

test('the form indexes a contract from a pasted ABI, and says what is wrong with a bad address', async () => {
  const page = await visit('#any')
  await press(page, 'Index it')
  await eventually(() => page.getByRole('cell', { name: 'Transfer', exact: true }).count()).toBe(20)
  await page.getByLabel('Address', { exact: true }).fill('0x12')
  await press(page, 'Index it')
  expect(await page.getByRole('alert').innerText()).toMatch(/address/)
})
