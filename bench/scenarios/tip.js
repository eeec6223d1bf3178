// From the node giving out a block's logs to the last of ten tabs being told.
import { equal } from 'node:assert/strict'
import { alice, bob, transfer } from '../../tests/support/token.js'
import { median, ms } from '../figures.js'

export const sizes = [2_000, 200_000]

const blocks = 30

async function listen(options) {
  globalThis.indexer = await tabfold.connect(options)
  globalThis.empty = bench.attach('/empty.js')
  globalThis.told = { bare: {}, own: {} }
  empty.onBroadcast = ({ block }) => Object.assign(told.bare, { [block]: bench.now() })
  indexer.onStateMoved(({ block }) => Object.assign(told.own, { [block]: bench.now() }))
  await empty.ask({ job: 'echo' })
}

async function mineBlocks(rpc, log, count) {
  const call = bench.rpcAt(rpc)
  const pause = () => new Promise((resolve) => setTimeout(resolve, 30))
  const served = { bare: {}, own: {} }
  for (const kind of ['own', 'bare']) {
    for (let mined = 0; mined < count; mined++) {
      const block = await call('bench_mine', [log])
      await (kind === 'own' ? indexer.synced() : empty.ask({ job: 'broadcast', rpc, block }))
      await pause()
      served[kind][block] = await call('bench_servedAt')
    }
  }
  return served
}

export async function round(lab) {
  const workload = await lab.workload()
  // The indexer looks at the head only when `synced` asks, so it stays out of the bare broadcasts.
  const { tab: first, options, open } = await lab.sync(workload, { pollInterval: 600_000 })
  const tabs = [first]
  while (tabs.length < 10) tabs.push(await open())
  for (const tab of tabs) await tab.run(listen, options)

  const served = await first.run(mineBlocks, workload.url, transfer(alice, bob, 1n), blocks)
  const told = await Promise.all(tabs.map((tab) => tab.run(() => globalThis.told)))
  const [bare, own] = ['bare', 'own'].map((kind) => {
    const delays = Object.entries(served[kind]).map(
      ([block, at]) => Math.max(...told.map((tab) => tab[kind][block])) - at,
    )
    equal(delays.filter(Number.isFinite).length, blocks, `Some tab missed a ${kind} block`)
    return median(delays)
  })
  const row = await first.run((key) => indexer.db.balance.get(key, { wait: 'synced' }), bob)
  equal(row.amount, BigInt(2 * blocks))
  return [ms('a bare broadcast', bare), ms('tabfold', own), ms('tabfold - bare broadcast', own - bare, { atMost: 5 })]
}
