import { type Address, defineProcessor } from 'tabfold/processor'
import { erc20Abi } from 'viem'

export default ({ chainId, factory }: { chainId: number; factory: Address }) =>
  defineProcessor({
    chainId,
    contracts: {
      factory: {
        abi: ['event PoolCreated(address indexed token0, address indexed token1, address pool)'],
        address: factory,
        startBlock: 0,
      },
      pool: {
        abi: ['event Swap(address indexed trader, uint256 amountIn)'],
        address: { factory: 'factory.PoolCreated', arg: 'pool' },
        startBlock: 0,
      },
    },
    entities: {
      pool: { key: ['address'], fields: { address: 'address', pair: 'string', swaps: 'uint32', volume: 'uint256' } },
    },
    on: {
      async 'factory.PoolCreated'({ args: { token0, token1, pool } }, { db, read }) {
        const symbol = (address: Address) => read({ address, abi: erc20Abi, functionName: 'symbol' }).catch(() => '?')
        db.pool.set({ address: pool, pair: `${await symbol(token0)} / ${await symbol(token1)}`, swaps: 0, volume: 0n })
      },
      'pool.Swap'({ address, args }, { db }) {
        const { swaps, volume } = db.pool.get(address)!
        db.pool.update(address, { swaps: swaps + 1, volume: volume + args.amountIn })
      },
    },
  })
