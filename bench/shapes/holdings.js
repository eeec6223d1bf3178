import { parseAbi } from 'viem'
import { token } from '../../tests/support/token.js'
import { oneContract } from './contract.js'

function oneEvent(signature, entities, handler, argsOf) {
  const abi = parseAbi([signature])
  return {
    events(random) {
      const args = argsOf(random, random.addresses(20_000))
      return () => ({ address: token, event: abi[0], args: args() })
    },
    processor: {
      ...oneContract('token', abi),
      entities,
      on: { [`token.${abi[0].name}`]: handler },
    },
  }
}

/** A wide integer as the key, and an index whose entries move. */
export const nfts = () =>
  oneEvent(
    'event Transfer(address indexed from, address indexed to, uint256 indexed id)',
    { nft: { key: ['id'], fields: { id: 'uint256', owner: 'address', moves: 'uint32' }, indexes: [['owner']] } },
    ({ args: { to, id } }, { db }) => void db.nft.set({ id, owner: to, moves: (db.nft.get(id)?.moves ?? 0) + 1 }),
    (random, holders) => () => ({
      from: random.skewed(holders),
      to: random.skewed(holders),
      id: BigInt(random.below(10_000)),
    }),
  )

/** A key of two fields. */
export const approvals = () =>
  oneEvent(
    'event Approval(address indexed owner, address indexed spender, uint256 value)',
    { allowance: { key: ['owner', 'spender'], fields: { owner: 'address', spender: 'address', value: 'uint256' } } },
    ({ args }, { db }) => void db.allowance.set(args),
    (random, holders) => () => ({
      owner: random.skewed(holders),
      spender: holders[random.below(5)],
      value: random.below(3) === 0 ? 2n ** 256n - 1n : random.amount(),
    }),
  )
