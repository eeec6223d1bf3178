// A new deploy folds the stored stream, while a tab of the old one reads.
import { notEqual } from 'node:assert/strict'
import { alice } from '../../tests/support/token.js'
import { ms, number, percentile, ratio } from '../figures.js'

export async function round(lab) {
  const workload = await lab.workload()
  const bare = await lab.baseline('bare', workload)
  const { tab: oldTab, site, options, open } = await lab.sync(workload)
  const path = new URL(options.processor).pathname
  site.files.set('/next.js', `${site.files.get(path)}// another deploy`)
  const tab = await open()

  const incumbent = await oldTab.run((key) => {
    globalThis.stopReading = bench.keepReading(indexer, key)
    return indexer.status.generation
  }, alice)
  const refold = await tab.run(
    (given) =>
      bench.timed(async () => {
        globalThis.indexer = await tabfold.connect(given)
        await indexer.synced()
      }),
    { ...options, processor: `${site.url}/next.js` },
  )
  const reads = await oldTab.run(() => stopReading())

  notEqual((await tab.run(() => indexer.generations.slots())).canonical, incumbent)
  await lab.check(tab, workload)
  const { ranges } = await workload.rpc('bench_takeRequests')
  return [
    ms('bare loop', bare),
    ms('folding again', refold.ms),
    ratio('folding again / bare loop', refold.ms / bare, lab.size >= 200_000 && { atMost: 0.35 }),
    ms("the old tab's reads, p99", percentile(reads, 0.99), { atMost: 16 }),
    number('requests for history', ranges.filter(([from]) => from < workload.head - 1000).length, { atMost: 0 }),
  ]
}
