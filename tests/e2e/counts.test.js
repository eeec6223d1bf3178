// What speed rests on, as counts: they are the same on any machine, where times are not.
import { expect, expectExact, mineHistory, runInWorker, test } from '../support/index.js'

/** Runs in the worker: counts calls out of the wasm and into it, and what is put in IndexedDB. */
function count() {
  globalThis.counts = { out: 0, in: {}, records: 0, bytes: 0 }
  const counted = (functions, note) =>
    Object.fromEntries(
      Object.entries(functions).map(([name, member]) => [
        name,
        typeof member === 'function' ? new Proxy(member, { apply: (...call) => note(name, call) }) : member,
      ]),
    )
  const instantiate = WebAssembly.instantiateStreaming
  WebAssembly.instantiateStreaming = async (source, imports) => {
    const goOut = (_, call) => {
      counts.out++
      return Reflect.apply(...call)
    }
    const comeIn = (name, call) => {
      counts.in[name] = (counts.in[name] ?? 0) + 1
      return Reflect.apply(...call)
    }
    const watched = Object.entries(imports).map(([module, functions]) => [module, counted(functions, goOut)])
    const { instance, module } = await instantiate(source, Object.fromEntries(watched))
    return { module, instance: { exports: counted(instance.exports, comeIn) } }
  }
  const { put } = IDBObjectStore.prototype
  IDBObjectStore.prototype.put = function (value, key) {
    counts.records++
    if (`${key}`.startsWith('stream/')) counts.bytes += value.byteLength
    return put.call(this, value, key)
  }
}

test('a sync crosses to JavaScript, asks the node and writes to storage by the chunk, never by the log', async ({
  node,
  site,
  connect,
}) => {
  mineHistory(node, 20_000, { holders: 500 })
  node.mineEmpty(1_000)
  const logs = node.chain.logs({ fromBlock: 0, toBlock: node.head }).length
  site.workerPrelude += `(${count})();\n`
  const indexer = await connect({ pollInterval: 60_000 })
  await indexer.synced()
  const counts = await runInWorker(indexer.tab, () => counts)
  const requests = node.calls('eth_getLogs').length
  await expectExact(indexer, node)

  expect(logs).toBeGreaterThan(45_000)
  // Rows are found in the cache, by the addresses that their events brought.
  expect(Object.keys(counts.in).filter((name) => name.startsWith('jobaccess_'))).toEqual([])
  expect(counts.out).toBeGreaterThan(0)
  expect(counts.out + Object.values(counts.in).reduce((sum, calls) => sum + calls)).toBeLessThan(logs / 2)
  // Up to ten more are checks on answers.
  expect(requests).toBeLessThanOrEqual(logs / 10_000 + 5 + 10)
  expect(counts.records).toBeLessThan(logs / 200)
  expect(counts.bytes / logs).toBeLessThan(100)
})
