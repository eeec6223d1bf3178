// The same number of logs over a factory's children, and on one contract.
import { ms, number, ratio } from '../figures.js'

export const shapes = ['factory']

export async function round(lab) {
  const single = await lab.sync(await lab.workload({ shape: 'reference' }))
  await single.tab.close()
  const children = await lab.sync(await lab.workload())
  return [
    ms('one contract', single.ms),
    ms('children', children.ms),
    ratio('children / one contract', children.ms / single.ms, { atMost: 2 }),
    number('eth_getLogs calls', children.requests.getLogs),
  ]
}
