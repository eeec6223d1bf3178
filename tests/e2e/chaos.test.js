import { setTimeout as sleep } from 'node:timers/promises'
import {
  allRows,
  expect,
  expectedBalances,
  Hangup,
  HttpReply,
  js,
  mineHistory,
  RpcError,
  randomTransfers,
  seeded,
  test,
  tokenProcessor,
} from '../support/index.js'

// The seed decides what is done and in which order. The browser decides where each kill lands.
const [seed, tabCount, kills] = (process.env.TABFOLD_CHAOS ?? '1,3,12').split(',').map(Number)

/** Each edition has other rows, and the odd ones another stream. Some events need a `read`, which answers 1. */
const edition = (number) => js`({
  ...${tokenProcessor({ contract: { startBlock: number % 2 } })},
  on: {
    async 'token.Transfer'({ address, args: { from, to, value } }, { db, read }) {
      const abi = ['function one() view returns (uint256)']
      const one = value % 16n === 0n ? await read({ address, abi, functionName: 'one' }) : 1n
      const change = value * one * ${BigInt(number)}
      db.balance.set({ owner: from, amount: (db.balance.get(from)?.amount ?? 0n) - change })
      db.balance.set({ owner: to, amount: (db.balance.get(to)?.amount ?? 0n) + change })
    },
  },
})`

/** Runs in a tab: keeps the views that an app would, and notes whatever no fault excuses. */
function keepViews() {
  const views = { watched: undefined, events: [], wrongs: [] }
  globalThis.views = views
  const wrong = (place) => (error) => views.wrongs.push(`${place}: ${error.code} ${error.message}`)
  const checkWhole = ({ rows, block }) => {
    if (rows.reduce((sum, { amount }) => sum + amount, 0n) !== 0n) views.wrongs.push(`half of block ${block}`)
    return rows
  }
  indexer.onStatus(({ phase, error }) => phase === 'halted' && wrong('status')(error))
  indexer.db.balance.watch({}, (answer) => Object.assign(views, { watched: checkWhole(answer) }), wrong('watch'))
  indexer.onStateMoved(() =>
    indexer.db.balance.list().then(checkWhole, (error) => error.code === 'WORKER_FAILED' || wrong('read')(error)),
  )
  const follow = async () => {
    views.events = []
    for await (const item of indexer.events.subscribe({ from: 'start' })) {
      if (item.kind === 'events') views.events.push(...item.events)
      else views.events = views.events.filter(({ blockNumber }) => blockNumber <= item.forkPoint)
    }
  }
  // A promotion to another stream ends a subscription, and the app starts again.
  const again = (error) =>
    ['SUBSCRIPTION_LOST', 'INVALID_CURSOR'].includes(error.code) ? follow().catch(again) : wrong('events')(error)
  follow().catch(again)
}

const healthy = { down: false, lag: 0, latency: 0, blockCap: Infinity, intercept: (_, next) => next() }

function nodeFault(random) {
  const sometimes = (make) => ({
    intercept(_, next) {
      if (random(4) === 0) throw make()
      return next()
    },
  })
  const faults = [
    { down: true },
    { lag: 1 + random(4) },
    { latency: random(300) },
    { blockCap: 50 + random(100) },
    sometimes(() => new Hangup()),
    sometimes(() => new HttpReply({ status: 429 })),
    sometimes(() => new RpcError(-32603, 'internal error')),
  ]
  return { ...healthy, ...faults[random(faults.length * 2)] }
}

test(`${tabCount} tabs end exact after ${kills} kills among reorgs, deploys and node faults (seed ${seed})`, {
  timeout: 120_000 + kills * 10_000,
}, async ({ browser, node, site, open, connect }) => {
  const random = seeded(seed)
  const block = () => randomTransfers(random, random(4))
  const done = { kills: 0, reorgs: 0, deploys: 0, replacedTabs: 0 }
  const wrongs = []
  let current = 1
  node.call = () => `0x${'1'.padStart(64, '0')}`
  mineHistory(node, 100, { seed })

  async function visit() {
    const tab = await open()
    // A first `connect` gives up when five workers in a row die as they start.
    const insist = () =>
      connect({ tab, processor: edition(current) }).catch((error) => {
        if (error.code !== 'WORKER_FAILED') throw error
        return insist()
      })
    const indexer = await insist()
    await indexer.tab.run(keepViews)
    return indexer
  }
  const tabs = []
  while (tabs.length < tabCount) tabs.push(await visit())
  const bystander = await open()

  async function kill(random) {
    while (done.kills < kills) {
      // Some workers are caught as they start. Others get to work, however slow the machine.
      const asked = node.httpRequests
      if (random(5) === 0) while (node.httpRequests < asked + 2) await sleep(20)
      await sleep(random(600))
      done.kills += await browser.killWorkers(bystander)
    }
  }
  async function mine(random) {
    while (done.kills < kills) {
      await sleep(random(300))
      if (random(6) === 0) Object.assign(node, nodeFault(seeded(random(1e9))))
      if (random(8) > 0) node.mine(block())
      else {
        const depth = 1 + random(random(5) === 0 ? 40 : 4)
        node.reorg(depth, Array.from({ length: depth + 1 }, block))
        done.reorgs++
      }
    }
  }
  async function comeAndGo(random) {
    while (done.kills < kills) {
      await sleep(random(2000))
      const [{ tab }] = tabs.splice(random(tabs.length), 1)
      wrongs.push(...(await tab.run(() => views.wrongs)))
      await tab.close()
      if (done.replacedTabs++ % 3 === 0) current = 1 + ++done.deploys
      tabs.push(await visit())
    }
  }
  await Promise.all([kill, mine, comeAndGo].map((mischief, index) => mischief(seeded(seed * 4 + index + 1e6))))

  Object.assign(node, healthy)
  node.mine(randomTransfers(random, 2))
  await tabs.at(-1).synced(node.head)
  const rows = expectedBalances(node).map(({ owner, amount }) => ({ owner, amount: amount * BigInt(current) }))
  const events = node.chain.logs().map((log) => `${log.blockHash} ${Number(log.logIndex)} ${BigInt(log.data)}`)
  const eventsOf = () => views.events.map((event) => `${event.blockHash} ${event.logIndex} ${event.args.value}`)
  for (const indexer of tabs) {
    expect([...wrongs, ...(await indexer.tab.run(() => views.wrongs))]).toEqual([])
    expect(await allRows(indexer)).toEqual(rows)
    await expect.poll(() => indexer.tab.run(() => views.watched)).toEqual(rows)
    await expect.poll(() => indexer.tab.run(eventsOf)).toEqual(events)
    await expect.poll(() => indexer.status).toMatchObject({ phase: 'live', indexed: node.head, error: null })
  }
  expect(site.console.filter(({ level }) => level === 'uncaught')).toEqual([])
  expect((await tabs[0].inspect()).tabs).toBe(tabCount)
  if (process.env.TABFOLD_CHAOS) console.log({ seed, ...done, blocks: node.head, events: events.length })
})
