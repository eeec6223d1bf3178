import { RawJson, startNode } from '../../tests/support/node/index.js'
import { checkResultCount, logRange } from '../../tests/support/node/methods.js'
import { now } from '../plain.js'
import { shapes } from '../shapes/index.js'
import { History } from './history.js'

const { shape, size, pace } = JSON.parse(process.argv[2])
const usual = { latency: 0, blockCap: Infinity, resultCap: 10_000, addressCap: 1000 }
const node = await startNode({ ...usual, call: () => `0x${'12'.padStart(64, '0')}` })
const history = new History(node.chain, { ...shapes[shape](), ...(pace && { pace }) }, size)
const { head } = node.chain

let controlRequests = 0
let servedAt

const controls = {
  bench_set: (behaviour) => void Object.assign(node, behaviour),
  bench_bestRanges() {
    return history.bestRanges({ head, blockCap: node.blockCap, resultCap: node.resultCap })
  },
  bench_mine(logs) {
    servedAt = undefined
    return node.mine(logs)
  },
  /** When the logs of the newest mined block were first given out. */
  bench_servedAt: () => servedAt,
  /** What was asked since the last such call. */
  bench_takeRequests() {
    const polls = node.calls('eth_getBlockByNumber').filter(({ params }) => params[0] === 'latest').length
    const taken = {
      http: node.httpRequests - controlRequests,
      getLogs: node.calls('eth_getLogs').length,
      calls: node.calls('eth_call').length,
      polls,
      ranges: node.ranges(),
    }
    node.requests.length = node.httpRequests = controlRequests = 0
    return taken
  },
  bench_reset() {
    Object.assign(node, usual).reorg(node.chain.head - head, [], { length: 0 })
  },
}

function getLogs(filter) {
  const wanted = { address: filter.address, topics: filter.topics, ...logRange(node, filter) }
  const { count, slices } = history.select(wanted, node.resultCap)
  const mined = node.chain.logs(wanted)
  checkResultCount(node, count + mined.length)
  if (Number(mined.at(-1)?.blockNumber) === node.head) servedAt ??= now()
  const [first, ...rest] = [...slices, ...mined.map((log) => Buffer.from(`,${JSON.stringify(log)}`))]
  return first ? new RawJson('[', first.subarray(1), ...rest, ']') : []
}

node.intercept = ({ method, params }, next) => {
  if (method === 'eth_getLogs') return getLogs(...params)
  if (!Object.hasOwn(controls, method)) return next()
  controlRequests++
  return controls[method](...params)
}

process.on('disconnect', () => process.exit())
process.send({ url: node.url, head, digest: history.digest })
