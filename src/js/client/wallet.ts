import type { Provider } from '../types/index.js'

/** All that a lent provider is ever asked: nothing here signs, prompts or reveals an account. */
const READ_METHOD =
  /^eth_(chainId|blockNumber|call|get(Logs|Block(ByNumber|ByHash|Receipts)|Transaction(By(Hash|BlockNumberAndIndex)|Receipt|Count)))$/

interface Thrown {
  code?: unknown
  status?: unknown
  message?: unknown
  details?: unknown
  data?: Thrown
  cause?: Thrown
  originalError?: Thrown
}

/** The node's own error, from under the wrappers of viem and of wallets. */
function rpcError(thrown: unknown) {
  const error: { code: number; message: string; data?: string | Thrown } = {
    code: -32603,
    message: 'The wallet failed',
  }
  if (typeof thrown === 'string') error.message = thrown
  let layer = thrown as Thrown | undefined
  for (let depth = 0; layer && typeof layer === 'object' && depth < 8; depth++) {
    const code = layer.code ?? layer.status
    // viem's `message` quotes the endpoint's URL, key and all. Its `details` do not.
    const message = layer.details ?? layer.message
    if (Number.isInteger(code)) error.code = code as number
    if (message && typeof message === 'string') error.message = message
    if (layer.data) error.data = layer.data
    layer = layer.cause ?? layer.originalError ?? layer.data
  }
  return error
}

/** The requests under way on each provider. They share one listener, since wallets warn of more than a few. */
const watches = new WeakMap<Provider, { requests: number; changes: number; listener(): void }>()

/**
 * The core checks the chain before and after each request. That misses a wallet that leaves and comes back in between,
 * whose answer may be the other chain's, be it a result or an error.
 */
async function requestOnOneChain(provider: Provider, method: string, params: unknown) {
  const watch = watches.get(provider) ?? { requests: 0, changes: 0, listener: () => void watch.changes++ }
  if (!watches.has(provider)) provider.on?.('chainChanged', watch.listener)
  watches.set(provider, watch)
  watch.requests++
  const { changes } = watch
  const answer = (async () => provider.request({ method, params }))()
  await answer.catch(() => {})
  // A provider that cannot remove a listener keeps this one, and gets no other.
  if (--watch.requests === 0 && provider.removeListener) {
    watches.delete(provider)
    provider.removeListener('chainChanged', watch.listener)
  }
  if (watch.changes !== changes) throw { code: 4901, message: 'It changed chain during a request' }
  return answer
}

/** Answers the text of a JSON-RPC request with the text of a response. */
export async function askWallet(provider: Provider | undefined, request: string): Promise<string> {
  const { id, method, params } = JSON.parse(request)
  const respond = (outcome: object) => JSON.stringify({ jsonrpc: '2.0', id, ...outcome })
  if (!provider || !READ_METHOD.test(method)) {
    return respond({ error: { code: 4200, message: `A lent wallet does not support the method ${method}` } })
  }
  try {
    return respond({ result: (await requestOnOneChain(provider, method, params)) ?? null })
  } catch (thrown) {
    const { data, ...error } = rpcError(thrown)
    try {
      return respond({ error: { ...error, data } })
    } catch {
      // `data` held a cycle or a bigint.
      return respond({ error })
    }
  }
}
