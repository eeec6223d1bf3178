// The handler runtime, which runs processors for the core. src/web/processor is the other side.

import { fingerprintOf } from './convert.js'
import { download } from './download.js'
import { Instances } from './instances.js'
import { type Program, programOf } from './program.js'

/** What the core is given to start from. */
export interface Runtime {
  /** Rejects with an error that has a `code`. */
  load(hash: string, code: string, url: string, params?: unknown): Promise<Program>
  download: typeof download
}

export function createRuntime(memory: WebAssembly.Memory): Runtime {
  const instances = new Instances()
  return {
    async load(hash, code, url, params) {
      const instance = await instances.acquire({ hash, code, url }, fingerprintOf(params))
      try {
        return programOf(memory, instance, params)
      } catch (error) {
        instance.release()
        throw error
      }
    },
    download,
  }
}
