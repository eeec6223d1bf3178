// The app fetches the logs itself and pushes them. Only the pushes and the fold are timed.
import { ms, ratio } from '../figures.js'

export const rounds = 1

async function pushAll({ rpc, ...options }, ranges, head) {
  const call = bench.rpcAt(rpc)
  const hex = (number) => `0x${number.toString(16)}`
  const hash = async (number) =>
    number < 0 ? `0x${'0'.repeat(64)}` : (await call('eth_getBlockByNumber', hex(number), false)).hash
  globalThis.indexer = await tabfold.connect(options)
  const [{ stream, filters }] = await indexer.ingest.streams()
  let total = 0
  for (const [fromBlock, toBlock] of ranges) {
    const logs = await call('eth_getLogs', { ...filters[0], fromBlock: hex(fromBlock), toBlock: hex(toBlock) })
    const batch = {
      stream,
      fromBlock,
      toBlock,
      head,
      finalized: head - 64,
      parentHash: await hash(fromBlock - 1),
      toHash: await hash(toBlock),
      logs,
    }
    const pushed = await bench.timed(() =>
      indexer.ingest.push(batch).then(({ accepted }) => accepted && indexer.synced(toBlock)),
    )
    if (pushed.value === false) throw new Error(`The batch from block ${fromBlock} was not accepted`)
    total += pushed.ms
  }
  return total
}

export async function round(lab) {
  const workload = await lab.workload()
  const bare = await lab.baseline('bare', workload)
  const { options, open } = await lab.origin(workload)
  const tab = await open()
  const pushed = await tab.run(pushAll, options, await workload.rpc('bench_bestRanges'), workload.head)
  await lab.check(tab, workload)
  return [ms('bare loop', bare), ms('pushing', pushed), ratio('pushing / bare loop', pushed / bare)]
}
