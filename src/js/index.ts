import { attach } from './client/attach.js'
import { dialWorker } from './client/browser/dial.js'
import { failure } from './client/error.js'
import type { Dial } from './client/link.js'
import { isReference } from './client/options.js'
import { Session } from './client/session.js'
import type { Request } from './protocol.js'
import type { AnyProcessor, ConnectOptions, Indexer, StoredIndexer } from './types/index.js'

export { TabfoldError } from './client/error.js'
export { sameAddress } from './processor.js'
export type * from './types/index.js'

function dial(showConsole?: boolean): Dial {
  if (typeof document === 'undefined') {
    throw failure(
      'WORKER_FAILED',
      'tabfold runs in a page. Call it from an effect or an event handler, not on a server.',
    )
  }
  return dialWorker(showConsole)
}

/** Attaches this tab to an indexer. Resolves once stored state can be read, without waiting for the network. */
export async function connect<const P = AnyProcessor>(options: ConnectOptions<P>): Promise<Indexer<P>> {
  const processor = options?.processor
  return attach(options, dial(options?.console ?? (isReference(processor) && !!processor.onChange)))
}

async function askOnce<Value>(request: Request, indexer?: string): Promise<Value> {
  const session = new Session(dial(), indexer)
  session.start()
  return session.call<Value>(request, 'INVALID_OPTIONS').finally(() => session.close())
}

/** The indexers that this origin has stored. */
export const listIndexers = (): Promise<StoredIndexer[]> => askOnce({ op: 'listIndexers' })

/** Deletes a stored indexer. Tabs that are attached to it get `DESTROYED`. */
export async function deleteIndexer(id: string): Promise<void> {
  if (typeof id !== 'string') throw failure('INVALID_OPTIONS', 'deleteIndexer takes an id, as listIndexers gives it.')
  await askOnce({ op: 'deleteIndexer', indexer: id }, id)
}

/** Asks the browser not to evict this origin's data, and says whether it agreed. Firefox asks the visitor. */
export async function persistStorage(): Promise<boolean> {
  return (await globalThis.navigator?.storage?.persist?.()) ?? false
}
