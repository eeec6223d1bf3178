// Reads of a table of 1,000,000 rows, beside a worker that posts back the same payload.
import { deepEqual } from 'node:assert/strict'
import { megabytes, ms, ratio } from '../figures.js'
import { scoreRow, syncScores, topOf, topQuery } from '../scores.js'

export const size = 2_000
export const rounds = 1

const rows = 1_000_000

async function measure(read, argument) {
  const empty = bench.attach('/empty.js')
  const own = await bench.repeated(() => indexer.db.item[read](argument))
  await empty.ask({ job: 'keep', payload: own.value })
  return { own, echo: await bench.repeated(() => empty.ask({ job: 'echo', argument })) }
}

export async function round(lab) {
  const { tab, memory } = await syncScores(lab, await lab.workload(), rows)
  const get = await tab.run(measure, 'get', 654_321)
  const top = await tab.run(measure, 'list', topQuery)
  deepEqual(get.own.value, scoreRow(654_321))
  deepEqual(top.own.value.rows, topOf(Array.from({ length: rows }, (_, id) => scoreRow(id))))
  return [
    ms('get', get.own.ms),
    ratio('get / echo', get.own.ms / get.echo.ms, { atMost: 1.5 }),
    ms('indexed top 20', top.own.ms),
    ratio('indexed top 20 / echo', top.own.ms / top.echo.ms, { atMost: 2 }),
    megabytes('wasm memory', memory),
  ]
}
