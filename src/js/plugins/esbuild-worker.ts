// Copies the worker and the wasm core into the output of an app that esbuild builds.

import { createHash } from 'node:crypto'
import { readFile, writeFile } from 'node:fs/promises'
import { dirname, join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import type { PluginBuild } from 'esbuild'

const DIST = dirname(fileURLToPath(import.meta.url))
const SHIPPED = ['worker.js', 'tabfold.wasm']

/**
 * esbuild does not follow `new URL(…, import.meta.url)`, so this puts the worker beside each script that has the
 * client.
 */
export function shipWorker(build: PluginBuild): void {
  const app = build.initialOptions
  app.metafile = true
  const absolute = (path: string) => resolve(app.absWorkingDir ?? '.', path)
  const refuse = (text: string) => ({ errors: [{ text }] })

  build.onEnd(async ({ metafile, outputFiles }) => {
    const outputs = new Map(
      Object.entries(metafile?.outputs ?? {}).map(([path, { inputs }]) => [absolute(path), inputs]),
    )
    const clientScripts = [...outputs].filter(([, inputs]) =>
      Object.keys(inputs).some((input) => dirname(absolute(input)) === DIST),
    )
    if (clientScripts.length > 0 && app.format !== 'esm') {
      return refuse("tabfold finds its worker by import.meta.url. Set format: 'esm'.")
    }
    for (const folder of new Set(clientScripts.map(([path]) => dirname(path)))) {
      for (const name of SHIPPED) {
        const path = join(folder, name)
        if (outputs.has(path)) return refuse(`tabfold needs ${path} for itself. Give that entry point another name.`)
        const contents = await readFile(join(DIST, name))
        const hash = createHash('sha256').update(contents).digest('hex')
        if (outputFiles) outputFiles.push({ path, contents, hash, text: contents.toString() })
        else await writeFile(path, contents)
      }
    }
  })
}
