import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { root, run } from '../shell.js'

const packagesIn = (lockFile) => (existsSync(lockFile) ? JSON.parse(readFileSync(lockFile, 'utf8')).packages : {})

/** Installs a folder's npm packages, unless the locked versions are already there. */
export function ensurePackages(folder = root) {
  const installed = packagesIn(join(folder, 'node_modules', '.package-lock.json'))
  const missing = Object.entries(packagesIn(join(folder, 'package-lock.json'))).some(
    ([path, locked]) => path && !locked.optional && installed[path]?.version !== locked.version,
  )
  if (!missing) return
  // `npm pack --dry-run` and `npm install --global` hand their settings down to this install.
  const settings = ['--include=dev', '--dry-run=false', '--global=false']
  run('npm', ['ci', '--ignore-scripts', '--no-audit', '--no-fund', ...settings], { cwd: folder })
}
