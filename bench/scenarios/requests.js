// What a sync costs the node, beside the fewest calls that someone who knew the chain could make.
import { number } from '../figures.js'

export const rounds = 1

const chains = { steady: {}, capped: { blockCap: 2000 }, sparse: { pace: 'sparse' }, bursty: { pace: 'bursty' } }

export async function round(lab) {
  const figures = []
  for (const [name, { pace, ...caps }] of Object.entries(chains)) {
    const workload = await lab.workload({ pace })
    await workload.rpc('bench_reset')
    await workload.rpc('bench_set', caps)
    const fewest = (await workload.rpc('bench_bestRanges')).length
    await workload.rpc('bench_takeRequests')
    const { tab, requests } = await lab.sync(workload)
    await tab.run(() => indexer.close())
    figures.push(
      number(`${name}: eth_getLogs calls (fewest ${fewest})`, requests.getLogs, {
        atMost: Math.floor(1.3 * fewest + 12),
      }),
    )
  }
  return figures
}
