import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import {
  alice,
  bob,
  describe,
  expect,
  expectExact,
  js,
  mineHistory,
  test,
  tokenProcessor,
  transfer,
} from '../support/index.js'

const workers = ({ tab }) => tab.run(() => probe.workers())
const tabCount = async (indexer) => (await indexer.inspect()).tabs
const fire = ({ tab }, type) => tab.run((type) => void document.dispatchEvent(new Event(type)), type)

const walletFor = ({ url }) => js`{
  async request(call) {
    const response = await fetch(${url}, { method: 'POST', body: JSON.stringify({ jsonrpc: '2.0', id: 1, ...call }) })
    const { result, error } = await response.json()
    if (error) throw error
    return result
  }
}`

/** Serves a copy of the package as another release, and gives the URL of a page that uses it. */
function release(site, folder, { protocol = '' } = {}) {
  const dist = site.folders['/dist/']
  site.folders[folder] = dist
  for (const name of readdirSync(dist).filter((name) => name.endsWith('.js'))) {
    const code = readFileSync(join(dist, name), 'utf8')
    const changed = code.replace(/build-[0-9a-f]{12}/, 'build-next').replace('tabfold-worker:', `$&${protocol}`)
    site.files.set(folder + name, changed)
  }
  site.files.set('/next.js', site.files.get('/page.js').replace('/dist/', folder))
  site.files.set('/next.html', site.files.get('/index.html').replace('/page.js', '/next.js'))
  return `${site.url}/next.html`
}

test.for([
  ['freeze', 'resume'],
  ['pagehide', 'pageshow'],
])('on %s a tab gives up its session and wallet, and on %s it is current', async ([sleep, wake], { node, connect }) => {
  const sleeper = await connect({ rpc: walletFor(node) })
  const other = await connect({ rpc: undefined })
  await sleeper.synced()
  const watched = await sleeper.record('db.balance.watch', {})
  const moves = await sleeper.record('onStateMoved')
  await fire(sleeper, sleep)
  await expect.poll(() => tabCount(other)).toBe(1)
  await expect.poll(() => other.status.phase).toBe('waiting')
  const { held } = await other.tab.run(() => navigator.locks.query())
  expect(held.filter(({ name }) => name.startsWith('tabfold-page:'))).toHaveLength(1)

  node.mine([transfer(alice, bob, 1n)])
  await fire(sleeper, wake)
  await expect.poll(async () => (await watched()).at(-1).rows).toHaveLength(2)
  expect((await moves())[0].kind).toBe('repointed')
  await expectExact(other, node)
})

test('a tab that goes with no goodbye is released', async ({ open, connect }) => {
  const tab = await open()
  await tab.run(() => addEventListener('pagehide', (event) => event.stopImmediatePropagation(), true))
  await connect({ tab })
  const other = await connect()
  expect(await tabCount(other)).toBe(2)
  await tab.close()
  await expect.poll(() => tabCount(other)).toBe(1)
})

describe('two releases', () => {
  test.for([
    ['another URL', '/v2/'],
    ['the same URL', '/dist/'],
  ])('an old tab follows a newer worker at %s, and outlives it', async ([, folder], { node, site, open, connect }) => {
    mineHistory(node, 30)
    const old = await connect()
    await old.synced()
    const fresh = await connect({ tab: await open(release(site, folder)) })
    const coherence = await fresh.coherence()
    await expect.poll(() => tabCount(fresh)).toBe(2)
    node.mine([transfer(alice, bob, 1n)])
    for (const indexer of [old, fresh]) {
      await expectExact(indexer, node)
      expect(await indexer.coherence()).toBe(coherence)
    }
    await old.tab.run(() => probe.closeWorkers())
    for (const indexer of [old, fresh]) await expectExact(indexer, node)
    await expect.poll(() => tabCount(fresh)).toBe(2)

    await fresh.tab.close()
    node.mine([transfer(alice, bob, 2n)])
    await expectExact(old, node)
  })

  test('a tab of another protocol is outdated, and never takes the database back', async ({
    node,
    site,
    open,
    connect,
  }) => {
    mineHistory(node, 30)
    const old = await connect()
    await old.synced()
    const fresh = await connect({ tab: await open(release(site, '/v2/', { protocol: '9' })) })
    const coherence = await fresh.coherence()
    await expect.poll(() => old.status).toMatchObject({ outdated: true, error: { code: 'OUTDATED' } })
    await expect(old.db.balance.count()).rejects.toMatchObject({ code: 'OUTDATED' })
    await expect(connect({ tab: old.tab })).rejects.toMatchObject({ code: 'OUTDATED' })
    await expectExact(fresh, node)
    expect(await fresh.coherence()).toBe(coherence)
  })
})

describe('with no SharedWorker', () => {
  const without = (site, code) => site.files.set('/probe.js', `${site.files.get('/probe.js')};${code}`)

  test('one tab runs the worker for all, and hands over when it closes or freezes', async ({ node, site, connect }) => {
    without(site, 'delete globalThis.SharedWorker')
    mineHistory(node, 30)
    const [first, ...rest] = [await connect(), await connect(), await connect()]
    for (const indexer of [first, ...rest]) await expectExact(indexer, node)
    expect(await rest[0].status).toMatchObject({ host: 'dedicated-worker', storage: { kind: 'indexeddb' } })
    expect(await workers(first)).toHaveLength(1)

    await first.tab.close()
    node.mine([transfer(alice, bob, 1n)])
    for (const indexer of rest) await expectExact(indexer, node)
    // One of the two leads now.
    for (const [sleeper, other] of [rest, rest.toReversed()]) {
      await fire(sleeper, 'freeze')
      node.mine([transfer(alice, bob, 2n)])
      await expectExact(other, node)
      await fire(sleeper, 'resume')
      await expectExact(sleeper, node)
    }
    await expect.poll(() => workers(rest[0])).toHaveLength(1)
  })

  test('with no Web Locks either, a tab works on its own, in memory', async ({ node, site, connect }) => {
    without(site, 'delete Navigator.prototype.locks')
    const worker = readFileSync(join(site.folders['/dist/'], 'worker.js'))
    site.files.set('/dist/worker.js', `delete WorkerNavigator.prototype.locks;${worker}`)
    mineHistory(node, 30)
    const indexer = await connect()
    await expectExact(indexer, node)
    expect(await indexer.status).toMatchObject({ host: 'dedicated-worker', storage: { kind: 'memory' } })
  })
})

test.for(['shared', 'dedicated'])('a %s worker runs under a strict policy', async (kind, { node, site, connect }) => {
  site.headers['content-security-policy'] = "script-src 'self' 'wasm-unsafe-eval'"
  if (kind === 'dedicated') site.files.set('/probe.js', `${site.files.get('/probe.js')};delete globalThis.SharedWorker`)
  mineHistory(node, 30)
  site.module(tokenProcessor(), '/token.js')
  await expectExact(await connect({ processor: './token.js' }), node)
})

test('a policy that forbids WebAssembly is named', async ({ site, connect }) => {
  site.headers['content-security-policy'] = "script-src 'self'"
  await expect(connect()).rejects.toMatchObject({ message: expect.stringContaining('wasm-unsafe-eval') })
})
