import { DATABASE_PREFIX, PROTOCOL_VERSION } from '../../protocol.js'
import { type Port, type ToPage, uniqueId, WORKER_PREFIX, workerPrefix } from '../../worker/wire.js'
import { failure } from '../error.js'

/** A hash of the worker and the core, set by the build: one URL may serve another release tomorrow. */
declare const TABFOLD_BUILD: string

const EPOCH_KEY = 'tabfold:epoch'
const KNOCK_MS = 400

/** A worker that has said hello. */
export interface Found {
  port: Port
  worker: string
  /** What it has said since. */
  said: MessageEvent[]
}

/** Opens a port to a worker that may not be there. */
type Knock = (fail: () => void) => Port | Promise<Port>

let knownEpoch = 0
/** The worker of another release that last took a database from this page's own. */
let usurper: string | undefined

/** How many workers have hung on this origin. A page cannot end one, so the next gets another name. */
export function epoch(atLeast = 0): number {
  knownEpoch = Math.max(knownEpoch, atLeast)
  try {
    knownEpoch = Math.max(knownEpoch, Number(localStorage.getItem(EPOCH_KEY)) || 0)
    if (atLeast) localStorage.setItem(EPOCH_KEY, `${knownEpoch}`)
  } catch {
    // With storage blocked or full, each page finds a hang out for itself.
  }
  return knownEpoch
}

/** Asks whichever worker listens on `address` to answer on a channel of its own. */
export function knockByBroadcast(address: string): Port {
  const port = new BroadcastChannel(`tabfold-port:${uniqueId()}`)
  const door = new BroadcastChannel(address)
  door.postMessage(port.name)
  door.close()
  return port
}

const knockOwn: Knock = (fail) => {
  const name = `tabfold:${TABFOLD_BUILD}:${epoch()}`
  try {
    if (navigator.locks) {
      // Bundlers recognise this very form.
      const worker = new SharedWorker(new URL('./worker.js', import.meta.url), {
        name,
        type: 'module',
        extendedLifetime: true,
      } as WorkerOptions)
      worker.onerror = fail
      return worker.port
    }
  } catch {
    // There is no SharedWorker, or this page may not use one.
  }
  return import('./elect.js').then(({ knockElected }) => knockElected(name, fail))
}

/** Knocks again and again, since a worker that dies before its hello leaves no sign. */
function reach(knock: Knock, signal: AbortSignal): Promise<Found> {
  const ports = new Set<Port>()
  let timer: ReturnType<typeof setInterval>
  let settled = false
  return new Promise<Found>((resolve, reject) => {
    const fail = () =>
      reject(
        failure(
          'WORKER_FAILED',
          "tabfold's worker did not load. Check that worker.js is served from this origin, and that the Content-Security-Policy allows it.",
          true,
        ),
      )
    const again = async () => {
      const port = await knock(fail)
      if (settled) return port.close()
      ports.add(port)
      port.onmessage = ({ data }: MessageEvent<Exclude<ToPage, string>>) => {
        if (!data?.hello) return
        ports.delete(port)
        const said: MessageEvent[] = []
        port.onmessage = (event) => said.push(event)
        resolve({ port, worker: data.hello, said })
      }
    }
    signal.throwIfAborted()
    signal.addEventListener('abort', reject)
    timer = setInterval(() => again().catch(fail), KNOCK_MS)
    again().catch(fail)
  }).finally(() => {
    settled = true
    clearInterval(timer)
    for (const port of ports) port.close()
  })
}

/** The live worker that writes an indexer's database; failing that, the one that this page last gave way to. */
async function writerOf(indexer: string | undefined): Promise<string | undefined> {
  const { held = [] } = (await navigator.locks?.query().catch(() => {})) ?? {}
  const workers = held.filter(({ name, mode }) => mode === 'exclusive' && name?.startsWith(WORKER_PREFIX))
  const writer = held.find(({ name }) => name === DATABASE_PREFIX + indexer)
  return workers.find(({ name, clientId }) => (writer ? clientId === writer.clientId : name === usurper))?.name
}

function checkProtocol(worker: string): void {
  if (!worker.startsWith(workerPrefix(PROTOCOL_VERSION))) {
    throw failure('OUTDATED', 'Another release of tabfold has taken over. Reload this page.')
  }
}

/**
 * A first `connect` goes to this release's worker, which takes the database. A session that comes back follows the
 * database to whichever worker has it, so two releases never take turns. `chosen` hears of that worker before it answers.
 */
export async function findWorker(
  indexer: string | undefined,
  signal: AbortSignal,
  chosen: (worker: string) => void,
): Promise<Found> {
  const reaching = reach(knockOwn, signal)
  // The own worker's script may have gone with the last deploy, which matters only if nobody else writes.
  const own = await reaching.catch(() => {})
  signal.throwIfAborted()
  signal.addEventListener('abort', () => own?.port.close())
  const writer = (indexer ?? usurper) && (await writerOf(indexer))
  const worker = writer || (await reaching).worker
  if (worker !== own?.worker) usurper = worker
  checkProtocol(worker)
  chosen(worker)
  return worker === own?.worker ? own : reach(() => knockByBroadcast(worker), signal)
}
