// MetaMask's own middleware in front of a node, in the order that its network controller gives it.

import { PollingBlockTracker } from '@metamask/eth-block-tracker'
import {
  createBlockCacheMiddleware,
  createBlockRefMiddleware,
  createBlockRefRewriteMiddleware,
  createBlockTrackerInspectorMiddleware,
  createFetchMiddleware,
  createInflightCacheMiddleware,
  createRetryOnEmptyMiddleware,
} from '@metamask/eth-json-rpc-middleware'
import { providerFromMiddleware } from '@metamask/eth-json-rpc-provider'
import { createAsyncMiddleware, createScaffoldMiddleware, mergeMiddleware } from '@metamask/json-rpc-engine'
import { listen } from './listen.js'
import { js } from './source.js'

/** One of the wallet's networks. `kind` is `custom` or `infura`. */
function network({ url, chainId, kind }) {
  async function post(request) {
    const headers = { 'content-type': 'application/json' }
    return (await fetch(url, { method: 'POST', headers, body: JSON.stringify(request) })).json()
  }
  // Infura's own last step differs from the custom one in handing errors on unwrapped.
  const toInfura = createAsyncMiddleware(async (request, response) => {
    const { result, error } = await post(request)
    Object.assign(response, error ? { error } : { result })
  })
  const toNode = kind === 'infura' ? toInfura : createFetchMiddleware({ rpcService: { request: post } })
  const provider = providerFromMiddleware(toNode)
  const blockTracker = new PollingBlockTracker({ provider, pollingInterval: 50, keepEventLoopActive: false })
  const caches = [createBlockCacheMiddleware({ blockTracker }), createInflightCacheMiddleware()]
  const steps =
    kind === 'infura'
      ? [
          ...caches,
          createBlockRefMiddleware({ blockTracker, provider }),
          createRetryOnEmptyMiddleware({ blockTracker, provider }),
        ]
      : [createBlockRefRewriteMiddleware({ blockTracker }), ...caches]
  const ownAnswers = createScaffoldMiddleware({ eth_chainId: `0x${chainId.toString(16)}` })
  const inspector = createBlockTrackerInspectorMiddleware({ blockTracker })
  return { blockTracker, provider: providerFromMiddleware(mergeMiddleware([ownAnswers, ...steps, inspector, toNode])) }
}

/** Runs in the page: what the extension injects. Events come with the answer that follows them, as over one port. */
function injectedProvider(url) {
  globalThis.chainListeners = new Set()
  return {
    on: (event, listener) => event === 'chainChanged' && chainListeners.add(listener),
    removeListener: (_event, listener) => chainListeners.delete(listener),
    async request(call) {
      const { chains, result, error } = await (await fetch(url, { method: 'POST', body: JSON.stringify(call) })).json()
      for (const chain of chains) for (const listener of [...chainListeners]) listener(chain)
      if (error) throw error
      return result
    },
  }
}

/**
 * Starts a wallet on the first of `networks`. Pass its `provider` as `rpc`.
 * `detour(call)` may give the index of another network, which the wallet then visits for that one call.
 */
export async function startMetaMask(...networks) {
  const stacks = networks.map(network)
  const wallet = { detour: () => 0 }
  const listener = await listen(async (request, response) => {
    const call = JSON.parse(Buffer.concat(await request.toArray()))
    const index = wallet.detour(call)
    const chains = (index ? [index, 0] : []).map((visited) => `0x${networks[visited].chainId.toString(16)}`)
    const answer = await stacks[index].provider.request(call).then(
      (result) => ({ result }),
      ({ code, message, data }) => ({ error: { code, message, data } }),
    )
    response.setHeader('access-control-allow-origin', '*').end(JSON.stringify({ chains, ...answer }))
  })
  return Object.assign(wallet, {
    provider: js`(${injectedProvider})(${listener.url})`,
    async stop() {
      await listener.close()
      await Promise.all(stacks.map(({ blockTracker }) => blockTracker.destroy()))
    },
  })
}
