import { createHash } from 'node:crypto'

export const hex = (number) => `0x${number.toString(16)}`
const digest = (text) => createHash('sha256').update(text).digest('hex')
const zeroHash = `0x${'0'.repeat(64)}`
const anyone = `0x${'5e'.repeat(20)}`

// A hash ends in its block's number, masked by its own first bytes, so no table of hashes is needed.
const mask = (digits, number) => BigInt(`0x${digits.slice(0, 12)}`) ^ BigInt(number)

/** The first index of a list in order of `number` whose item is at or above `number`. */
export function lowerBound(list, number) {
  let [low, high] = [0, list.length]
  while (low < high) {
    const middle = (low + high) >> 1
    if (list[middle].number < number) low = middle + 1
    else high = middle
  }
  return low
}

/** A predicate for logs, by the rules of eth_getLogs. */
export function logMatcher({ address, topics }) {
  const anyOf = (wanted) => {
    const values = [wanted ?? []].flat()
    if (values.length === 0 || values.includes(null)) return () => true
    const set = new Set(values.map((value) => value.toLowerCase()))
    return (value) => set.has(value)
  }
  const byAddress = anyOf(address)
  const byTopic = (topics ?? []).map(anyOf)
  return (log) =>
    byAddress(log.address) && byTopic.length <= log.topics.length && byTopic.every((fits, i) => fits(log.topics[i]))
}

/** An in-memory chain. Only blocks with content are kept; all else follows from a block's number and branch. */
export class Chain {
  head = 0
  #branches = [{ number: 0, salt: 0 }]
  #salts = 0
  #filled = []
  #listeners = new Set()

  constructor({ chainId = 31337, blockTime = 12, genesisTime = 1_400_000_000 } = {}) {
    Object.assign(this, { chainId, blockTime, genesisTime })
  }

  /** Mines a block and returns its number. A log is `{ address, topics, data }`; any other field overrides the default. */
  mine(logs = [], header = {}) {
    const number = ++this.head
    if (logs.length > 0 || Object.keys(header).length > 0) this.#fill(number, logs, header)
    this.#announce()
    return number
  }

  mineEmpty(count) {
    this.head += count
    this.#announce()
    return this.head
  }

  /** Mines logs that carry their own `blockNumber`, and perhaps `blockHash` and `blockTimestamp`, where they belong. */
  load(logs) {
    const blocks = new Map()
    for (const log of logs) {
      const number = Number(log.blockNumber)
      if (!blocks.has(number)) blocks.set(number, [])
      blocks.get(number).push(log)
    }
    for (const [number, own] of [...blocks].sort(([a], [b]) => a - b)) {
      if (number <= this.head) throw new Error(`Block ${number} is already mined`)
      const [{ blockHash, blockTimestamp }] = own.sort((a, b) => a.logIndex - b.logIndex)
      this.head = number - 1
      this.mine(own, { ...(blockHash && { hash: blockHash }), ...(blockTimestamp && { timestamp: blockTimestamp }) })
    }
  }

  /**
   * Replaces the last `depth` blocks with `replacement`, a list of logs for each block, and then with empty blocks up to
   * `length`. Returns the highest block that stays.
   */
  reorg(depth, replacement = [], { length = depth + 1 } = {}) {
    const forkPoint = this.head - depth
    if (forkPoint < 0) throw new Error(`A chain of ${this.head} blocks has no reorg of depth ${depth}`)
    this.#branchAt(forkPoint + 1)
    this.head = forkPoint
    for (const logs of replacement) this.mine(logs)
    this.mineEmpty(Math.max(0, length - replacement.length))
    return forkPoint
  }

  /** Starts again from another genesis block, as a restarted dev node does. */
  reset() {
    this.#branchAt(0)
    this.head = 0
    this.#announce()
  }

  onHead(listener) {
    this.#listeners.add(listener)
    return () => this.#listeners.delete(listener)
  }

  hash(number) {
    if (number < 0) return zeroHash
    const given = this.#filledAt(number)?.header.hash
    if (given) return given
    const { salt } = this.#branches[lowerBound(this.#branches, number + 1) - 1]
    const digits = digest(`${this.chainId}/${salt}/${number}`).slice(0, 52)
    return `0x${digits}${mask(digits, number).toString(16).padStart(12, '0')}`
  }

