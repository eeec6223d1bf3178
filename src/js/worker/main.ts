// The one worker: shared where the browser can, and dedicated to an elected page where it cannot.

import init, { Host, onPanic } from '#core'
import { PROTOCOL_VERSION } from '../protocol.js'
import { reportUnhandled } from '../runtime/context.js'
import { canImportCode } from '../runtime/import.js'
import { createRuntime } from '../runtime/index.js'
import { Server } from './server.js'
import { type Port, uniqueId, workerPrefix } from './wire.js'

const loading = init({ module_or_path: fetch(new URL('./tabfold.wasm', import.meta.url)) })

// Starts the browser's storage while the core compiles. Whatever is wrong with it shows when a database is opened.
;(async () => indexedDB.databases())().catch(() => {})
canImportCode()

const shared = 'onconnect' in self
const id = workerPrefix(PROTOCOL_VERSION) + uniqueId()
const server = new Server(id, () => {
  // The page that runs it then lets another be elected.
  if (!shared) self.postMessage(null)
  self.close()
})

/** Pages wait for this lock to learn of the worker's death, so none is greeted before it is held. */
const alive = new Promise<void>((held) => {
  let holding = false
  const hold = () => {
    holding = true
    held()
    return new Promise(() => {})
  }
  // Once held, it is lost only to a page that took this worker for hung, and has replaced it.
  const lost = () => (holding ? server.stop(null) : held())
  if (navigator.locks) navigator.locks.request(id, hold).catch(lost)
  else held()
})

const accept = (port: Port) => alive.then(() => server.accept(port))

self.addEventListener(shared ? 'connect' : 'message', (event) => {
  for (const port of (event as MessageEvent).ports) accept(port)
})

alive.then(() => {
  if (!shared) self.postMessage(id)
  if (!navigator.locks) return
  // For pages that cannot open a port to this worker: those of another release, and those that lost the election.
  for (const address of shared ? [id] : [id, self.name]) {
    new BroadcastChannel(address).onmessage = ({ data }) => accept(new BroadcastChannel(`${data}`))
  }
})

// A trap that is no panic, such as running out of memory. Other stray errors are the handlers' own.
const crashOnTrap = (error: unknown) => error instanceof WebAssembly.RuntimeError && server.crash(error)
self.addEventListener('error', (event) => crashOnTrap(event.error))
self.addEventListener('unhandledrejection', ({ reason }) => {
  crashOnTrap(reason)
  reportUnhandled(reason)
})

loading
  .then(({ memory }) => {
    onPanic((message: string) => server.crash(message))
    server.start(new Host(shared ? 'shared-worker' : 'dedicated-worker', createRuntime(memory)))
  })
  .catch((cause) => {
    server.stop({
      unstarted: `tabfold.wasm did not load (${cause}). Check that it is served, and that the worker's Content-Security-Policy allows 'wasm-unsafe-eval'.`,
    })
  })
