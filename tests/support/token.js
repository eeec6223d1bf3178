import { encodeAbiParameters, encodeEventTopics, parseAbi, parseAbiItem } from 'viem'

/** The nth made-up address. They sort as their numbers do, and have letters, so that case matters. */
export const account = (n) => `0xacc0${n.toString(16).padStart(36, '0')}`
export const [alice, bob, carol] = [1, 2, 3].map(account)
export const token = `0x${'70ce'.repeat(10)}`
export const tokenAbi = parseAbi(['event Transfer(address indexed from, address indexed to, uint256 value)'])

/** A log for `mine`, from an event (a signature or an ABI item) and its arguments by name or position. */
export function eventLog(address, event, args = {}) {
  const item = typeof event === 'string' ? parseAbiItem(event) : event
  const inputs = item.inputs.map((input, index) => ({ input, value: args[Array.isArray(args) ? index : input.name] }))
  const values = (list) => list.map(({ value }) => value)
  const [indexed, plain] = [true, false].map((wanted) =>
    inputs.filter(({ input }) => Boolean(input.indexed) === wanted),
  )
  const topics = encodeEventTopics({ abi: [item], args: values(indexed) })
  const types = plain.map(({ input }) => input)
  return {
    address,
    topics: topics.slice(topics.length - indexed.length - (item.anonymous ? 0 : 1)),
    data: encodeAbiParameters(types, values(plain)),
  }
}

const word = (value) => `0x${BigInt(value).toString(16).padStart(64, '0')}`
const [transferTopic] = encodeEventTopics({ abi: tokenAbi })

export const transfer = (from, to, value, address = token) => ({
  address,
  topics: [transferTopic, word(from), word(to)],
  data: word(value),
})

/** Seeded integers: `random(n)` is below n. */
export function seeded(seed) {
  let state = seed
  return (bound) => {
    state = (state + 0x9e3779b9) | 0
    let mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad)
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97)
    return Math.floor((((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32) * bound)
  }
}

export const randomTransfers = (random, count, holders = 20) =>
  Array.from({ length: count }, () => transfer(account(random(holders)), account(random(holders)), 1 + random(1000)))

/** Mines `blocks` blocks of one to four transfers, with empty blocks between them. */
export function mineHistory(node, blocks, { seed = 1, holders } = {}) {
  const random = seeded(seed)
  for (let mined = 0; mined < blocks; mined++) {
    node.mineEmpty(random(5))
    node.mine(randomTransfers(random, 1 + random(4), holders))
  }
}

/** A processor that keeps each holder's balance. `contract` changes its one contract entry, and the rest the processor. */
export const tokenProcessor = ({ contract, ...changes } = {}) => ({
  chainId: 31337,
  contracts: { token: { abi: tokenAbi, address: token, startBlock: 0, ...contract } },
  entities: { balance: { key: ['owner'], fields: { owner: 'address', amount: 'int256' } } },
  on: {
    'token.Transfer'({ args: { from, to, value } }, { db }) {
      db.balance.set({ owner: from, amount: (db.balance.get(from)?.amount ?? 0n) - value })
      db.balance.set({ owner: to, amount: (db.balance.get(to)?.amount ?? 0n) + value })
    },
  },
  ...changes,
})

/** The rows that `tokenProcessor` must end with on a test node's chain, in key order. `filter` is that of `chain.logs`. */
export function expectedBalances(node, filter) {
  const amounts = new Map()
  for (const { topics, data } of node.chain.logs({ address: token, topics: [transferTopic], ...filter })) {
    const [from, to] = [1, 2].map((index) => `0x${topics[index].slice(26)}`)
    amounts.set(from, (amounts.get(from) ?? 0n) - BigInt(data))
    amounts.set(to, (amounts.get(to) ?? 0n) + BigInt(data))
  }
  return [...amounts.keys()].sort().map((owner) => ({ owner, amount: amounts.get(owner) }))
}

/** Every row of an entity, page by page. */
export async function allRows(indexer, entity = 'balance') {
  const rows = []
  let after
  do {
    const page = await indexer.db[entity].list({ limit: 1000, ...(after && { after }) })
    rows.push(...page.rows)
    after = page.next
  } while (after)
  return rows
}
