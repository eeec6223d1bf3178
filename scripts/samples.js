import { spawnSync } from 'node:child_process'
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { Failure, packageBin, root } from './shell.js'

export const pages = () => ['README.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)]

export const readPage = (page) => readFileSync(join(root, page), 'utf8')

/** A page's fenced blocks. `file` is the name that a block gives itself in a comment on its first line. */
export function samplesOf(page) {
  const text = readPage(page)
  return [...text.matchAll(/^ *```(\w*).*\n([\s\S]*?)^ *```$/gm)].map(({ 1: language, 2: code, index }) => ({
    language,
    code,
    file: code.match(/^(?:\/\/|<!--) ([\w./-]+\.\w+)(?: -->)?\n/)?.[1],
    line: text.slice(0, index).split('\n').length + 1,
  }))
}

/** Type-checks every `ts` and `tsx` sample, and reports a mistake at its line in the page. */
export function checkSamples() {
  const folder = 'target/samples'
  const origins = new Map()
  rmSync(join(root, folder), { recursive: true, force: true })
  const typed = (page) => samplesOf(page).filter(({ language }) => /^tsx?$/.test(language))
  const shared = typed('README.md').filter(({ file }) => file)

  for (const page of pages()) {
    const write = (from, { language, code, file, line }) => {
      const path = join(folder, basename(page, '.md'), file ?? `${line}.${language}`)
      origins.set(path, { page: from, line })
      mkdirSync(dirname(join(root, path)), { recursive: true })
      writeFileSync(join(root, path), code)
    }
    for (const sample of shared) write('README.md', sample)
    for (const sample of typed(page)) write(page, sample)
  }

  const args = ['--project', 'tests/docs', '--pretty', 'false']
  const { status, stdout, stderr } = spawnSync(packageBin('tsc'), args, { cwd: root, encoding: 'utf8' })
  if (status === 0) return
  throw new Failure(
    `${stdout}${stderr}`.replace(/^(\S+)\((\d+),(\d+)\)/gm, (place, path, line, column) => {
      const origin = origins.get(path)
      return origin ? `${origin.page}:${origin.line + Number(line) - 1}:${column}` : place
    }),
  )
}
