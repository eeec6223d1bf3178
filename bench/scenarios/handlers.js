// What each way of writing a handler adds to a cold sync. All keep the reference balances.
import { js } from '../../tests/support/source.js'
import { tokenProcessor } from '../../tests/support/token.js'
import { ms, number } from '../figures.js'

export const size = 20_000
export const rounds = 1

const keep = tokenProcessor().on['token.Transfer']
const call = { abi: ['function decimals() view returns (uint8)'], functionName: 'decimals' }

const ways = {
  async: js`async (event, context) => (${keep})(event, context)`,
  'a list in each': js`(event, context) => {
    context.db.balance.list({ where: { owner: { gte: event.args.to } }, limit: 3 })
    ;(${keep})(event, context)
  }`,
  'a read in one of ten': js`async (event, context) => {
    if (event.logIndex % 10 === 0) await context.read({ address: event.address, ...${call} })
    ;(${keep})(event, context)
  }`,
}

const callInTurn = (url, calls) =>
  bench.timed(async () => {
    const call = { to: `0x${'11'.repeat(20)}`, data: '0x313ce567' }
    for (let made = 0; made < calls; made++) await bench.rpcAt(url)('eth_call', call, 'latest')
  })

export async function round(lab) {
  const workload = await lab.workload()
  const figures = [ms('plain', (await lab.sync(workload)).ms)]
  for (const [name, handler] of Object.entries(ways)) {
    const sync = await lab.sync(workload, { processor: tokenProcessor({ on: { 'token.Transfer': handler } }) })
    await lab.check(sync.tab, workload)
    figures.push(ms(name, sync.ms))
    const { calls } = sync.requests
    if (calls > 0) {
      const bare = await sync.tab.run(callInTurn, workload.url, calls)
      figures.push(number('eth_call requests', calls), ms('as many in a bare loop', bare.ms))
    }
    await sync.tab.close()
  }
  return figures
}
