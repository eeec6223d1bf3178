import { spawnSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const root = dirname(dirname(fileURLToPath(import.meta.url)))
export const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'tabfold')

/** A failure whose message says all that there is to say. */
export class Failure extends Error {}

// Progress goes to stderr, so that `npm pack --json` stays JSON.
export const say = (text) => console.error(text)

export function run(command, args, { env, ...options } = {}) {
  const result = spawnSync(command, args, { cwd: root, stdio: [0, 2, 2], env: { ...process.env, ...env }, ...options })
  if (result.status === 0) return
  throw new Failure(`Failed: ${[command, ...args].join(' ')}${result.error ? ` (${result.error.message})` : ''}`)
}

/** What a command prints, or undefined if it is missing or fails. */
export function output(command, args) {
  const result = spawnSync(command, args, { cwd: root, encoding: 'utf8' })
  return result.status === 0 ? result.stdout.trim() : undefined
}

export const packageBin = (name) => join(root, 'node_modules', '.bin', name)

/** The path of the first of these programs that is on PATH. */
export function which(...names) {
  const folders = (process.env.PATH ?? '').split(delimiter)
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path))
}

export function prependPath(folder) {
  process.env.PATH = folder + delimiter + process.env.PATH
}

export async function main(script) {
  try {
    await script()
  } catch (error) {
    say(error instanceof Failure || String(error.code).startsWith('ERR_PARSE_ARGS') ? error.message : error)
    process.exit(1)
  }
}
