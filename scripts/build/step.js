import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { root, say } from '../shell.js'

const stamps = join(root, 'target', 'stamps')

function filesIn(path) {
  if (!existsSync(path)) return []
  if (!statSync(path).isDirectory()) return [path]
  return readdirSync(path)
    .sort()
    .flatMap((name) => filesIn(join(path, name)))
}

function digest(paths, settings) {
  const hash = createHash('sha256').update(JSON.stringify(settings))
  for (const file of paths.flatMap((path) => filesIn(join(root, path)))) hash.update(file).update(readFileSync(file))
  return hash.digest('hex')
}

/** Runs `make`, unless its inputs, settings and outputs are as the last run left them. */
export async function step(name, { inputs, outputs, settings = null }, make) {
  const stamp = join(stamps, name)
  const before = digest([...inputs, 'scripts/build'], settings)
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === digest(outputs, before)) return
  say(`Building ${name}`)
  rmSync(stamp, { force: true })
  await make()
  mkdirSync(stamps, { recursive: true })
  writeFileSync(stamp, digest(outputs, before))
}
