import { hex, logMatcher, lowerBound } from '../../tests/support/node/chain.js'
import { plainFold } from '../plain.js'
import { paces } from '../shapes/index.js'
import { createRandom } from '../shapes/random.js'
import { encode } from './encode.js'

/** A workload's logs as JSON in one buffer, each after a comma, so that an answer is a slice of it. */
export class History {
  #blocks = []
  #offsets = [0]
  #kindOf = []
  #kinds = new Map()
  #bytes

  constructor(chain, { processor, events, pace = 'steady' }, size) {
    // Pages that are never written cost no memory.
    this.#bytes = Buffer.allocUnsafe(Math.min(size * 2000, 2 ** 32 - 1))
    const random = createRandom(1)
    const next = events(random)
    const fold = plainFold(processor)
    for (let index = 0; index < size; ) {
      const { gap, logs } = paces[pace](random)
      const blockNumber = chain.mineEmpty(gap)
      this.#blocks.push({ number: blockNumber, first: index })
      const place = {
        blockNumber: hex(blockNumber),
        blockHash: chain.hash(blockNumber),
        blockTimestamp: hex(chain.timestamp(blockNumber)),
      }
      let [transactionIndex, logIndex] = [0, 0]
      for (const end = Math.min(size, index + logs); index < end; index++) {
        transactionIndex += 1 + random.below(30)
        logIndex += 1 + random.below(60)
        const { address, event, args } = next(index)
        fold.apply({ address, name: event.name, args, blockNumber, logIndex })
        const within = {
          transactionHash: random.hex(32),
          transactionIndex: hex(transactionIndex),
          logIndex: hex(logIndex),
        }
        this.#append({ address, ...encode(event, args), ...place, ...within, removed: false })
      }
    }
    this.digest = fold.digest()
  }

  #append(log) {
    const [text, start] = [`,${JSON.stringify(log)}`, this.#offsets.at(-1)]
    if (this.#bytes.subarray(start, start + text.length).latin1Write(text) < text.length)
      throw new Error('Too many logs')
    this.#offsets.push(start + text.length)
    const name = log.address + log.topics[0]
    if (!this.#kinds.has(name))
      this.#kinds.set(name, { id: this.#kinds.size, address: log.address, topics: [log.topics[0]] })
    this.#kindOf.push(this.#kinds.get(name).id)
  }

  #firstLogAt = (block) => this.#blocks[lowerBound(this.#blocks, block)]?.first ?? this.#kindOf.length

  /** The matching logs as slices, and their count. It stops counting once past `cap`. */
  select({ fromBlock, toBlock, address, topics }, cap) {
    if (topics?.slice(1).some(Boolean)) throw new Error('The benchmark node filters by address and first topic only')
    const wanted = [...this.#kinds.values()].map(logMatcher({ address, topics: topics?.slice(0, 1) }))
    const runs = []
    let count = 0
    for (
      let index = this.#firstLogAt(fromBlock), end = this.#firstLogAt(toBlock + 1);
      index < end && count <= cap;
      index++
    ) {
      if (!wanted[this.#kindOf[index]]) continue
      count++
      if (runs.at(-1)?.end === index) runs.at(-1).end++
      else runs.push({ start: index, end: index + 1 })
    }
    const slices = runs.map(({ start, end }) => this.#bytes.subarray(this.#offsets[start], this.#offsets[end]))
    return { count, slices: slices.length > 1 ? [Buffer.concat(slices)] : slices }
  }

  /** The fewest ranges that cover the chain within a node's caps. */
  bestRanges({ head, blockCap, resultCap }) {
    const ranges = []
    for (let from = 0; from <= head; from = ranges.at(-1)[1] + 1) {
      const limit = this.#firstLogAt(from) + resultCap
      const overflowing =
        limit < this.#kindOf.length ? this.#blocks.findLast(({ first }) => first <= limit).number : Infinity
      ranges.push([from, Math.min(head, from + blockCap - 1, overflowing - 1)])
    }
    return ranges
  }
}
