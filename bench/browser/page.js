import * as tabfold from '/dist/index.js'
import { Digest, now, rpcAt } from '../plain.js'

/** Attaches to a baseline's worker, which takes one job at a time. */
function attach(script) {
  const worker = new SharedWorker(script, { type: 'module' })
  let asked
  worker.onerror = () => asked?.reject(new Error(`${script} did not start`))
  worker.port.onmessage = ({ data }) => {
    if ('error' in data) asked.reject(new Error(data.error))
    else if ('value' in data) asked.resolve(data.value)
    else attached.onBroadcast(data)
  }
  const attached = {
    ask: (task) =>
      new Promise((resolve, reject) => {
        asked = { resolve, reject }
        worker.port.postMessage(task)
      }),
  }
  return attached
}

async function digestOf(indexer, entities) {
  const digest = new Digest()
  for (const [name, { fields }] of Object.entries(entities)) {
    let after
    do {
      const { rows, next } = await indexer.db[name].list({ limit: 5000, after })
      for (const row of rows) digest.add(name, fields, row)
      after = next
    } while (after)
  }
  return digest.value()
}

function sizeOf(value) {
  if (typeof value === 'string') return value.length
  if (typeof value !== 'object' || value === null) return 8
  return value.byteLength ?? value.size ?? Object.values(value).reduce((sum, item) => sum + sizeOf(item), 0)
}

const result = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result)
    request.onerror = () => reject(request.error)
  })

/** The bytes of every key and value in the origin's IndexedDB. */
async function storedBytes() {
  let bytes = 0
  for (const { name } of await indexedDB.databases()) {
    const database = await result(indexedDB.open(name))
    for (const table of database.objectStoreNames) {
      const store = database.transaction(table).objectStore(table)
      for (const key of await result(store.getAllKeys())) bytes += sizeOf(key) + sizeOf(await result(store.get(key)))
    }
    database.close()
  }
  return bytes
}

async function timed(action) {
  const started = performance.now()
  const value = await action()
  return { ms: performance.now() - started, value }
}

/** The mean time of calls made in turn for a quarter of a second, after one to warm up, and the last one's value. */
async function repeated(action) {
  let value = await action()
  const started = performance.now()
  let calls = 0
  for (; performance.now() - started < 250; calls++) value = await action()
  return { ms: (performance.now() - started) / calls, value }
}

/** Reads a row every few milliseconds. The function returned stops that, and gives each read's time. */
function keepReading(indexer, key, entity = 'balance') {
  const times = []
  let stopped = false
  const reading = (async () => {
    while (!stopped) {
      times.push((await timed(() => indexer.db[entity].get(key))).ms)
      await new Promise((resolve) => setTimeout(resolve, 2))
    }
    return times
  })()
  return () => {
    stopped = true
    return reading
  }
}

Object.assign(globalThis, {
  tabfold,
  bench: { attach, digestOf, keepReading, now, repeated, rpcAt, storedBytes, timed },
})
