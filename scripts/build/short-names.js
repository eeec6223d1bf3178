// wasm-bindgen links the module to its JavaScript by names that end in a hash, such as `__wbg_put_5012e78bd1a6c33b`.
// Hashes do not compress, and each is downloaded twice. wasm-opt can shorten only all the names at once, which would
// take `memory` and the other exports that tests and profiles go by.

import { createHash } from 'node:crypto'
import { withRenamedLinks } from './wasm-format.js'

/** The module name under which wasm-bindgen passes its imports. */
const IMPORTS = './tabfold_bg.js'

/** Gives a module and its JavaScript with a short name for each import, and for each export that calls a closure. */
export function withShortNames(module, script) {
  const compiled = new WebAssembly.Module(module)
  const long = [
    ...WebAssembly.Module.imports(compiled).map(({ name }) => name),
    ...WebAssembly.Module.exports(compiled).flatMap(({ name }) => (name.includes('__closures__') ? [name] : [])),
  ]
  const short = new Map(long.map((name, index) => [name, `$${index}`]))
  // A module from a stale cache must still fail to link with the script of a release whose names mean something else.
  const digest = createHash('sha256').update(long.join()).digest('hex').slice(0, 8)
  short.set(IMPORTS, digest)
  const rename = (name) => short.get(name) ?? name
  return {
    module: withRenamedLinks(module, rename),
    script: script.replace(/\w+/g, rename).replace(`"${IMPORTS}"`, `"${digest}"`),
  }
}
