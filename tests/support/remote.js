import { callSource, settle } from './source.js'

/** Calls `fn` in the one worker of the tab's origin. It needs eval, so not under a strict content security policy. */
export const runInWorker = async (tab, fn, ...args) =>
  settle(await tab.run((source) => probe.runInWorker(source), callSource(fn, args)))

/** Runs in the page: reads the property at `path` of a connected indexer, or calls it with `args`. */
function reach(id, path, args) {
  const owner = path.slice(0, -1).reduce((object, key) => object[key], indexers[id])
  return args ? owner[path.at(-1)](...args) : owner[path.at(-1)]
}

/** Runs in the page: starts a listener or drains an iterator, and keeps all that it gives. */
function startRecording(id, path, args) {
  const items = []
  const owner = path.slice(0, -1).reduce((object, key) => object[key], indexers[id])
  const method = path.at(-1)
  const keep = (item) => void items.push(item)
  const fail = (error) => keep({ error })
  const drain = async (iterator) => {
    for await (const item of { [Symbol.asyncIterator]: () => iterator }) keep(item)
    keep({ done: true })
  }
  let stop
  if (method === 'subscribe') {
    const iterator = owner.subscribe(...args)[Symbol.asyncIterator]()
    drain(iterator).catch(fail)
    stop = () => iterator.return()
  } else {
    stop = owner[method](...args, keep, ...(method === 'watch' ? [fail] : []))
  }
  globalThis.recordings ??= []
  return recordings.push({ items, stop }) - 1
}

/**
 * Connects in a tab, where the indexer becomes `globalThis.indexer`, and gives a stand-in for it:
 * `await indexer.db.balance.get(key)` calls it, and `await indexer.status` reads it.
 */
export async function connectIn(tab, options) {
  const id = await tab.run(async (given) => {
    globalThis.indexer = await tabfold.connect(given)
    globalThis.indexers ??= []
    return indexers.push(indexer) - 1
  }, options)

  async function record(path, ...args) {
    const index = await tab.run(startRecording, id, path.split('.'), args)
    const items = () => tab.run((at) => recordings[at].items, index)
    return Object.assign(items, { stop: () => tab.run(async (at) => void (await recordings[at].stop()), index) })
  }

  const at = (path) =>
    new Proxy(() => {}, {
      apply: (_target, _this, args) => tab.run(reach, id, path, args),
      get: (_target, key) => {
        if (typeof key === 'symbol') return undefined
        return key === 'then' ? (...handlers) => tab.run(reach, id, path).then(...handlers) : at([...path, key])
      },
    })

  return new Proxy(
    // biome-ignore lint/suspicious/noThenProperty: the stand-in itself must not pass for a promise
    { tab, record, then: undefined },
    { get: (own, key) => (typeof key === 'symbol' || Object.hasOwn(own, key) ? own[key] : at([key])) },
  )
}
