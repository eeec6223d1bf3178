import { alice, bob, carol, expect, expectedBalances, test, tokenProcessor, transfer } from '../support/index.js'
import { compile } from '../support/solidity.js'

const { Token } = compile(new URL('../support/contracts/Token.sol', import.meta.url))

const last = (recording) => async () => (await recording()).at(-1)
const values = (items) => items.flatMap(({ events = [] }) => events.map(({ args }) => args.value))

function rebuild(items) {
  const view = new Map()
  for (const { rows, puts = rows, deletes = [] } of items) {
    for (const key of deletes) view.delete(key)
    for (const row of puts) view.set(row.owner, row)
  }
  return [...view.keys()].sort().map((owner) => view.get(owner))
}

async function mine(node, indexer, ...logs) {
  node.mine(logs)
  await indexer.synced()
}

test('a watch is silent until its rows change, and outlives the worker', async ({ node, connect, browser }) => {
  const indexer = await connect()
  await mine(node, indexer, transfer(alice, bob, 5n))
  const pages = await indexer.record('db.balance.watch', { where: { owner: bob } })
  const amounts = async () => (await pages()).filter(({ caughtUp }) => caughtUp).map(({ rows }) => rows[0].amount)
  await mine(node, indexer, transfer(alice, carol, 1n))
  await mine(node, indexer, transfer(alice, bob, 1n))
  expect(await amounts()).toEqual([5n, 6n])

  await browser.killWorkers(indexer.tab)
  await mine(node, indexer, transfer(alice, bob, 1n))
  expect((await amounts()).at(-1)).toBe(7n)
  await pages.stop()
  await mine(node, indexer, transfer(alice, bob, 1n))
  expect((await amounts()).at(-1)).toBe(7n)
})

test('iterators follow a reorg, each by its confirmations, and end cleanly on close', async ({ node, connect }) => {
  const indexer = await connect()
  for (const value of [1n, 2n, 3n]) await mine(node, indexer, transfer(alice, value < 3n ? bob : carol, value))
  const rows = await indexer.record('db.balance.subscribe', { seed: true })
  const gatedRows = await indexer.record('db.balance.subscribe', { seed: true, confirmations: 2 })
  const events = await indexer.record('events.subscribe', { from: 'start' })
  const gated = await indexer.record('events.subscribe', { event: 'token.Transfer', confirmations: 2 })
  await expect.poll(async () => values(await events())).toEqual([1n, 2n, 3n])

  node.reorg(1, [[transfer(alice, bob, 4n)], [], []])
  await expect.poll(async () => values(await gated())).toEqual([2n, 4n])
  await expect.poll(async () => values(await events())).toEqual([1n, 2n, 3n, 4n])
  expect(await events()).toContainEqual({ kind: 'rolledBack', forkPoint: 2, cursor: expect.any(String) })
  expect((await rows()).slice(0, 2)).toMatchObject([
    { kind: 'seed', at: 'origin' },
    { kind: 'rolledBack', forkPoint: 2, deletes: [carol] },
  ])
  for (const view of [rows, gatedRows]) expect(rebuild(await view())).toEqual(expectedBalances(node))
  expect([...(await gated()), ...(await gatedRows())].map(({ kind }) => kind)).not.toContain('rolledBack')

  await indexer.close()
  for (const items of [rows, gatedRows, events, gated]) await expect.poll(last(items)).toEqual({ done: true })
})

test('events resume after a dead worker and a reload, where rows must fail', async ({ node, connect, browser }) => {
  const indexer = await connect()
  await mine(node, indexer, transfer(alice, bob, 1n))
  const events = await indexer.record('events.subscribe', {})
  const rows = await indexer.record('db.balance.subscribe', {})
  await mine(node, indexer, transfer(alice, bob, 2n))
  await expect.poll(async () => values(await events())).toEqual([2n])
  await browser.killWorkers(indexer.tab)
  await mine(node, indexer, transfer(alice, bob, 3n))
  await expect.poll(async () => values(await events())).toEqual([2n, 3n])
  expect((await last(rows)()).error).toMatchObject({ code: 'SUBSCRIPTION_LOST', retryable: true })

  const { cursor } = await last(events)()
  await indexer.tab.reload()
  node.mine([transfer(alice, bob, 4n)])
  const resumed = await (await connect({ tab: indexer.tab })).record('events.subscribe', { from: cursor })
  await expect.poll(async () => values(await resumed())).toEqual([4n])
})

test('an iterator is in force before its first `next`, and misses nothing while unread', async ({ node, connect }) => {
  const indexer = await connect()
  await indexer.synced()
  await indexer.tab.run(async () => {
    globalThis.feeds = [indexer.events.subscribe(), indexer.db.balance.subscribe()]
    await indexer.coherence()
  })
  // More items than the worker sends without credit.
  for (let block = 1; block <= 50; block++) node.mine(Array(block === 1 ? 1 : 2).fill(transfer(alice, bob, 1n)))
  await indexer.synced()
  const taken = await indexer.tab.run(async () => {
    const [events, blocks] = [[], []]
    for await (const item of feeds[0]) if (events.push(...item.events) >= 99) break
    for await (const item of feeds[1]) if (blocks.push(item.block) >= 50) break
    return { events: events.length, blocks, after: await feeds[0].next() }
  })
  const blocks = Array.from({ length: 50 }, (_, index) => index + 1)
  expect(taken).toEqual({ events: 99, blocks, after: { done: true } })
})

