import { parseEventLogs } from 'viem'
import { readCorpus } from '../../tests/support/corpus.js'

const set = 'uniswap-v3-usdc-weth-mainnet'

/** A day of a real pool, over and over. */
export function uniswap() {
  const [abi, logs] = [readCorpus(set, 'abi.json'), readCorpus(set, 'logs.jsonl.gz')]
  const [{ address }] = logs
  const changeLiquidity = ({ name, args: { owner, tickLower, tickUpper, amount } }, { db }) => {
    const held = db.position.get([owner, tickLower, tickUpper])?.liquidity ?? 0n
    db.position.set({ owner, tickLower, tickUpper, liquidity: name === 'Mint' ? held + amount : held - amount })
  }
  return {
    events() {
      const day = parseEventLogs({ abi, logs }).map(({ eventName, args }) => ({
        address,
        event: abi.find(({ name }) => name === eventName),
        args,
      }))
      return (index) => day[index % day.length]
    },
    processor: {
      chainId: 31337,
      contracts: { pool: { abi, address, startBlock: 0 } },
      entities: {
        pool: { key: ['id'], fields: { id: 'uint8', price: 'uint160', liquidity: 'uint128', tick: 'int24' } },
        trader: { key: ['trader'], fields: { trader: 'address', net0: 'int256', net1: 'int256' } },
        position: {
          key: ['owner', 'tickLower', 'tickUpper'],
          fields: { owner: 'address', tickLower: 'int24', tickUpper: 'int24', liquidity: 'int256' },
        },
      },
      on: {
        'pool.Swap'({ args: { recipient, amount0, amount1, sqrtPriceX96, liquidity, tick } }, { db }) {
          const { net0, net1 } = db.trader.get(recipient) ?? { net0: 0n, net1: 0n }
          db.trader.set({ trader: recipient, net0: net0 + amount0, net1: net1 + amount1 })
          db.pool.set({ id: 0, price: sqrtPriceX96, liquidity, tick })
        },
        'pool.Mint': changeLiquidity,
        'pool.Burn': changeLiquidity,
      },
    },
  }
}
