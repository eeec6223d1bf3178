// No code was tuned on these two: they show whether gains on the other shapes carry over.
import { parseAbi } from 'viem'
import { token } from '../../tests/support/token.js'
import { oneContract } from './contract.js'

/** Several rows from each log, by a key of an address and a wide integer. */
export function batches() {
  const abi = parseAbi([
    'event TransferBatch(address indexed operator, address indexed from, address indexed to, uint256[] ids, uint256[] values)',
  ])
  return {
    events(random) {
      const players = random.addresses(3_000)
      return () => {
        const [from, to] = [random.skewed(players), random.skewed(players)]
        const ids = Array.from({ length: 1 + random.below(3) }, () => BigInt(random.below(12)) << 128n)
        const values = ids.map(() => BigInt(1 + random.below(100)))
        return { address: token, event: abi[0], args: { operator: from, from, to, ids, values } }
      }
    },
    processor: {
      ...oneContract('items', abi),
      entities: { holding: { key: ['owner', 'id'], fields: { owner: 'address', id: 'uint256', count: 'int64' } } },
      on: {
        'items.TransferBatch'({ args: { from, to, ids, values } }, { db }) {
          const add = (owner, id, more) =>
            db.holding.set({ owner, id, count: (db.holding.get([owner, id])?.count ?? 0n) + more })
          ids.forEach((id, index) => {
            add(from, id, -values[index])
            add(to, id, values[index])
          })
        },
      },
    },
  }
}

/** A key that the handler puts together as text, and floats. */
export function candles() {
  const abi = parseAbi(['event Traded(uint16 indexed market, uint64 price, uint128 size)'])
  const fields = { id: 'string', high: 'float64', low: 'float64', close: 'float64', volume: 'uint256' }
  return {
    events: (random) => () => ({
      address: token,
      event: abi[0],
      args: { market: random.below(8), price: BigInt(1e9 + random.below(1e8)), size: random.amount() },
    }),
    processor: {
      ...oneContract('exchange', abi),
      entities: { candle: { key: ['id'], fields } },
      on: {
        'exchange.Traded'({ args: { market, price, size }, blockNumber }, { db }) {
          const [id, close] = [`${market}-${Math.floor(blockNumber / 300)}`, Number(price) / 1e6]
          const { high, low, volume } = db.candle.get(id) ?? { high: close, low: close, volume: 0n }
          db.candle.set({ id, high: Math.max(high, close), low: Math.min(low, close), close, volume: volume + size })
        },
      },
    },
  }
}
