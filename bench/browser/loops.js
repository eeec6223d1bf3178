// Loops that store nothing, check nothing, and are told the best ranges beforehand.
import { parseEventLogs, toHex } from 'viem'
import { balancesDigest, plainFold, post } from '../plain.js'
import { serve } from './serve.js'

async function timeRanges({ rpc, filter, ranges }, take) {
  const started = performance.now()
  for (const [from, to] of ranges) {
    await take(await post(rpc, 'eth_getLogs', [{ ...filter, fromBlock: toHex(from), toBlock: toHex(to) }]))
  }
  return performance.now() - started
}

serve({
  floor: async (task) => ({ ms: await timeRanges(task, (response) => response.arrayBuffer()) }),

  async bare(task) {
    const balances = new Map()
    const ms = await timeRanges(task, async (response) => {
      for (const { topics, data } of (await response.json()).result) {
        const from = topics[1].slice(26)
        const to = topics[2].slice(26)
        const value = BigInt(data)
        balances.set(from, (balances.get(from) ?? 0n) - value)
        balances.set(to, (balances.get(to) ?? 0n) + value)
      }
    })
    return { ms, digest: balancesDigest([...balances].map(([owner, amount]) => [`0x${owner}`, amount])) }
  },

  async viem(task) {
    const { default: processor } = await import(task.processor)
    const items = Object.values(processor.contracts).flatMap((contract) => contract.abi)
    const abi = [...new Map(items.map((item) => [item.name, item])).values()]
    const fold = plainFold(processor)
    const ms = await timeRanges(task, async (response) => {
      for (const { address, eventName, args, blockNumber, logIndex } of parseEventLogs({
        abi,
        logs: (await response.json()).result,
      })) {
        fold.apply({ address, name: eventName, args, blockNumber: Number(blockNumber), logIndex: Number(logIndex) })
      }
    })
    return { ms, digest: fold.digest() }
  },
})
