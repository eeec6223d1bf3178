// The entry point `tabfold/turbopack`.

import type { BundleOptions } from './bundle.js'
import { showAsUncaught } from './dev.js'
import { nextPublicVariables, referenceModule } from './reference.js'

/** The part of webpack's loader interface that is used. Turbopack has it too. */
interface LoaderContext {
  /** The path of the processor's file. */
  resourcePath: string
  /** Gives the loader's options from the configuration. */
  getOptions(): BundleOptions
  /** Asks for another build when this file changes. */
  addDependency(file: string): void
}

/**
 * The Turbopack loader, for Next.js. Name it in the configuration; do not call it. It makes an import of a
 * `*.processor.ts` file a reference to its self-contained build, which `connect` takes. The import keeps the
 * processor's type.
 *
 * A loader cannot emit a file there, so the build is part of the page's script, as a `data:` URL. The Content Security
 * Policy must allow that.
 *
 * @example
 * // next.config.mjs
 * export default {
 *   turbopack: { rules: { '*.processor.ts': { loaders: ['tabfold/turbopack'], as: '*.js' } } },
 * }
 */
export default function tabfold(this: LoaderContext): Promise<string> {
  const options = this.getOptions()
  const shared = { ...options, define: { ...nextPublicVariables(), ...options.define } }
  const dev = { accept: 'import.meta.turbopackHot?.accept();', show: showAsUncaught }
  return referenceModule(this.resourcePath, shared, {
    watch: (file) => this.addDependency(file),
    dev: process.env.NODE_ENV === 'development' ? dev : undefined,
    publish: ({ code }) => `"data:text/javascript;base64,${Buffer.from(code).toString('base64')}"`,
  })
}
