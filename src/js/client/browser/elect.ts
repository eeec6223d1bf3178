// Where there is no SharedWorker, one page runs a dedicated worker for all. Loaded only there.

import { onRelease, type Port } from '../../worker/wire.js'
import { onSleep } from '../page.js'
import { knockByBroadcast } from './find.js'

interface Term {
  name: string
  worker: Worker
  resign(): void
}

let term: Term | undefined
let election: Promise<void> | undefined

/** Runs a worker until this page sleeps, or the worker fails. `release` lets another page be elected. */
function lead(name: string, release: () => void, fail: () => void): void {
  // Bundlers recognise this very form.
  const worker = new Worker(new URL('./worker.js', import.meta.url), { name, type: 'module' })
  const over = new AbortController()
  const stayAwake = onSleep(resign)
  function resign() {
    stayAwake()
    over.abort()
    worker.terminate()
    release()
    if (term?.worker === worker) term = undefined
  }
  term = { name, worker, resign }
  worker.onerror = () => {
    resign()
    fail()
  }
  // The worker posts its id once it runs, and null as it ends.
  worker.onmessage = ({ data }: MessageEvent<string | null>) => {
    // From here on, an error is a stray one of the app's handlers.
    worker.onerror = null
    if (data) onRelease(data, resign, over.signal)
    else resign()
  }
}

const stand = (name: string, fail: () => void) =>
  new Promise<void>((decided, refused) => {
    navigator.locks
      .request(`elected:${name}`, { ifAvailable: true }, (lock) => {
        decided()
        return lock && new Promise<void>((release) => lead(name, release, fail)).catch(fail)
      })
      .catch(refused)
  })
    // With no Web Locks (an insecure origin, blocked storage) every page is on its own, and in memory.
    .catch(() => lead(name, () => {}, fail))
    .finally(() => {
      election = undefined
    })

export async function knockElected(name: string, fail: () => void): Promise<Port> {
  if (term?.name !== name) {
    // A new name means that the last worker hung.
    term?.resign()
    election ??= stand(name, fail)
    await election
  }
  if (!term) return knockByBroadcast(name)
  const { port1, port2 } = new MessageChannel()
  term.worker.postMessage(null, [port2])
  return port1
}
