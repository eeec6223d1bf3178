import type { BundleOptions } from './bundle.js'
import { showAsUncaught } from './dev.js'
import { nextPublicVariables, referenceModule } from './reference.js'

interface LoaderContext {
  resourcePath: string
  getOptions(): BundleOptions
  addDependency(file: string): void
}

/** Turbopack runs loaders but no plugins, and a loader cannot emit a file there, so the URL holds the module itself. */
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
