// One more tab beside a running indexer: from `connect` to the first row.
import { deepEqual } from 'node:assert/strict'
import { median, ms, ratio } from '../figures.js'

export async function round(lab) {
  const { tab: first, options, open } = await lab.sync(await lab.workload())
  const [row] = (await first.run(() => indexer.db.balance.list({ limit: 1 }))).rows
  await first.run((payload) => bench.attach('/empty.js').ask({ job: 'keep', payload }), row)

  async function inNewTab(...call) {
    const tab = await open()
    const { ms: time, value } = await tab.run(...call)
    deepEqual(value, row)
    await tab.close()
    return time
  }

  const [empty, own] = [[], []]
  while (own.length < 7) {
    empty.push(await inNewTab(() => bench.timed(() => bench.attach('/empty.js').ask({ job: 'echo' }))))
    own.push(
      await inNewTab(
        (given, key) => bench.timed(async () => (await tabfold.connect(given)).db.balance.get(key)),
        options,
        row.owner,
      ),
    )
  }
  return [
    ms('attaching to an empty worker', median(empty)),
    ms('tabfold', median(own)),
    ratio('tabfold / empty worker', median(own) / median(empty), { atMost: 2 }),
  ]
}
