// The least that a shared worker can do in each of tabfold's places.
import { rpcAt } from '../plain.js'
import { serve } from './serve.js'

const result = (request) =>
  new Promise((resolve) => {
    request.onsuccess = () => resolve(request.result)
  })

let kept

const ports = serve({
  keep({ payload }) {
    kept = payload
  },
  echo: () => kept,

  /** The first call stores the row that later ones get. */
  async get({ row }) {
    const opening = indexedDB.open('empty')
    opening.onupgradeneeded = () => opening.result.createObjectStore('rows').put(row, 'key')
    return result((await result(opening)).transaction('rows').objectStore('rows').get('key'))
  },

  async broadcast({ rpc, block }) {
    const tag = `0x${block.toString(16)}`
    await rpcAt(rpc)('eth_getLogs', { fromBlock: tag, toBlock: tag })
    for (const port of ports) port.postMessage({ block })
  },
})
