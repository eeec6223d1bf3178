import { parseAbi } from 'viem'
import { token } from '../../tests/support/token.js'
import { oneContract } from './contract.js'

/** Hashes as keys, and rows that come and go: about 5,000 orders are open at a time. */
export function orders() {
  const abi = parseAbi([
    'event Placed(bytes32 indexed id, address indexed maker, uint128 price, uint128 size)',
    'event Filled(bytes32 indexed id, address indexed taker)',
  ])
  return {
    events(random) {
      const [traders, open] = [random.addresses(2_000), []]
      return () => {
        if (random.below(10_000) < open.length) {
          const [id] = open.splice(random.below(open.length), 1)
          return { address: token, event: abi[1], args: { id, taker: random.skewed(traders) } }
        }
        open.push(random.hex(32))
        const args = { id: open.at(-1), maker: random.skewed(traders), price: random.amount(), size: random.amount() }
        return { address: token, event: abi[0], args }
      }
    },
    processor: {
      ...oneContract('book', abi),
      entities: {
        order: {
          key: ['id'],
          fields: { id: 'bytes32', maker: 'address', price: 'uint128', size: 'uint128' },
          indexes: [['price']],
        },
        taker: { key: ['taker'], fields: { taker: 'address', volume: 'uint256' } },
      },
      on: {
        'book.Placed': ({ args }, { db }) => void db.order.set(args),
        'book.Filled'({ args: { id, taker } }, { db }) {
          const { price, size } = db.order.get(id)
          db.taker.set({ taker, volume: (db.taker.get(taker)?.volume ?? 0n) + price * size })
          db.order.delete(id)
        },
      },
    },
  }
}

/** Updates in place, and a string that is mostly empty. */
export function votes() {
  const abi = parseAbi([
    'event VoteCast(address indexed voter, uint256 proposal, uint8 support, uint256 weight, string reason)',
  ])
  return {
    events(random) {
      const voters = random.addresses(50_000)
      return (index) => ({
        address: token,
        event: abi[0],
        args: {
          voter: random.skewed(voters),
          proposal: BigInt(Math.floor(index / 1000) + random.below(3)),
          support: random.below(2),
          weight: random.amount(),
          reason: random.below(10) === 0 ? `I agree with post ${random.below(1000)} on the forum.` : '',
        },
      })
    },
    processor: {
      ...oneContract('governor', abi),
      entities: {
        proposal: { key: ['id'], fields: { id: 'uint256', for: 'uint256', against: 'uint256', reason: 'string' } },
      },
      on: {
        'governor.VoteCast'({ args: { proposal: id, support, weight, reason } }, { db }) {
          if (!db.proposal.get(id)) db.proposal.set({ id, for: 0n, against: 0n, reason: '' })
          const side = support ? 'for' : 'against'
          db.proposal.update(id, { [side]: db.proposal.get(id)[side] + weight, ...(reason && { reason }) })
        },
      },
    },
  }
}
