// The calls that change an indexer, each once.
import { deepEqual, equal } from 'node:assert/strict'
import { ms } from '../figures.js'

export const rounds = 1

async function measure(next, head) {
  const times = []
  const step = async (label, action) => times.push([label, (await bench.timed(action)).ms])
  const { generations } = indexer
  const { canonical: first } = await generations.slots()
  const caughtUp = () =>
    new Promise((resolve) => indexer.onStatus(({ successor }) => successor?.indexed === head && resolve()))

  await step('generations.add', () => generations.add({ processor: next }))
  await step('its fold', caughtUp)
  await step('generations.promote', async () => generations.promote((await generations.slots()).successor))
  await step('generations.promote, back', () => generations.promote(first))
  await step('generations.reclaim', () => generations.reclaim())
  await step('resync of the last 100 blocks', () =>
    indexer.resync({ fromBlock: head - 99 }).then(() => indexer.synced()),
  )
  return { times, isBack: (await generations.slots()).canonical === first }
}

export async function round(lab) {
  const workload = await lab.workload()
  const { tab, site, options } = await lab.sync(workload, { promotion: 'manual' })
  site.files.set('/next.js', `${site.files.get(new URL(options.processor).pathname)}// another deploy`)
  const { times, isBack } = await tab.run(measure, `${site.url}/next.js`, workload.head)
  equal(isBack, true)
  await lab.check(tab, workload)
  const destroyed = await tab.run(() => bench.timed(() => indexer.destroy()))
  deepEqual(await tab.run(() => tabfold.listIndexers()), [])
  return [...times, ['destroy', destroyed.ms]].map(([label, time]) => ms(label, time))
}
