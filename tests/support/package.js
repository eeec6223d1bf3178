import { execFile } from 'node:child_process'
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { root } from '../../scripts/shell.js'

// An outside app is built by someone who is not inside `npm test` or Vitest.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package|lifecycle)_|npm_config_local_prefix|NODE_ENV|VITEST)/.test(name),
  ),
)

/** `name@version` for a package at the version that the checkout has. */
export const pinned = (name) =>
  `${name}@${JSON.parse(readFileSync(join(root, 'node_modules', name, 'package.json'), 'utf8')).version}`

/** Makes an app outside the checkout from `files`, and installs in it `packages` and the tarball of dist/ as it is. */
export async function createApp(files = {}, packages = []) {
  const folder = mkdtempSync(join(tmpdir(), 'tabfold-app-'))
  const run = async (command, ...args) => (await promisify(execFile)(command, args, { cwd: folder, env })).stdout
  const write = (path, text) => {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), text)
  }
  write('package.json', '{ "private": true, "type": "module" }')
  for (const [path, text] of Object.entries(files)) write(path, text)
  const [{ filename }] = JSON.parse(await run('npm', 'pack', root, '--json', '--ignore-scripts'))
  await run('npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', `./${filename}`, ...packages)
  return { folder, run, write, remove: () => rmSync(folder, { recursive: true, force: true }) }
}
