import { createWebpackPlugin } from 'unplugin'
import { showAsUncaught } from './dev.js'
import { nextPublicVariables, type Options, processorFiles, referenceModule } from './reference.js'

export type { Options }

/** Makes an import of `*.processor.ts` a reference to its self-contained build. */
const tabfold = createWebpackPlugin<Options | undefined, false>((options = {}) => ({
  name: 'tabfold',
  // After the app's own loaders, whose output is dropped: they must not type-check or instrument the reference.
  enforce: 'post',
  transform: {
    filter: { id: processorFiles(options) },
    handler(_code, id) {
      const native = this.getNativeBuildContext?.()
      if (native?.framework !== 'webpack' || !native.loaderContext) return
      const loader = native.loaderContext
      // On a server the import stays the processor itself.
      if (loader.target === 'node') return
      const shared = { ...options, define: { ...nextPublicVariables(), ...options.define } }
      return referenceModule(id, shared, {
        watch: (file) => loader.addDependency(file),
        dev: loader.hot ? { accept: 'import.meta.webpackHot.accept();', show: showAsUncaught } : undefined,
        publish({ code, fileName }) {
          // Next.js serves only what is under static/.
          const path = `static/${fileName}`
          loader.emitFile(path, code, undefined, { immutable: true, minimized: true })
          return `new URL(__webpack_public_path__ + ${JSON.stringify(path)}, __webpack_base_uri__).href`
        },
      })
    },
  },
}))

export default tabfold
