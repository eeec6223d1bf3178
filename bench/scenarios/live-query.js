// A live top 20 over 100,000 rows takes a one-row change, beside @tanstack/db. Both are timed inside their worker.
import { deepEqual } from 'node:assert/strict'
import { ms, ratio } from '../figures.js'
import { scoreChanges, scoreRow, syncScores, topOf, watchTop } from '../scores.js'

export const size = 2_000

export async function round(lab) {
  const workload = await lab.workload()
  const rows = Array.from({ length: 100_000 }, (_, id) => scoreRow(id))
  const changes = scoreChanges(0, 200)
  const { tab } = await syncScores(lab, workload, rows.length)
  const own = await (await watchTop(tab, workload))(changes)
  const peer = await tab.run((task) => bench.attach('/tanstack.js').ask(task), { job: 'liveTop', rows, changes })

  deepEqual(own.rows, topOf(changes))
  deepEqual(
    peer.ids,
    own.rows.map(({ id }) => id),
  )
  return [
    ms('@tanstack/db', peer.ms),
    ms('tabfold', own.ms),
    ratio('tabfold / @tanstack/db', own.ms / peer.ms, { atMost: 0.5 }),
  ]
}
