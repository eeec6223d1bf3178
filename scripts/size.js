import { readFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { gzipSync } from 'node:zlib'

export const budgets = { tab: 8 * 1024, total: 545 * 1024 }

const gzipped = (bytes) => gzipSync(bytes, { level: 9 }).length
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0)

/** Gzipped bytes that an app ships by importing `connect`. `tab` is what loads before `connect` is called. */
export async function downloadSizes(dist) {
  const { build } = await import('esbuild')
  const { outputFiles, metafile } = await build({
    stdin: { contents: `export { connect } from './index.js'`, resolveDir: dist },
    absWorkingDir: dist,
    outdir: '.',
    format: 'esm',
    bundle: true,
    splitting: true,
    minify: true,
    metafile: true,
    write: false,
  })
  const eager = new Set(['stdin.js'])
  for (const name of eager) {
    for (const { kind, path } of metafile.outputs[name].imports) if (kind === 'import-statement') eager.add(path)
  }
  const size = (isEager) =>
    sum(
      outputFiles.filter(({ path }) => eager.has(basename(path)) === isEager).map(({ contents }) => gzipped(contents)),
    )
  const [worker, wasm] = ['worker.js', 'tabfold.wasm'].map((name) => gzipped(readFileSync(join(dist, name))))
  const parts = { tab: size(true), lazy: size(false), worker, wasm }
  return { ...parts, total: sum(Object.values(parts)) }
}
