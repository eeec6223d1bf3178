import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { root } from '../../scripts/shell.js'
import { listen } from './listen.js'

// An outside app is built by someone who is not inside `npm test` or Vitest.
const env = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package|lifecycle)_|npm_config_local_prefix|NODE_ENV|VITEST)/.test(name),
  ),
)

/** `name@version` for a package at the version that the checkout has. */
export const pinned = (name) =>
  `${name}@${JSON.parse(readFileSync(join(root, 'node_modules', name, 'package.json'), 'utf8')).version}`

/** An empty folder outside the checkout. Its commands also get the environment variables in `variables`. */
export function createFolder(variables = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'tabfold-app-'))
  const options = { cwd: folder, env: { ...env, ...variables } }

  const run = (command, ...args) =>
    promisify(execFile)(command, args, options).then(
      ({ stdout }) => stdout,
      (error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`)),
    )

  function write(path, text) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), text)
  }

  /** Starts a server that takes `--port`, and waits for it to print its address. */
  async function serve(command, ...args) {
    const free = await listen()
    await free.close()
    const { port } = new URL(free.url)
    // In a group of its own, so that stopping it also stops what `npx` started.
    const child = spawn(command, [...args, '--port', port], { ...options, detached: true })
    const closed = once(child, 'close')
    let printed = ''
    await new Promise((resolve, reject) => {
      for (const stream of [child.stdout, child.stderr]) {
        stream.on('data', (chunk) => {
          printed += chunk
          if (printed.includes(port)) resolve()
        })
      }
      closed.then(() => reject(new Error(`${command} ended:\n${printed}`)), reject)
    })
    const stop = () => {
      process.kill(-child.pid)
      return closed
    }
    return { url: `http://localhost:${port}`, stop }
  }

  /** Packs dist/ as it is into the folder, and gives the tarball's path. */
  async function pack() {
    const [{ filename }] = JSON.parse(await run('npm', 'pack', root, '--json', '--ignore-scripts'))
    return `./${filename}`
  }

  return { folder, run, write, serve, pack, remove: () => rmSync(folder, { recursive: true, force: true }) }
}

/** Makes an app outside the checkout from `files`, and installs in it `packages` and `source`: by default, the tarball. */
export async function createApp(files = {}, packages = [], { source, variables } = {}) {
  const app = createFolder(variables)
  app.write('package.json', '{ "private": true, "type": "module" }')
  for (const [path, text] of Object.entries(files)) app.write(path, text)
  const tabfold = source ?? (await app.pack())
  await app.run('npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', tabfold, ...packages)
  return { ...app, source: tabfold }
}
