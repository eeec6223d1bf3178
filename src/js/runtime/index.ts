// Runs processors for the core. src/web/processor is the other side.

import { download } from './download.js'
import { importModule } from './import.js'
import { type Program, programOf } from './program.js'

export interface Runtime {
  /** Rejects with an error that has a `code`. */
  load(hash: string, code: string, url: string, params?: string): Promise<Program>
  download: typeof download
}

export function createRuntime(memory: WebAssembly.Memory): Runtime {
  return {
    load: async (hash, code, url, params) => programOf(memory, await importModule({ hash, code, url }), params),
    download,
  }
}
