// What following a chain costs while it makes no block.
import { ok } from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { median, number } from '../figures.js'

export const size = 2_000
export const rounds = 1

export async function round(lab) {
  const workload = await lab.workload()
  await lab.sync(workload, { pollInterval: 50 })
  // The median leaves out the one time that blocks near the head are read again.
  const costs = []
  while (costs.length < 7) {
    await sleep(500)
    const { http, polls } = await workload.rpc('bench_takeRequests')
    ok(polls > 0, 'The indexer does not poll')
    costs.push(http / polls)
  }
  return [number('HTTP requests a poll', median(costs), { atMost: 1 })]
}
