import { erc20Abi } from 'viem'
import { expectTypeOf, test } from 'vitest'
import { type Address, connect } from '../index.js'
import { defineProcessor } from '../processor.js'
import { rowQuery } from '../query/index.js'
import { useEvents, useIndexer, useRows } from '../react/index.js'

const CHECKSUMMED = '0xae78736Cd615f374D3085123A210448E74Fc6393'
const name = 'test'
const processor = defineProcessor({
  chainId: 1,
  contracts: { token: { abi: erc20Abi, startBlock: 0 } },
  entities: { balance: { key: ['owner'], fields: { owner: 'address', amount: 'int256', note: 'string?' } } },
})
type Balance = { owner: Address; amount: bigint; note?: string }

test('reads are typed by the processor', async () => {
  const indexer = await connect({ name, processor })
  const { balance } = indexer.db
  const where = { amount: { gt: 0n }, or: [{ note: null }, { owner: { in: [CHECKSUMMED] } }] } as const
  expectTypeOf((await balance.list({ where, orderBy: { amount: 'desc' } })).rows).toEqualTypeOf<Balance[]>()
  expectTypeOf(await balance.sum('amount')).toBeBigInt()
  const { results } = await indexer.readAll([
    { entity: 'balance', get: CHECKSUMMED },
    { entity: 'balance', list: {} },
  ])
  expectTypeOf(results[0]).toEqualTypeOf<Balance | undefined>()
  expectTypeOf(results[1].rows).toEqualTypeOf<Balance[]>()
  const { events } = await indexer.events.list({ event: 'token.Transfer', where: { to: CHECKSUMMED } })
  expectTypeOf(events[0]!.args.value).toBeBigInt()
  // @ts-expect-error no such field
  balance.list({ orderBy: { size: 'desc' } })
  // @ts-expect-error never absent
  balance.count({ where: { amount: null } })
  // @ts-expect-error not a number
  balance.sum('owner')
  // @ts-expect-error an argument of another event
  indexer.events.list({ event: 'token.Transfer', where: { spender: CHECKSUMMED } })
})

test('a list of events gives their union', async () => {
  const indexer = await connect({ name, processor })
  const { events } = await indexer.events.list({
    event: ['token.Transfer', 'token.Approval'],
    address: [CHECKSUMMED],
    where: { value: { gt: 0n } },
  })
  expectTypeOf(events[0]!.name).toEqualTypeOf<'Transfer' | 'Approval'>()
  expectTypeOf((await indexer.events.list({ event: ['token.Approval'] })).events[0]!.name).toEqualTypeOf<'Approval'>()
  // @ts-expect-error no such event
  indexer.events.subscribe({ event: ['token.Transfer', 'token.Mint'] })
})

test('a sum is typed as a bigint too where it can pass the safe integers', async () => {
  const fields = { id: 'uint16', seconds: 'uint48?', price: 'float64' } as const
  const { db } = await connect({
    name,
    processor: defineProcessor({ chainId: 1, contracts: {}, entities: { stake: { key: 'id', fields } } }),
  })
  expectTypeOf(await db.stake.sum('id')).toEqualTypeOf<number>()
  expectTypeOf(await db.stake.sum('price')).toEqualTypeOf<number>()
  expectTypeOf(await db.stake.sum('seconds')).toEqualTypeOf<number | bigint>()
})

test('a processor that is a function needs its params, in any case', async () => {
  const perAccount = (_: { me: Address }) => processor
  const indexer = await connect({ name, processor: perAccount, params: { me: CHECKSUMMED } })
  expectTypeOf(await indexer.db.balance.get(CHECKSUMMED)).toEqualTypeOf<Balance | undefined>()
  // @ts-expect-error no params
  connect({ name, processor: perAccount })
  // @ts-expect-error a disconnected wallet
  connect({ name, processor: perAccount, params: { me: undefined } })
})

test('a URL gives loose types, unless the processor is named', async () => {
  for (const indexer of [
    await connect({ name, processor: '/p.js' }),
    await connect({ name, processor: { url: '/p.js' } }),
  ]) {
    expectTypeOf((await indexer.db.anything!.get(1))?.field).toBeAny()
  }
  const typed = await connect<typeof processor>({ name, processor: new URL('/p.js', location.href) })
  expectTypeOf(await typed.db.balance.get(CHECKSUMMED)).toEqualTypeOf<Balance | undefined>()
})

test('a plain processor has typed events and no tables', async () => {
  const indexer = await connect({
    name,
    processor: { chainId: 1, contracts: { token: { abi: erc20Abi, startBlock: 0 } } },
  })
  expectTypeOf((await indexer.events.list()).events[0]!.name).toEqualTypeOf<'Transfer' | 'Approval'>()
  // @ts-expect-error no entities
  indexer.db.balance
})

test('hooks and query options carry the types', () => {
  const { indexer } = useIndexer({ name, processor })
  expectTypeOf(useRows(indexer, 'balance').data!.rows).toEqualTypeOf<Balance[]>()
  expectTypeOf(useEvents(indexer, { event: 'token.Approval' }).data!.events[0]!.args.spender).toEqualTypeOf<Address>()
  expectTypeOf(rowQuery(indexer, 'balance', CHECKSUMMED).queryFn).returns.resolves.toEqualTypeOf<Balance | null>()
})
