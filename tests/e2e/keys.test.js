import { alice, bob, expect, expectExact, HttpReply, RpcError, test, transfer } from '../support/index.js'

const keys = { path: 'pathkey71', query: 'querykey72', header: 'headerkey73', password: 'password74' }
const basic = btoa(`user:${keys.password}`)
const tail = `/v3/${keys.path}?key=${keys.query}`
const keyed = (url) => ({
  url: url.replace('://', `://user:${keys.password}@`) + tail,
  headers: { 'X-Api-Key': keys.header },
})

/** Runs in the page: every name, key and value in the origin's IndexedDB, as text. */
async function storedText() {
  const done = (request) =>
    new Promise((onsuccess, onerror) => Object.assign(request, { onsuccess, onerror })).then(() => request.result)
  const isBytes = (value) => value instanceof ArrayBuffer || ArrayBuffer.isView(value)
  const all = []
  for (const { name } of await indexedDB.databases()) {
    const database = await done(indexedDB.open(name))
    for (const store of database.objectStoreNames) {
      for (const read of ['getAllKeys', 'getAll']) {
        all.push(name, await done(database.transaction(store).objectStore(store)[read]()))
      }
    }
    database.close()
  }
  return JSON.stringify(all, (_, value) => (isBytes(value) ? new TextDecoder('latin1').decode(value) : value))
}

test('headers, credentials, path and query go with every request', async ({ node, connect }) => {
  node.mine([transfer(alice, bob, 5n)])
  await expectExact(await connect({ rpc: keyed(node.url) }), node)
  for (const request of node.requests) {
    expect(request).toMatchObject({
      path: tail,
      headers: { 'x-api-key': keys.header, authorization: `Basic ${basic}` },
    })
  }
})

test.for(['http', 'ws'])(
  'no %s key reaches an error, the console or storage',
  async (kind, { node, site, connect }) => {
    node.mine([transfer(alice, bob, 5n)])
    const indexer = await connect({ rpc: kind === 'http' ? keyed(node.url) : node.wsUrl + tail })
    const statuses = await indexer.record('onStatus')
    await expectExact(indexer, node)
    const shown = []
    const echo = ({ path, headers }) => `${path} ${headers['x-api-key']} ${headers.authorization}`

    async function expectFailure(code) {
      await expect.poll(async () => (await indexer.status).error?.code).toBe(code)
      shown.push((await indexer.status).error.message)
    }

    node.down = true
    await expectFailure('RPC_UNREACHABLE')
    node.down = false
    if (kind === 'http') {
      node.intercept = (request) => {
        throw new HttpReply({ status: 200, body: `<html>${echo(request)}</html>` })
      }
      await expectFailure('RPC_INVALID_RESPONSE')
    }
    node.intercept = (request) => {
      throw new RpcError(-32000, `unauthorized: ${echo(request)}`)
    }
    await expectFailure('RPC_UNAUTHORIZED')
    expect(shown.at(-1)).toContain('unauthorized: ')
    const rejection = await indexer.synced().catch((error) => error)
    expect(rejection.code).toBe('RPC_UNAUTHORIZED')

    const stored = await indexer.tab.run(storedText)
    expect(stored).toContain('token.Transfer')
    const listed = await indexer.tab.run(() => tabfold.listIndexers())
    const everything = [shown, rejection.message, rejection.stack, await statuses(), listed, site.console, stored]
    const text = JSON.stringify(everything).toLowerCase()
    for (const key of [...Object.values(keys), basic]) expect(text).not.toContain(key.toLowerCase())
  },
)
