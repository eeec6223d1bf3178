import { spawn } from 'node:child_process'
import { createRequire } from 'node:module'
import { foundry } from 'viem/chains'
import { driveNode } from './real-node.js'

const launcher = createRequire(import.meta.url).resolve('@foundry-rs/anvil/bin.mjs')

/** Starts a real node on loopback, with ten unlocked accounts. It mines each transaction at once, unless `args` differ. */
export async function startAnvil({ port = 0, chainId = foundry.id, args = [] } = {}) {
  const child = spawn(process.execPath, [launcher, `--port=${port}`, `--chain-id=${chainId}`, ...args], {
    env: { ...process.env, TARGET_TOOL: 'anvil' },
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  const node = await driveNode('anvil', child, chainId)
  return {
    ...node,
    /** Replaces the last `depth` blocks with as many new ones; the first of them holds `transactions`. */
    reorg: (depth, transactions = []) =>
      node.rpc(
        'anvil_reorg',
        depth,
        transactions.map((transaction) => [transaction, 0]),
      ),
  }
}
