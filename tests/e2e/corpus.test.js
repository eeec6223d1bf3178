import { allRows, describe, expect, hasCorpus, js, loadCorpus, readCorpus, test } from '../support/index.js'

const place = { block: 'uint32', logIndex: 'uint32', transactionHash: 'bytes32', kind: 'string' }
const eventEntity = (fields) => ({ key: ['block', 'logIndex'], fields: { ...place, ...fields } })

/** A handler that keeps one row for each event, with the fields that `pick` takes from its arguments. */
const keep = (pick) => js`({ name, args, blockNumber: block, logIndex, transactionHash }, { db }) =>
  db.event.set({ block, logIndex, transactionHash, kind: name.toUpperCase(), ...${pick}(args) })`

const expectedPlace = (row) => ({
  block: Number(row.block_number),
  logIndex: Number(row.log_index),
  transactionHash: row.transaction_hash,
  kind: row.tx_type.replace('AAVE_', ''),
})

const inChainOrder = (rows) => rows.sort((a, b) => a.block - b.block || a.logIndex - b.logIndex)

function expectedPoolEvent(row) {
  const common = {
    ...expectedPlace(row),
    sender: row.sender,
    amount0: BigInt(row.amount0),
    amount1: BigInt(row.amount1),
  }
  const ticks = [Number(row.tick_lower), Number(row.tick_upper)]
  if (row.tx_type === 'COLLECT') return { ...common, recipient: row.receipt, ticks }
  if (row.tx_type !== 'SWAP') return { ...common, liquidity: BigInt(row.liquidity), ticks }
  const price = BigInt(row.sqrtPriceX96)
  return {
    ...common,
    recipient: row.receipt,
    liquidity: BigInt(row.total_liquidity),
    price,
    ticks: [Number(row.current_tick)],
  }
}

describe.skipIf(!hasCorpus)('real chain data (needs TABFOLD_CORPUS)', () => {
  test('a day of a Uniswap pool matches its published decoding, beside a second contract', async ({
    node,
    connect,
  }) => {
    const sets = ['uniswap-v3-usdc-weth-mainnet', 'uniswap-v3-positions-mainnet']
    const [pool, positions] = loadCorpus(node, ...sets)
    node.resultCap = 1000
    const liquidityChange = keep(({ sender, owner, amount, amount0, amount1, tickLower, tickUpper }) => ({
      sender: sender ?? owner,
      amount0,
      amount1,
      liquidity: amount,
      ticks: [tickLower, tickUpper],
    }))
    const countPosition = (_, { db }) => db.tally.set({ id: 0, events: (db.tally.get(0)?.events ?? 0) + 1 })
    const processor = {
      chainId: 31337,
      contracts: { pool, positions },
      entities: {
        event: eventEntity({
          sender: 'address',
          recipient: 'address?',
          amount0: 'int256',
          amount1: 'int256',
          liquidity: 'uint128?',
          price: 'uint160?',
          ticks: 'int24[]',
        }),
        tally: { key: ['id'], fields: { id: 'uint8', events: 'uint32' } },
      },
      on: {
        'pool.Swap': keep(({ sqrtPriceX96, tick, ...rest }) => ({ ...rest, price: sqrtPriceX96, ticks: [tick] })),
        'pool.Mint': liquidityChange,
        'pool.Burn': liquidityChange,
        'pool.Collect': keep(({ owner, tickLower, tickUpper, ...rest }) => ({
          ...rest,
          sender: owner,
          ticks: [tickLower, tickUpper],
        })),
        ...Object.fromEntries(positions.abi.map(({ name }) => [`positions.${name}`, countPosition])),
      },
    }
    const indexer = await connect({ processor })
    await indexer.synced()
    const expected = readCorpus(sets[0], 'expected.events.csv.gz').map(expectedPoolEvent)
    expect(expected).toHaveLength(6234)
    expect(await allRows(indexer, 'event')).toEqual(inChainOrder(expected))
    expect(await indexer.db.tally.get(0)).toEqual({ id: 0, events: 3853 })
    expect(await indexer.status.undecodable).toBe(0)
  })

  test('a day of two Aave reserves matches its published decoding', async ({ node, connect }) => {
    const set = 'aave-v3-polygon'
    const [pool] = loadCorpus(node, set)
    node.blockCap = 2000
    const movement = keep(({ reserve, onBehalfOf, to, user, amount }) => ({
      reserve,
      owner: onBehalfOf ?? to ?? user,
      amount,
    }))
    const processor = {
      chainId: 31337,
      contracts: { pool },
      entities: { event: eventEntity({ reserve: 'address', owner: 'address', amount: 'uint256' }) },
      on: Object.fromEntries(['Supply', 'Withdraw', 'Borrow', 'Repay'].map((name) => [`pool.${name}`, movement])),
    }
    const indexer = await connect({ processor })
    await indexer.synced()
    const expected = ['usdc', 'weth']
      .flatMap((reserve) => readCorpus(set, `expected.events.${reserve}.csv.gz`))
      .map((row) => ({ ...expectedPlace(row), reserve: row.reserve, owner: row.owner, amount: BigInt(row.amount) }))
    expect(expected).toHaveLength(1293)
    expect(await allRows(indexer, 'event')).toEqual(inChainOrder(expected))
  })
})
