import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { WebSocketServer } from 'ws'
import { listen } from '../listen.js'
import { Chain } from './chain.js'
import { methods } from './methods.js'
import { Hangup, HttpReply, RawJson, RpcError } from './replies.js'

export { Chain, Hangup, HttpReply, RawJson, RpcError }

const cors = { 'access-control-allow-origin': '*', 'access-control-expose-headers': 'retry-after' }

const failure = (id, { code, message, data }) => [
  JSON.stringify({ jsonrpc: '2.0', id, error: { code, message, data } }),
]

/** A JSON-RPC node over a `Chain`. Its fields are its behaviour, and may be changed at any time. */
class TestNode {
  /** Milliseconds before each HTTP request or WebSocket message is looked at. */
  latency = 0
  /** How many blocks this node is behind its chain. */
  lag = 0
  blockCap = Infinity
  resultCap = Infinity
  addressCap = Infinity
  /** How far the `finalized` block is behind the head; null for a node without that tag. */
  finalizedDepth = 64
  batches = true
  logTimestamps = false
  /** While true, every request is cut off. */
  down = false
  /** Answers eth_call, given the call and the block's number. */
  call = () => '0x'
  /** Sees each call first. `next()` gives the true answer, and `next(params)` the answer to other params. */
  intercept = (_request, next) => next()
  /** Every call so far: `{ method, params, transport, path, headers }`. */
  requests = []
  /** Preflights aside. A batch counts once. */
  httpRequests = 0

  #sockets = new WebSocketServer({ noServer: true })
  #listener

  get head() {
    return Math.max(0, this.chain.head - this.lag)
  }

  mine = (...args) => this.chain.mine(...args)
  mineEmpty = (count) => this.chain.mineEmpty(count)
  reorg = (...args) => this.chain.reorg(...args)
  reset = () => this.chain.reset()

  calls = (method) => this.requests.filter((request) => request.method === method)

  /** The `[from, to]` of each eth_getLogs call so far that gave a range. */
  ranges = () =>
    this.calls('eth_getLogs')
      .filter(({ params: [filter] }) => !filter.blockHash)
      .map(({ params: [filter] }) => [Number(filter.fromBlock), Number(filter.toBlock)])

  closeSockets() {
    for (const socket of this.#sockets.clients) socket.terminate()
  }

  async listen() {
    this.#listener = await listen((request, response) => this.#serveHttp(request, response))
    this.#listener.server.on('upgrade', (request, socket, head) => {
      if (this.down) socket.destroy()
      else this.#sockets.handleUpgrade(request, socket, head, (opened) => this.#serveSocket(opened, request))
    })
    this.url = this.#listener.url
    this.wsUrl = this.url.replace('http', 'ws')
    return this
  }

  stop = () => {
    this.closeSockets()
    return this.#listener.close()
  }

  async #answer({ id = null, method, params = [] }, context, own) {
    const request = { method, params, ...context }
    this.requests.push(request)
    const next = (given = params) => {
      if (Object.hasOwn(own, method)) return own[method](...given)
      if (Object.hasOwn(methods, method)) return methods[method](this, ...given)
      throw new RpcError(-32601, `the method ${method} does not exist`)
    }
    try {
      const result = await this.intercept(request, next)
      const parts = result instanceof RawJson ? result.parts : [JSON.stringify(result ?? null)]
      return [`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":`, ...parts, '}']
    } catch (error) {
      if (error instanceof RpcError) return failure(id, error)
      throw error
    }
  }

  /** The reply to a body, or undefined to hang up. A mistake in a hook is thrown, and so fails the test run. */
  async #exchange(body, context, own = {}) {
    if (this.latency > 0) await sleep(this.latency)
    if (this.down) return undefined
    try {
      const parsed = JSON.parse(body)
      if (!Array.isArray(parsed)) return { parts: await this.#answer(parsed, context, own) }
      if (!this.batches) return { parts: failure(null, { code: -32600, message: 'batch requests are not supported' }) }
      const answers = await Promise.all(parsed.map((call) => this.#answer(call, context, own)))
      return { parts: ['[', ...answers.flatMap((parts, index) => (index > 0 ? [',', ...parts] : parts)), ']'] }
    } catch (thrown) {
      if (thrown instanceof Hangup) return undefined
      if (thrown instanceof HttpReply) return { ...thrown, parts: [thrown.body] }
      throw thrown
    }
  }

  async #serveHttp(request, response) {
    if (request.method !== 'POST') {
      const allowed = request.headers['access-control-request-headers'] ?? '*'
      response.writeHead(204, { ...cors, 'access-control-allow-headers': allowed, 'access-control-max-age': 600 }).end()
      return
    }
    this.httpRequests++
    const body = await text(request).catch(() => undefined)
    const reply =
      body && (await this.#exchange(body, { transport: 'http', path: request.url, headers: request.headers }))
    if (!reply) {
      response.destroy()
      return
    }
    const length = reply.parts.reduce((sum, part) => sum + Buffer.byteLength(part), 0)
    const headers = { ...cors, 'content-type': 'application/json', 'content-length': length, ...reply.headers }
    response.writeHead(reply.status ?? 200, headers).cork()
    for (const part of reply.parts) response.write(part)
    response.end()
  }

  #serveSocket(socket, request) {
    const subscriptions = new Set()
    let count = 0
    const own = {
      eth_subscribe(kind) {
        if (kind !== 'newHeads') throw new RpcError(-32602, `no subscription to ${kind}`)
        const id = `0x${(++count).toString(16)}`
        subscriptions.add(id)
        return id
      },
      eth_unsubscribe: (id) => subscriptions.delete(id),
    }
    const detach = this.chain.onHead(() => {
      for (const subscription of subscriptions) {
        const params = { subscription, result: this.chain.header(this.head) }
        socket.send(JSON.stringify({ jsonrpc: '2.0', method: 'eth_subscription', params }))
      }
    })
    socket.on('close', detach).on('error', detach)
    socket.on('message', async (body) => {
      const context = { transport: 'ws', path: request.url, headers: request.headers }
      const reply = await this.#exchange(String(body), context, own)
      if (reply) socket.send(reply.parts.join(''))
      else socket.terminate()
    })
  }
}

/** Starts a node on loopback. Pass another node's `chain` for two views of one chain. */
export function startNode({ chain, chainId, blockTime, ...behaviour } = {}) {
  return Object.assign(new TestNode(), behaviour, { chain: chain ?? new Chain({ chainId, blockTime }) }).listen()
}
