import { spawn } from 'node:child_process'
import { join } from 'node:path'
import { root } from '../../scripts/shell.js'
import { driveNode } from './real-node.js'

/** Starts Hardhat's node on loopback. As a library it needs no compiler, and reports to no one. */
export function startHardhat() {
  const script = "require('hardhat').run('node', { hostname: '127.0.0.1', port: 0 })"
  const env = { ...process.env, HARDHAT_CONFIG: join(root, 'tests/support/hardhat.config.cjs') }
  return driveNode('hardhat', spawn(process.execPath, ['-e', script], { cwd: root, env }))
}
