import { createIndexerState, keepStateOnIndexedDB, keepStreamOnIndexedDB } from 'ethereum-indexer-browser'
import { fromJSProcessor } from 'ethereum-indexer-js-processor'
import { balancesDigest, rpcAt } from '../plain.js'
import { serve } from './serve.js'

const balances = {
  version: '1',
  construct: () => ({}),
  onTransfer(state, { args: { from, to, value } }) {
    state[from] = (state[from] ?? 0n) - value
    state[to] = (state[to] ?? 0n) + value
  },
}

async function sync({ rpc, processor }, storage) {
  const { chainId, contracts } = (await import(processor)).default
  const call = rpcAt(rpc)
  const started = performance.now()
  const indexer = createIndexerState(fromJSProcessor(balances)(), {
    keepState: keepStateOnIndexedDB('bench'),
    ...storage,
  })
  await indexer.init({
    provider: { request: ({ method, params = [] }) => call(method, ...params) },
    source: { chainId: String(chainId), contracts: Object.values(contracts) },
  })
  await indexer.indexToLatest()
  return { ms: performance.now() - started, digest: balancesDigest(Object.entries(indexer.state.$state)) }
}

serve({
  state: (task) => sync(task),
  stateAndStream: (task) => sync(task, { keepStream: keepStreamOnIndexedDB('bench') }),
})