  /** The number of the block with this hash, if it is on the chain. */
  numberOf(hash) {
    const wanted = hash.toLowerCase()
    const number = Number(mask(wanted.slice(2), `0x${wanted.slice(-12)}`))
    if (number <= this.head && this.hash(number) === wanted) return number
    return this.#filled.find(({ header }) => header.hash === wanted)?.number
  }

  timestamp(number) {
    const index = lowerBound(this.#filled, number)
    const [before, next] = [this.#filled[index - 1], this.#filled[index]]
    if (next?.number === number) return next.timestamp
    const paced = (before?.timestamp ?? this.genesisTime) + (number - (before?.number ?? 0)) * this.blockTime
    return Math.min(Math.floor(paced), next?.timestamp ?? Infinity)
  }

  header(number) {
    return {
      number: hex(number),
      hash: this.hash(number),
      parentHash: this.hash(number - 1),
      timestamp: hex(this.timestamp(number)),
      miner: anyone,
      logsBloom: `0x${'0'.repeat(512)}`,
      gasLimit: hex(30_000_000),
      gasUsed: hex(50_000 * (this.#filledAt(number)?.logs.length ?? 0)),
      baseFeePerGas: hex(1_000_000_000 + number),
      blobGasUsed: '0x0',
      excessBlobGas: '0x0',
      ...this.#filledAt(number)?.header,
    }
  }

  /** The matching logs, in the form of eth_getLogs. The range is in numbers. */
  logs({ fromBlock = 0, toBlock = this.head, ...filter } = {}) {
    const blocks = this.#filled.slice(lowerBound(this.#filled, fromBlock), lowerBound(this.#filled, toBlock + 1))
    return blocks.flatMap((block) => block.logs).filter(logMatcher(filter))
  }

  /** The `{ transaction, receipt }` pairs of a block. */
  transactions(number) {
    const block = this.#filledAt(number)
    return [...(block?.transactions ?? [])].map(([hash, { fields, logs }]) => {
      const { blockHash, blockNumber, transactionIndex, address } = logs[0]
      const common = { blockHash, blockNumber, transactionIndex, type: '0x2', from: anyone, to: address }
      const transaction = { ...common, hash, nonce: '0x0', value: '0x0', input: '0x', gas: hex(100_000), ...fields }
      const { from, to } = transaction
      return {
        transaction,
        receipt: { ...common, from, to, transactionHash: hash, status: '0x1', gasUsed: hex(50_000), logs },
      }
    })
  }

  transaction(hash) {
    const wanted = hash.toLowerCase()
    const block = this.#filled.findLast(({ transactions }) => transactions.has(wanted))
    return block && this.transactions(block.number).find(({ transaction }) => transaction.hash === wanted)
  }

  #filledAt(number) {
    const block = this.#filled[lowerBound(this.#filled, number)]
    return block?.number === number ? block : undefined
  }

  #fill(number, logs, header) {
    const timestamp = Number(header.timestamp ?? this.timestamp(number))
    const block = { number, header, timestamp, logs: [], transactions: new Map() }
    this.#filled.push(block)
    const blockHash = this.hash(number)
    for (const [index, { transaction: fields, ...given }] of logs.entries()) {
      const transactionHash = given.transactionHash ?? `0x${digest(`${blockHash}/${index}`)}`
      if (!block.transactions.has(transactionHash)) {
        block.transactions.set(transactionHash, { index: block.transactions.size, fields, logs: [] })
      }
      const transaction = block.transactions.get(transactionHash)
      const log = {
        data: '0x',
        blockNumber: hex(number),
        blockHash,
        transactionHash,
        transactionIndex: hex(transaction.index),
        logIndex: hex(index),
        removed: false,
        ...given,
        address: given.address.toLowerCase(),
      }
      block.logs.push(log)
      transaction.logs.push(log)
    }
  }

  #branchAt(number) {
    this.#filled.length = lowerBound(this.#filled, number)
    this.#branches.length = lowerBound(this.#branches, number)
    this.#branches.push({ number, salt: ++this.#salts })
  }

  #announce() {
    for (const listener of this.#listeners) listener(this.head)
  }
}
