// Reads, and the tab's own thread, during a cold sync.
import { alice } from '../../tests/support/token.js'
import { ms, number, percentile } from '../figures.js'

async function readWhileSyncing(options, key) {
  let longTasks
  if (PerformanceObserver.supportedEntryTypes.includes('longtask')) {
    longTasks = 0
    new PerformanceObserver((list) => {
      longTasks += list.getEntries().length
    }).observe({ type: 'longtask' })
  }
  globalThis.indexer = await tabfold.connect(options)
  const stop = bench.keepReading(indexer, key)
  await indexer.synced()
  return { reads: await stop(), longTasks }
}

export async function round(lab) {
  const workload = await lab.workload()
  const { options, open } = await lab.origin(workload)
  const tab = await open()
  const { reads, longTasks } = await tab.run(readWhileSyncing, options, alice)
  await lab.check(tab, workload)
  return [
    number('reads', reads.length),
    ms('median', percentile(reads, 0.5)),
    ms('p99', percentile(reads, 0.99), { atMost: 16 }),
    ms('slowest', percentile(reads, 1)),
    ...(longTasks === undefined ? [] : [number('long tasks in the tab', longTasks, { atMost: 0 })]),
  ]
}
