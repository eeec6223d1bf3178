// What 1,000 live queries that a block leaves alone add to it.
import { deepEqual, equal } from 'node:assert/strict'
import { ms } from '../figures.js'
import { scoreChanges, syncScores, topOf, watchTop } from '../scores.js'

export const size = 2_000

async function watchIdly(count) {
  globalThis.answers = 0
  const firstAnswer = (index) =>
    new Promise((resolve, reject) => {
      const id = 10_000 + 50 * index
      const where = index % 2 ? { id } : { id: { gte: id, lt: id + 10 } }
      indexer.db.item.watch({ where }, () => resolve(answers++), reject)
    })
  await Promise.all(Array.from({ length: count }, (_, index) => firstAnswer(index)))
}

export async function round(lab) {
  const workload = await lab.workload()
  const { tab } = await syncScores(lab, workload, 100_000)
  const change = await watchTop(tab, workload)
  // To warm up.
  await change(scoreChanges(0, 50))
  const without = await change(scoreChanges(50, 100))
  await tab.run(watchIdly, 1000)
  const changes = scoreChanges(150, 100)
  const beside = await change(changes)

  deepEqual(beside.rows, topOf(changes))
  equal(await tab.run(() => answers), 1000)
  return [
    ms('a block', without.ms),
    ms('with 1,000 idle queries', beside.ms),
    ms('added', beside.ms - without.ms, { atMost: 1 }),
  ]
}