test('a listener may cancel, subscribe and throw from its own callback', async ({ node, connect }) => {
  const indexer = await connect()
  await mine(node, indexer, transfer(alice, bob, 1n))
  await indexer.tab.run((owner) => {
    globalThis.heard = { once: [], inner: [], thrower: [], moves: [] }
    const watch = (name, then) =>
      indexer.db.balance.watch({ where: { owner } }, ({ rows }) => {
        heard[name].push(rows[0].amount)
        then?.()
      })
    const fail = () => {
      throw new Error('a fault of the app')
    }
    watch('thrower', fail)
    const stop = watch('once', () => {
      stop()
      watch('inner')
    })
    indexer.onStateMoved(fail)
    indexer.onStateMoved(({ block }) => heard.moves.push(block))
  }, bob)
  await expect.poll(() => indexer.tab.run(() => heard.inner)).toEqual([1n])
  await mine(node, indexer, transfer(alice, bob, 1n))
  expect(await indexer.tab.run(() => heard)).toEqual({ once: [1n], inner: [1n, 2n], thrower: [1n, 2n], moves: [2] })
})

test('a halted fold and a bad query each make an iterator throw', async ({ node, connect }) => {
  const on = {
    'token.Transfer'() {
      throw new Error('cannot fold this')
    },
  }
  const indexer = await connect({ processor: tokenProcessor({ on }) })
  await indexer.synced()
  const error = (items) => async () => (await last(items)())?.error?.code
  const feeds = [await indexer.record('events.subscribe', {}), await indexer.record('db.balance.subscribe', {})]
  await expect.poll(error(await indexer.record('events.subscribe', { from: 'then' }))).toBe('INVALID_CURSOR')
  const everyone = await indexer.record('db.balance.watch', { where: { owner: undefined } })
  await expect.poll(error(everyone)).toBe('INVALID_QUERY')
  node.mine([transfer(alice, bob, 1n)])
  for (const feed of feeds) await expect.poll(error(feed)).toBe('HANDLER_FAILED')
  await expect.poll(error(await indexer.record('events.subscribe', {}))).toBe('HANDLER_FAILED')
})

test("a real node's head, fees and transactions are followed to the end", async ({ anvil, connect }) => {
  const [sender, recipient] = anvil.accounts
  const token = await anvil.deploy(Token, [10n ** 30n])
  const processor = tokenProcessor({ contract: { abi: Token, address: token.address, startBlock: token.startBlock } })
  const indexer = await connect({ processor, rpc: anvil.url, finality: 5 })
  await anvil.rpc('evm_setAutomine', false)
  await anvil.mine(2)
  await indexer.synced()

  const sign = (value, nonce, fee) =>
    anvil.rpc('eth_signTransaction', {
      ...token.transaction('transfer', [recipient, value], sender),
      nonce,
      gas: '0x20000',
      maxFeePerGas: fee,
      maxPriorityFeePerGas: fee,
    })
  const signed = await sign(7n, '0x1', '0x100000000')
  const hash = await anvil.rpc('eth_sendRawTransaction', signed)
  // An optimistic balance, as a page would paint it once each task's listeners have run.
  await indexer.tab.run(
    (transaction, owner) => {
      globalThis.painted = new Set()
      let [amount, indexed] = [0n, false]
      const paint = () => queueMicrotask(() => painted.add(amount + (indexed ? 0n : 7n)))
      indexer.db.balance.watch({ where: { owner } }, ({ rows }) => {
        amount = rows[0]?.amount ?? 0n
        paint()
      })
      indexer.onTransaction(transaction, (status) => {
        indexed = status.indexed
        paint()
      })
    },
    hash,
    recipient,
  )
  const status = last(await indexer.record('onTransaction', hash))
  const pending = { status: 'pending', blockNumber: null, success: null, indexed: false }
  await expect.poll(status).toEqual(pending)
  await anvil.mine()
  await expect.poll(status).toEqual({ status: 'included', blockNumber: 4, success: true, indexed: true })

  await anvil.reorg(1)
  await expect.poll(status).toMatchObject({ blockNumber: null, indexed: false })
  await anvil.rpc('eth_sendRawTransaction', signed)
  await expect.poll(status).toEqual(pending)
  await anvil.mine()
  await expect.poll(status).toEqual({ status: 'included', blockNumber: 5, success: true, indexed: true })
  await anvil.mine(5)
  await expect.poll(status).toEqual({ status: 'final', blockNumber: 5, success: true, indexed: true })
  expect(await indexer.tab.run(() => [...painted])).toEqual([7n])

  const slow = await anvil.rpc('eth_sendRawTransaction', await sign(1n, '0x2', '0x100000000'))
  const replaced = last(await indexer.record('onTransaction', { hash: slow, from: sender, nonce: 2 }))
  await expect.poll(replaced).toEqual(pending)
  await anvil.rpc('eth_sendRawTransaction', await sign(2n, '0x2', '0x200000000'))
  await anvil.mine()
  await expect.poll(replaced).toEqual({ ...pending, status: 'replaced' })

  await indexer.synced()
  const {
    hash: top,
    timestamp,
    baseFeePerGas,
    gasLimit,
    gasUsed,
    blobGasUsed,
    excessBlobGas,
  } = await anvil.client.getBlock()
  await expect
    .poll(last(await indexer.record('onHead')))
    .toEqual({ number: 11, hash: top, timestamp: Number(timestamp), settled: 6, indexed: 11 })
  await expect
    .poll(last(await indexer.record('onChainParams')))
    .toEqual({ blockNumber: 11, baseFeePerGas, gasLimit, gasUsed, blobGasUsed, excessBlobGas })
})
