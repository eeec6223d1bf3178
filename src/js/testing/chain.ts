import { createHash } from 'node:crypto'
import type { Loose } from '../types/values.js'

export interface ChainLog {
  address: string
  topics: string[]
  data: string
  transaction: { from: string; to: string | null; value: bigint; input: string }
}

/** A block, and the empty ones between it and the mark before. */
interface Mark {
  number: number
  timestamp: number
  /** Goes into their hashes, so that no block that replaces one is taken for it. */
  serial: number
  logs: ChainLog[]
}

interface Filter {
  fromBlock: string
  toBlock: string
  address?: string | string[]
  topics?: (string | string[] | null)[]
}

const FIRST_TIMESTAMP = 1_700_000_000
const BLOCK_SECONDS = 12

const hex = (value: number | bigint) => `0x${value.toString(16)}`
const hash = (...parts: number[]) => `0x${createHash('sha256').update(`${parts}`).digest('hex')}`
const allows = (wanted: string | string[] | null | undefined, value: string | undefined) =>
  !wanted?.length || [wanted].flat().includes(value?.toLowerCase() ?? '')

/** A made-up chain, as an EIP-1193 provider. */
export class Chain {
  #marks: Mark[]
  #serials = 0
  #transactions = new Map<string, object>()
  /** By the hash of each mined block, the answers to calls. The core asks again to check them, and stubs may change. */
  #answers = new Map<string, Map<string, Promise<string>>>()

  /** Block `base` is its first head, and is never replaced. */
  constructor(
    private readonly chainId: number,
    readonly base: number,
    private readonly call: (to: string, data: string) => Promise<string>,
  ) {
    this.#marks = [{ number: base, timestamp: FIRST_TIMESTAMP, serial: 0, logs: [] }]
  }

  get head(): number {
    return this.#marks.at(-1)!.number
  }

  /** Mines `count` blocks, and puts the logs in the last. Each is in a transaction of its own. */
  mine(count: number, logs: ChainLog[], timestamp = this.#timestamp(this.head) + count * BLOCK_SECONDS): void {
    const mark = { number: this.head + count, timestamp, serial: ++this.#serials, logs }
    this.#marks.push(mark)
    this.#answers.set(hash(mark.serial, mark.number), new Map())
    logs.forEach(({ transaction }, index) => {
      const own = hash(mark.serial, mark.number, index)
      this.#transactions.set(own, { ...transaction, hash: own, value: hex(transaction.value) })
    })
  }

  /** Takes back the blocks above `number`. */
  cut(number: number): void {
    const mark = this.#markOf(number)
    const kept = mark.number === number ? mark : { ...mark, number, timestamp: this.#timestamp(number), logs: [] }
    this.#marks = [...this.#marks.filter((earlier) => earlier.number < number), kept]
  }

  header(number: number) {
    return { number, hash: hash(this.#markOf(number).serial, number), timestamp: this.#timestamp(number) }
  }

  async request({ method, params: [first, second] = [] }: { method: string; params?: Loose[] }): Promise<unknown> {
    if (method === 'eth_chainId') return hex(this.chainId)
    if (method === 'eth_getLogs') return this.#logs(first)
    if (method === 'eth_getTransactionByHash') return this.#transactions.get(first)
    if (method === 'eth_call') return this.#answer(first, second)
    if (method !== 'eth_getBlockByNumber') throw { code: -32601, message: 'method not found' }
    const number = first === 'latest' ? this.head : Number(first)
    if (!(number <= this.head)) return null
    const own = this.header(number)
    const parentHash = number > 0 ? this.header(number - 1).hash : `0x${'0'.repeat(64)}`
    return { number: hex(number), hash: own.hash, parentHash, timestamp: hex(own.timestamp) }
  }

  #answer({ to, data }: { to?: string; data: string }, blockHash: string): Promise<string> {
    if (!to) throw { code: -32602, message: 'this chain runs no code' }
    const answers = this.#answers.get(blockHash)
    if (!answers) throw { code: -32000, message: 'unknown block' }
    const answer = answers.get(to + data) ?? this.call(to, data)
    answers.set(to + data, answer)
    return answer
  }

  #markOf(number: number): Mark {
    return this.#marks[this.#marks.findLastIndex((mark) => mark.number < number) + 1]!
  }

  #timestamp(number: number): number {
    const index = this.#marks.indexOf(this.#markOf(number))
    const [before, mark] = [this.#marks[index - 1], this.#marks[index]!]
    return Math.max(mark.timestamp - (mark.number - number) * BLOCK_SECONDS, before?.timestamp ?? 1)
  }

  #logs({ fromBlock, toBlock, address, topics = [] }: Filter) {
    const marks = this.#marks.filter(({ number }) => number >= Number(fromBlock) && number <= Number(toBlock))
    return marks.flatMap(({ number, timestamp, serial, logs }) =>
      logs
        .map(({ transaction: _, ...log }, index) => ({
          ...log,
          blockNumber: hex(number),
          blockHash: hash(serial, number),
          blockTimestamp: hex(timestamp),
          transactionHash: hash(serial, number, index),
          transactionIndex: hex(index),
          logIndex: hex(index),
        }))
        .filter((log) => allows(address, log.address) && topics.every((any, index) => allows(any, log.topics[index]))),
    )
  }
}
