import { mkdirSync } from 'node:fs'
import { join } from 'node:path'
import { ensurePackages } from '../setup/packages.js'
import { root } from '../shell.js'
import { buildWasm } from './wasm.js'

/** Builds dist/. A quick build has the same files, unoptimised and with debug assertions. */
export async function build({ quick = false } = {}) {
  ensurePackages()
  mkdirSync(join(root, 'dist'), { recursive: true })
  await buildWasm({ quick })
  // It imports esbuild, which may only just have been installed.
  const { buildJavaScript } = await import('./javascript.js')
  await buildJavaScript({ quick })
}
